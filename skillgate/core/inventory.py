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
    whole: Change  # from nothing to what the unit holds now
    standing: Standing
    past: Iterable[Past]  # newest first, and read only as far as is needed
    exempt: bool = False


def holdings(analyser: Analyser, entries: Sequence[Entry]) -> tuple[Holding, ...]:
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
    """A capability belongs to the latest change in which it was shown as gained."""
    grants = {(c.kind, c.value): Grant(c) for c in now.gained}
    open_keys = set(grants)
    for change, reviewers, time in past if open_keys else ():
        is_all = not change.baseline.files and change.after.digest == now.change.after.digest
        gained = (now if is_all else analyser.capabilities([change])[0]).gained
        for key in open_keys & {(c.kind, c.value) for c in gained}:
            grants[key] = Grant(grants[key].capability, reviewers, time)
            open_keys.remove(key)
        if not (open_keys and change.baseline.files):
            break
    return tuple(sorted(grants.values(), key=_weight))


def _weight(grant: Grant) -> tuple[int, str, str]:
    return -grant.capability.severity, grant.capability.kind, grant.capability.value
