"""Judging an entry at the moment an agent writes it to memory."""

from collections.abc import Mapping

from skillgate.analysis.analyser import ANALYSER
from skillgate.analysis.extract.uses import Use
from skillgate.core.limits import MEMORY_ENTRY_CHARACTERS
from skillgate.core.model import Capability, Change, File, Severity, Snapshot, Unit, UnitType
from skillgate.core.policy import Policy
from skillgate.hermes.memory.check import procedure
from skillgate.hermes.memory.store import FILES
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


def needs_review(entry: str) -> bool:
    """Whether an entry is a standing instruction, or gains a capability that matters."""
    if len(entry) > MEMORY_ENTRY_CHARACTERS or procedure.signs(entry):
        return True
    file = File.of("MEMORY.md", entry.encode(errors="replace"))
    change = Change(Unit(UnitType.SUPPORT, file.path), Snapshot(), Snapshot.of("", [file]))
    (review,) = ANALYSER.capabilities([change])
    return not review.is_analysed or any(map(_matters, review.gained))


def _matters(gained: Capability) -> bool:
    """Whether a capability is more than a fact would have. Facts often name a command or a path."""
    fetches_or_deletes = gained.use in (Use.FETCH, Use.DELETE)
    return gained.severity >= (Severity.MEDIUM if fetches_or_deletes else Severity.HIGH)


def stored(args: Mapping[str, object]) -> list[tuple[str, str, str]]:
    """List each file, entry and text to replace in a call of Hermes's `memory` tool."""
    file = FILES["user" if args.get("target") == "user" else "memory"]
    return [
        (file, step.stores, step.old_text if step.action == "replace" else "")
        for step in operations(args)
        if step.stores
    ]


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
