"""Deciding on several held changes, which one statement cannot always cover."""

from collections.abc import Iterator

from skillgate.agents.enforce.drafts import revisions
from skillgate.agents.enforce.opening import opened
from skillgate.agents.ledger.records import Held
from skillgate.agents.review.desk import HeldCase
from skillgate.core.approval.desk import Choice, sign, told
from skillgate.core.approval.ssh import SigningKey
from skillgate.core.model import Decision


def reject(cases: list[HeldCase], key: SigningKey | None, note: str) -> Iterator[str]:
    """Reject each change, with a signature if there is a key. Give a sentence on each outcome."""
    if key is None:
        for case in cases:
            outcome = case.desk.reject_unsigned(case, note)
            yield f"Rejected {case.id} to {case.change.unit.path}. {outcome}"
        if cases:
            yield "A reviewer can overrule this with `approve ID`. To make it final, add --key."
        return
    while cases:
        now, cases = one_for_each_unit(cases)
        for outcomes in sign([Choice(case, Decision.REJECT) for case in now], key, note):
            yield from told(outcomes)


def carry_forward(case: HeldCase) -> Held | None:
    """Put a stale change on today's signed state. Return None if that has its edits already."""
    with opened(case.home) as gate:
        return revisions.carry_forward(gate.ledger, gate.records.held[case.id])


def one_for_each_unit(cases: list[HeldCase]) -> tuple[list[HeldCase], list[HeldCase]]:
    """Split off what one statement can cover. A change that cannot be signed yet comes later."""
    ready = [case for case in cases if case.judgement.verdict.signable] or cases
    first = {c.change.unit: c for c in reversed(ready) if c.desk is ready[0].desk}
    now = [case for case in cases if first.get(case.change.unit) is case]
    return now, [case for case in cases if first.get(case.change.unit) is not case]
