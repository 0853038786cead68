"""Taking a reviewer's decisions at a desk: by id, or by showing the proposal and asking."""

from collections.abc import Sequence
from typing import TypeVar

from skillgate.cli.messages import on_terminal, say, warn
from skillgate.cli.reader import Reading
from skillgate.core.approval import desk as desks
from skillgate.core.approval.desk import Case, Choice, told
from skillgate.core.approval.ssh import SigningKey
from skillgate.core.errors import SigningError, UsageError
from skillgate.core.model import Decision

_Case = TypeVar("_Case", bound=Case)


def with_ids(cases: Sequence[_Case], ids: Sequence[str]) -> list[_Case]:
    """Return the cases with these ids. If two desks have one id, the first desk's is meant."""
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


def sign(choices: Sequence[Choice], key: SigningKey, note: str) -> None:
    """Sign the choices, and say what came of each."""
    for outcomes in desks.sign(choices, key, note):
        say(*told(outcomes))


def ask(cases: Sequence[Case], key: SigningKey, note: str, read: Reading) -> bool:
    """Show the cases of one desk as a whole, and sign once. Return whether all were decided."""
    from skillgate.cli import prompt

    if not cases:
        return True
    desk = cases[0].desk
    name = desk.reviewer(key.public)
    barred = {case.id: why for case in cases if (why := case.objection(name, Decision.REJECT))}
    warn(*(f"Left out {c.change.unit.path}. {barred[c.id]}" for c in cases if c.id in barred))
    if len(barred) == len(cases):
        return False
    shown, report = desk.to_show([case for case in cases if case.id not in barred], name)
    answers = prompt.ask(read(report), [case.objection(name, Decision.APPROVE) for case in shown])
    choices = [
        Choice(case, answer.decision, answer.note)
        for case, answer in zip(shown, answers, strict=True)
        if answer.decision
    ]
    sign(choices, key, note)
    return len(choices) == len(cases)
