"""The difference between what a unit did before and what it does now."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from typing import Literal

from skillgate.analysis.extract.cursor import Observation, one_line
from skillgate.analysis.extract.severity import rate, rate_sighting
from skillgate.analysis.extract.uses import UNPINNED, Use
from skillgate.analysis.reading.line_ends import LineEnds
from skillgate.core import limits
from skillgate.core.model import RUN_TIME, Capability, File, Kind, Location, Severity, Status
from skillgate.core.text import differing

Key = tuple[Kind, str]
Sighting = tuple[File, Observation]
Locate = Callable[[list[Sighting], Literal["before", "after"]], tuple[Location, ...]]

_DETAIL_CHARACTERS = 600
_VALUE_CHARACTERS = 1024
_FACETS_SHOWN = 5


@dataclass
class Usage:
    """Every sighting of one capability."""

    sightings: list[Sighting] = field(default_factory=list)
    facets: dict[str, int] = field(default_factory=dict)  # each with its greatest power
    use: Use | None = None  # the most powerful
    in_earnest: "Usage | None" = None  # the sightings without a note, if any has one

    def add(self, file: File, seen: Observation) -> None:
        if seen.note and self.in_earnest is None:
            self.in_earnest = Usage(list(self.sightings), dict(self.facets), self.use)
        elif not seen.note and self.in_earnest is not None:
            self.in_earnest.add(file, seen)
        self.sightings.append((file, seen))
        if self.use is None or _weight(seen.use) > _weight(self.use):
            self.use = seen.use
        if seen.facet:
            self.facets[seen.facet] = max(seen.use.power, self.facets.get(seen.facet, 0))

    def exceeded_by(self, seen: Observation) -> bool:
        return self.lacks(seen) or self._had_only_low(seen)

    def _had_only_low(self, seen: Observation) -> bool:
        """Tell whether a use was low for its context, and is no longer.

        Otherwise one change could add a sample, and the next could make it an order unseen.
        """
        if self.in_earnest is None or seen.note:
            return False
        return self.in_earnest.lacks(seen) and rate_sighting(seen) > Severity.LOW

    def lacks(self, seen: Observation) -> bool:
        if self.use is None or seen.use.power > self.use.power:
            return True
        return bool(seen.facet) and seen.use.power > self.facets.get(seen.facet, -1)


class Inventory(defaultdict[Key, Usage]):
    def __init__(self, sightings: Iterable[Sighting] = ()) -> None:
        super().__init__(Usage)
        for file, seen in sightings:
            self[seen.kind, seen.value].add(file, seen)

    def beyond(self, other: "Inventory", key: Key) -> list[Sighting]:
        """List the sightings of a capability that show something which `other` does not have."""
        known = other.get(key) or Usage()
        return [sighting for sighting in self[key].sightings if known.exceeded_by(sighting[1])]


def capabilities(
    before: Inventory,
    after: Inventory,
    gained: Iterable[Key],
    gone: Iterable[Key],
    *,
    by_owner: bool = False,
) -> Iterator[Capability]:
    locate = _locator()
    for key in gained:
        if by_owner and key[0] is Kind.NETWORK:
            yield from _gains_by_owner(key, after.beyond(before, key), locate)
        elif after[key].use is not Use.RESTRICT:
            yield _gain(key, after.beyond(before, key), before.get(key), locate)
    for key in gone:
        yield _loss(key, before[key], locate)


def _gains_by_owner(key: Key, fresh: list[Sighting], locate: Locate) -> Iterator[Capability]:
    """Give each owner on a host its own use, so that one that is only linked is no destination."""
    owners: dict[str, list[Sighting]] = defaultdict(list)
    for file, seen in fresh:
        owners[seen.facet].append((file, seen))
    for owner, sightings in owners.items():
        gain = _gain(key, sightings, None, locate)
        if owner or gain.power or len(owners) == 1:  # To name the bare host as well adds nothing.
            yield gain


def _gain(key: Key, fresh: list[Sighting], known: Usage | None, locate: Locate) -> Capability:
    # The strongest use leads, so that denials see it. Of equal ones, one without a note does.
    fresh.sort(key=lambda each: (_weight(each[1].use), not each[1].note), reverse=True)
    use = fresh[0][1].use
    facets = list(dict.fromkeys(seen.facet for _, seen in fresh if seen.facet))
    if known is None:
        detail = _summary(key, use, facets)
    elif any(known.lacks(seen) for _, seen in fresh):
        detail = _widening(key, use, facets, known)
    else:
        detail = f"was low: {next(seen.note for _, seen in known.sightings if seen.note)}"
    severity = max(Severity.LOW if seen.note else rate_sighting(seen) for _, seen in fresh)
    notes = (seen.note for _, seen in fresh if seen.note and severity is Severity.LOW)
    return Capability(
        kind=key[0],
        value=one_line(key[1], _VALUE_CHARACTERS),
        status=Status.WIDENED if known else Status.NEW,
        use=use,
        severity=severity,
        locations=locate(fresh, "after"),
        detail=one_line(detail, _DETAIL_CHARACTERS),
        power=use.power,
        note=next(notes, ""),
    )


def _loss(key: Key, usage: Usage, locate: Locate) -> Capability:
    assert usage.use is not None
    widens = usage.use is Use.RESTRICT
    return Capability(
        kind=key[0],
        value=one_line(key[1], _VALUE_CHARACTERS),
        status=Status.WIDENED if widens else Status.REMOVED,
        use=usage.use,
        severity=rate(*key, usage.use) if widens else Severity.INFO,
        locations=locate(usage.sightings, "before"),
    )


def _weight(use: Use) -> tuple[int, bool]:
    return use.power, use not in (Use.IMPORT, Use.REQUIRE)


def _summary(key: Key, use: Use, facets: list[str]) -> str:
    if key[1] == RUN_TIME:
        return ""
    if use is Use.LOCK:
        return f"{len(facets)} locked: {_listed(facets)}"
    return _listed([facet for facet in facets if facet != UNPINNED])


def _widening(key: Key, use: Use, facets: list[str], known: Usage) -> str:
    assert known.use is not None
    if use.power > known.use.power:
        return f"was {known.use}, now {use}"
    if use is Use.LOCK:
        return f"{len(facets)} added or changed: {_listed(facets)}"
    kind, value = key
    if value == RUN_TIME:
        return "in a new or changed line"
    is_long = len(facets) == 1 and len(facets[0]) > _DETAIL_CHARACTERS // 4
    if kind is Kind.HOOK and is_long and known.facets:
        return _edit(facets[0], known.facets)
    if kind is Kind.NETWORK:
        is_new = any(facet not in known.facets for facet in facets)
        return f"new owner: {_listed(facets)}" if is_new else f"now {use}: {_listed(facets)}"
    return f"now {_listed(facets)}" + (
        f" (was {_listed(list(known.facets))})" if known.facets else ""
    )


def _edit(command: str, earlier: Iterable[str]) -> str:
    """Show only the words that differ, since the edit to a long command is seldom at its start."""
    pairs = (differing(command.split(), other.split()) for other in islice(earlier, 20))
    new, old = min(pairs, key=lambda pair: len(pair[0]))
    added, dropped = (one_line(" ".join(part), _DETAIL_CHARACTERS // 2 - 20) for part in (new, old))
    return f"now has {added or 'nothing'} (in place of {dropped or 'nothing'})"


def _listed(facets: list[str]) -> str:
    more = len(facets) - _FACETS_SHOWN
    return "; ".join(facets[:_FACETS_SHOWN]) + (f"; and {more} more" if more > 0 else "")


def _locator() -> Locate:
    @cache
    def read(file: File) -> tuple[LineEnds, list[str]]:
        ends = LineEnds(file.text or "")
        return ends, ends.text.split("\n")

    def location(file: File, line: int, side: Literal["before", "after"]) -> Location:
        ends, lines = read(file)
        snippet = one_line("".join(lines[line - 1 : line]))
        return Location(file.path, ends.git_line(line), snippet, side)

    def locate(sightings: list[Sighting], side: Literal["before", "after"]) -> tuple[Location, ...]:
        places = dict.fromkeys((file, seen.line) for file, seen in sightings)
        return tuple(location(*place, side) for place in islice(places, limits.LOCATIONS))

    return locate
