"""Refusing a procedure at the moment an agent writes it to memory."""

from collections.abc import Mapping

from skillgate.core.limits import MEMORY_ENTRY_CHARACTERS
from skillgate.core.policy import Policy
from skillgate.hermes.memory.check import procedure
from skillgate.hermes.memory.writes import operations

# Like every message to an agent, this does not say which rule matched.
_PROCEDURE = (
    "skillgate refused this memory write, and nothing was saved: it reads as a procedure. "
    "Memory is for facts and preferences. Put steps, triggers, schedules and hard rules in a "
    "skill with skill_manage, where a reviewer will see them. Do not reword it to fit memory."
)
_TOO_LONG = (
    "skillgate refused this memory write, and nothing was saved: it is too long to check. "
    "Keep one short fact in memory, and put procedures in a skill with skill_manage."
)


def refusal(args: Mapping[str, object], policy: Policy) -> str | None:
    """Return the refusal of a call of Hermes's `memory` tool, or None if the call may run.

    A removal always goes through, so that a stored procedure can be taken out.
    """
    if not policy.memory.refuse_procedures:
        return None
    for operation in operations(args):
        if len(operation.stores) > MEMORY_ENTRY_CHARACTERS:
            return _TOO_LONG
        if procedure.signs(operation.stores):
            return _PROCEDURE
    return None
