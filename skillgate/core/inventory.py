"""Crediting each capability of a unit to the reviewers who signed the change that brought it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from skillgate.core import pins
from skillgate.core.analyser import Analyser
from skillgate.core.layout import is_under
from skillgate.core.model import (
    Capability,
    Change,
    File,
    Kind,
    Mode,
    Review,
    Snapshot,
    Standing,
    State,
    Unit,
    UnitType,
)
from skillgate.core.model.inventory import Grant, Holding
from skillgate.core.policy import Deny
from skillgate.core.standing import standing_with_pins
from skillgate.core.text import count, some
from skillgate.core.tree import parent

# By skill: the files of other units that it uses, each with its own unit.
Borrowed = Mapping[Unit, Sequence[tuple[Unit, File]]]

_MOST_UNITS_NAMED = 20
_BAD = State.UNSIGNED, State.REVOKED


class Past(NamedTuple):
    """A change to a unit, and who signed it."""

    change: Change
    reviewers: tuple[str, ...] = ()
    time: str = ""
    source: str = ""  # the trusted repository in which they signed it, if not here


class Entry(NamedTuple):
    """A unit as it is now, with the changes that led to it."""

    whole: Change  # from nothing to what the unit holds now
    standing: Standing
    past: Iterable[Past]  # newest first, and read only as far as is needed
    exempt: bool = False
    reviewed_pins: Mapping[str, str] = {}  # by a pin's id, the digest that a quorum has read


def holdings(
    analyser: Analyser, entries: Sequence[Entry], borrowed: Borrowed, deny: Deny
) -> tuple[Holding, ...]:
    """Return what each unit can do, who signed for each capability, and which are denied."""
    wholes = [entry.whole for entry in entries]
    reviews = dict(zip((w.unit for w in wholes), analyser.capabilities(wholes), strict=True))
    own = {e.whole.unit: _grants(analyser, reviews[e.whole.unit], e.past) for e in entries}
    shared = _of_borrowed_files(analyser, borrowed)
    bad = {e.whole.unit: e.standing.state for e in entries if e.standing.state in _BAD}
    found = []
    held = {whole.unit: list(pins.pins_in(whole.after.files)) for whole in wholes}
    unseen = {
        entry.whole.unit: {
            p.file for p in held[entry.whole.unit] if p.id not in entry.reviewed_pins
        }
        for entry in entries
    }
    ways_out = {f.path for files in unseen.values() for f in files if not f.mode.is_regular}
    for whole, signed, _, exempt, reviewed_pins in entries:
        grants, gaps = list(own[whole.unit]), list(reviews[whole.unit].gaps)
        behind = {file.path for file in unseen[whole.unit]}
        standing = standing_with_pins(signed, sorted({*behind, *_reaching(whole, ways_out)}))
        for owner, file in borrowed.get(whole.unit, ()):
            grants += _borrowed_grants(shared[file], own[owner], file)
            gaps += shared[file].gaps
        marked = (grant._replace(denied=deny.covers(grant.capability)) for grant in _joined(grants))
        found.append(
            Holding(
                unit=whole.unit,
                standing=standing.state,
                grants=tuple(sorted(marked, key=most_severe_first)),
                gaps=tuple(gap for gap in gaps if gap.pin not in reviewed_pins),
                pins=tuple(
                    (pin.file.path, pin.id, reviewed_pins.get(pin.id, ""))
                    for pin in held[whole.unit]
                ),
                exempt=exempt,
                digest=whole.after.digest,
                grounds=standing,
                bad_files=_bad_files(whole.unit, borrowed.get(whole.unit, ()), bad),
            )
        )
    return tuple(found)


def _reaching(whole: Change, ways_out: set[str]) -> Iterator[str]:
    """Give a unit's links that lead to another link or a submodule whose content was not seen."""
    for link in (file for file in whole.after.files if file.mode is Mode.LINK):
        target = pins.destination(link)
        if any(is_under(target, way) or is_under(way, target) for way in ways_out):
            yield link.path


def _bad_files(
    skill: Unit, used: Iterable[tuple[Unit, File]], bad: Mapping[Unit, State]
) -> tuple[tuple[str, State], ...]:
    """List the unsigned or revoked files that are units of their own, in a skill or used by it."""
    if skill.type is not UnitType.SKILL:
        return ()
    found = {file.path: bad[owner] for owner, file in used if owner in bad}
    for unit, state in bad.items():
        if unit.type is UnitType.SUPPORT and is_under(unit.path, skill.path):
            found[unit.path] = state
    return tuple(sorted(found.items()))


def newly_denied(
    analyser: Analyser, wholes: Sequence[Change], borrowed: Borrowed, added: Deny
) -> Iterator[str]:
    """Give a sentence for each new entry under [deny], with the units that already do that."""
    shared = _of_borrowed_files(analyser, borrowed)
    uses = {review.change.unit: list(review.gained) for review in analyser.capabilities(wholes)}
    for unit, files in borrowed.items():
        uses[unit] += (capability for _, file in files for capability in shared[file].gained)
    for entry, alone in added.each():
        if paths := [unit.path for unit in uses if any(map(alone.covers, uses[unit]))]:
            yield (
                f"The policy will deny {entry}, which is already used in "
                f"{count(len(paths), 'place')}: {some(paths, _MOST_UNITS_NAMED)}. A denial holds "
                "only a change that adds a use, so edit or revoke what has one."
            )


def _grants(analyser: Analyser, now: Review, past: Iterable[Past]) -> list[Grant]:
    """Credit each capability to the latest change that was shown to gain that use of it."""
    uncredited = {_key(capability): capability for capability in now.gained}
    grants = []
    for change, reviewers, time, source in past if uncredited else ():
        is_first = not change.baseline.files
        brought_everything = is_first and change.after.digest == now.change.after.digest
        review = now if brought_everything else analyser.capabilities([change])[0]
        for gained in review.gained:
            wanted = uncredited.get(_key(gained))
            if wanted and gained.power >= wanted.power:
                grants.append(Grant(uncredited.pop(_key(gained)), reviewers, time, source))
        if is_first or not uncredited:
            break
    return grants + [Grant(capability) for capability in uncredited.values()]


def _key(capability: Capability) -> tuple[Kind, str, str]:
    """Return what identifies a capability. On a shared host, each owner is a place of its own."""
    owner = capability.detail if capability.kind is Kind.NETWORK else ""
    return capability.kind, capability.unmasked or capability.value, owner


def each_alone(borrowed: Borrowed) -> dict[File, Change]:
    """Make a change of each borrowed file, since a skill may use only one file of a large unit."""
    return {
        file: Change(unit, Snapshot(), Snapshot(parent(file.path), (file,)))
        for files in borrowed.values()
        for unit, file in files
    }


def _of_borrowed_files(analyser: Analyser, borrowed: Borrowed) -> dict[File, Review]:
    alone = each_alone(borrowed)
    return dict(zip(alone, analyser.capabilities(list(alone.values())), strict=True))


def _borrowed_grants(review: Review, of_owner: Sequence[Grant], file: File) -> Iterator[Grant]:
    """Credit what a borrowed file does as it is credited in the file's own unit."""
    credited = {_key(grant.capability): grant for grant in of_owner}
    for capability in review.gained:
        grant = credited.get(_key(capability), Grant(capability))
        yield grant._replace(capability=capability, through=file.path)


def _joined(grants: Iterable[Grant]) -> Iterator[Grant]:
    """Join the owners on one host that have the same use and the same approval."""
    alike: dict[object, list[Grant]] = defaultdict(list)
    for grant in grants:
        seen, approval = grant.capability, (grant.approved_by, grant.approved_at, grant.approved_in)
        alike[_key(seen)[:2], seen.use, approval, grant.through].append(grant)
    for first, *others in alike.values():
        parts = [grant.capability for grant in (first, *others)]
        joined = replace(
            first.capability,
            severity=max(part.severity for part in parts),
            detail="; ".join(sorted(part.detail for part in parts if part.detail)),
            locations=tuple(dict.fromkeys(place for part in parts for place in part.locations)),
        )
        yield first._replace(capability=joined)


def most_severe_first(grant: Grant) -> tuple[int, str, str, int]:
    seen = grant.capability
    return -seen.severity, seen.kind, seen.value, -seen.power
