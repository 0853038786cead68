"""Taking a reviewer's decisions at a desk: by id, or by showing each change and asking."""

from collections.abc import Sequence
from typing import TypeVar

from skillgate.approval.envelope import Envelope
from skillgate.approval.ssh import SigningKey
from skillgate.cli.messages import on_terminal, say, warn
from skillgate.errors import SigningError, SkillgateError, UsageError
from skillgate.gate.case import Case
from skillgate.model import Decision

_Case = TypeVar("_Case", bound=Case)


def with_ids(cases: Sequence[_Case], ids: Sequence[str]) -> list[_Case]:
    """An id that two desks have means the case at the first."""
    by_id = {case.id: case for case in reversed(cases)}
    if unknown := [id for id in ids if id not in by_id]:
        raise SigningError(
            f"No change has the id {unknown[0]}: it is not a whole id, or the content has changed.",
            "Read the report again, and use all 32 digits of the id that it gives.",
        )
    return [by_id[id] for id in dict.fromkeys(ids)]


def require_terminal(report_command: str) -> None:
    if not on_terminal():
        raise UsageError(
            "There is no terminal on which to show the changes and ask.",
            f"Read `{report_command}`, then name what you reviewed with --change ID.",
        )


def sign(cases: Sequence[Case], key: SigningKey, decision: Decision, note: str) -> None:
    """Every case is checked before anything is signed."""
    names = [case.desk.reviewer(key.public) for case in cases]
    drafts = [c.desk.prepare(c, name, decision, note) for c, name in zip(cases, names, strict=True)]
    for case, name, statement in zip(cases, names, drafts, strict=True):
        outcome = case.desk.accept(case, Envelope.seal(statement, key))
        verb = "Approved" if decision is Decision.APPROVE else "Rejected"
        say(f"{verb} {case.change.unit.path} as {name}.", *(f"  {line}" for line in outcome))


def ask(case: Case, key: SigningKey, note: str) -> bool:
    """Show one change and act on the answer. Gives whether it was decided."""
    from skillgate.cli import prompt

    name = case.desk.reviewer(key.public)
    try:
        case, report = case.desk.to_show(case, name)
        if (answer := prompt.ask(report)).decision:
            sign([case], key, answer.decision, answer.note or note)
    except SkillgateError as error:
        warn(f"error: {error.cause}", error.cure)
        return False
    return answer.decision is not None
