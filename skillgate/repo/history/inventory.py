"""The inventory of a branch, from its audit."""

from collections.abc import Iterator
from dataclasses import replace

from skillgate.core.approval.verdict import is_exempt
from skillgate.core.inventory import Entry, Past, holdings
from skillgate.core.model import ABSENT, Change, Unit, UnitType
from skillgate.core.model.inventory import Inventory
from skillgate.core.standing import standing
from skillgate.repo.history.audit import Audit
from skillgate.repo.history.steps import Signing, Step
from skillgate.scope.borrowing import borrowed


def of_repository(audit: Audit) -> Inventory:
    evidence, policy = audit.evidence(), audit.authority.policy
    entries = [
        Entry(
            whole,
            standing(whole.unit, whole.after, evidence),
            _past(audit, whole.unit),
            is_exempt(replace(whole, before=whole.after, unseen=frozenset()), policy),
            evidence.reviewed_pins,
        )
        for whole in audit.holdings()
    ]
    shared = borrowed([entry.whole for entry in entries])
    found = holdings(audit.analyser, entries, shared, policy.deny)
    return Inventory(audit.head.label, found, "skillgate sign --adopted", audit.source_faults)


def _past(audit: Audit, unit: Unit) -> Iterator[Past]:
    """Give the changes that made a unit, newest first, as their reviewers saw them."""
    signing: Signing | None = None
    for step in reversed(audit.steps):
        if step.unit != unit or (signing and step.signing == signing):
            continue
        if step.signing and not step.signing.shown:
            continue  # It was a draft, and left no change.
        signing = step.signing
        if (voucher := step.voucher) and (change := _as_vouched(audit, step)):
            yield Past(change, voucher.standing.reviewers, voucher.standing.time, voucher.source)
        elif change := _as_shown(audit, step):
            yield Past(change, signing.reviewers, signing.time) if signing else Past(change)
            unit = Unit(UnitType.SKILL, change.moved_from.root) if change.moved_from else unit


def _as_vouched(audit: Audit, step: Step) -> Change | None:
    if step.vouched and step.vouched.before == ABSENT:
        return audit.whole(step.unit, step.commit.id)
    return _as_shown(audit, step)


def _as_shown(audit: Audit, step: Step) -> Change | None:
    if step.whole:
        return audit.whole(step.unit, step.commit.id)
    base = step.signing.base if step.signing else step.parent
    return audit.replay.change(step.unit, base, step.commit.id)
