"""What each unit can do now, and who signed the change that let it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from skillgate.analysis.review import capabilities
from skillgate.core.approval.verdict import is_exempt
from skillgate.core.model import Change, Review, Unit, UnitType
from skillgate.core.model.history import Grant, Holding, Inventory, Signing, Standing, Step
from skillgate.repo.history.audit import Audit
from skillgate.repo.history.trail import Provenance


class Past(NamedTuple):
    """A change to a unit, and who signed it."""

    change: Change
    reviewers: tuple[str, ...] = ()
    time: str = ""


class Entry(NamedTuple):
    whole: Change  # from nothing to what the unit holds now
    standing: Standing
    past: Iterable[Past]  # newest first, and read only as far as is needed
    exempt: bool = False


def holdings(entries: Sequence[Entry]) -> tuple[Holding, ...]:
    reviews = capabilities([entry.whole for entry in entries])
    return tuple(
        Holding(entry.whole.unit, entry.standing, _grants(now, entry.past), now.gaps, entry.exempt)
        for entry, now in zip(entries, reviews, strict=True)
    )


def of_repository(audit: Audit) -> Inventory:
    provenance, policy = Provenance(audit.steps), audit.authority.policy
    entries = [
        Entry(
            whole,
            provenance.standing(whole.unit, whole.after),
            _past(audit, whole.unit),
            is_exempt(Change(whole.unit, whole.after, whole.after), policy),
        )
        for whole in audit.holdings()
    ]
    return Inventory(audit.head.label, holdings(entries), "skillgate sign --adopted")


def _grants(now: Review, past: Iterable[Past]) -> tuple[Grant, ...]:
    """A capability belongs to the latest change in which it was shown as gained."""
    grants = {(c.kind, c.value): Grant(c) for c in now.gained}
    open_keys = set(grants)
    for change, reviewers, time in past if open_keys else ():
        is_all = not change.baseline.files and change.after.digest == now.change.after.digest
        gained = (now if is_all else capabilities([change])[0]).gained
        for key in open_keys & {(c.kind, c.value) for c in gained}:
            grants[key] = Grant(grants[key].capability, reviewers, time)
            open_keys.remove(key)
        if not (open_keys and change.baseline.files):
            break
    return tuple(sorted(grants.values(), key=_weight))


def _weight(grant: Grant) -> tuple[int, str, str]:
    return -grant.capability.severity, grant.capability.kind, grant.capability.value


def _past(audit: Audit, unit: Unit) -> Iterator[Past]:
    signing: Signing | None = None
    for step in reversed(audit.steps):
        if step.unit != unit or (signing and step.signing == signing):
            continue
        signing = step.signing
        if change := _as_shown(audit, step):
            yield Past(change, *(signing[:2] if signing else ()))
            unit = Unit(UnitType.SKILL, change.moved_from.root) if change.moved_from else unit


def _as_shown(audit: Audit, step: Step) -> Change | None:
    if step.whole:
        return audit.whole(step.unit, step.commit.id)
    base = step.signing.base if step.signing else step.parent
    return audit.change(step.unit, base, step.commit.id)
