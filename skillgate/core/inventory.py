"""Crediting each capability of a unit to the reviewers who signed the change that brought it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from skillgate.core.analyser import Analyser
from skillgate.core.model import Change, Review, Standing
from skillgate.core.model.inventory import Grant, Holding


class Past(NamedTuple):
    """A change to a unit, and who signed it."""

    change: Change
    reviewers: tuple[str, ...] = ()
    time: str = ""


class Entry(NamedTuple):
    """A unit as it is now, with the changes that led to it."""

    whole: Change  # from nothing to what the unit holds now
    standing: Standing
    past: Iterable[Past]  # newest first, and read only as far as is needed
    exempt: bool = False


def holdings(analyser: Analyser, entries: Sequence[Entry]) -> tuple[Holding, ...]:
    """Return what each unit can do, and who signed for each capability."""
    reviews = analyser.capabilities([entry.whole for entry in entries])
    return tuple(
        Holding(
            entry.whole.unit,
            entry.standing.state,
            _grants(analyser, now, entry.past),
            now.gaps,
            entry.exempt,
        )
        for entry, now in zip(entries, reviews, strict=True)
    )


def _grants(analyser: Analyser, now: Review, past: Iterable[Past]) -> tuple[Grant, ...]:
    """Credit each capability to the latest change in which it was shown as gained."""
    grants = {(c.kind, c.value): Grant(c) for c in now.gained}
    if not grants:
        return ()
    uncredited = set(grants)
    for change, reviewers, time in past:
        is_first = not change.baseline.files
        brought_everything = is_first and change.after.digest == now.change.after.digest
        review = now if brought_everything else analyser.capabilities([change])[0]
        for key in uncredited & {(c.kind, c.value) for c in review.gained}:
            grants[key] = Grant(grants[key].capability, reviewers, time)
            uncredited.remove(key)
        if is_first or not uncredited:
            break
    return tuple(sorted(grants.values(), key=_most_severe_first))


def _most_severe_first(grant: Grant) -> tuple[int, str, str]:
    return -grant.capability.severity, grant.capability.kind, grant.capability.value
