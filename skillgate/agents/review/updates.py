"""Putting fetched updates in a guard's queue, so that they can be signed before they are installed.

An approval writes the signed files, as for any change. The installer then writes the same bytes,
which need no second signature. If its source has moved since, it writes others, and they are held.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from skillgate.agents.disk.survey import Survey
from skillgate.agents.enforce import sharing
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.enforce.opening import opened
from skillgate.agents.ledger.storage import is_installed
from skillgate.agents.review import queue
from skillgate.agents.review.desk import HeldCase, LedgerDesk
from skillgate.agents.runtimes import finding
from skillgate.agents.runtimes.interface import Home
from skillgate.core.errors import FileError
from skillgate.core.files import children
from skillgate.core.model import Change, File, Snapshot, Unit, UnitType
from skillgate.core.rulebook import Rulebook
from skillgate.repo.installed.updates import Difference, Outcome

_ORIGIN = "an update by "


def put_in_queues(outcomes: Sequence[Outcome]) -> dict[Path, HeldCase]:
    """Queue each update with the guard that has its copy, and return the cases by their places."""
    waiting = [outcome for outcome in outcomes if outcome.waits]
    cases = {}
    for home in _guards_near(waiting):
        with opened(home) as gate:
            places = dict(_queue(gate, waiting))
        for case in LedgerDesk(home).cases(partial(_items, places)):
            cases[places[case.id]] = case
    return cases


def rules_of_guards(outcomes: Sequence[Outcome]) -> dict[Path, Rulebook]:
    """Return the rules of the guard that has each place that would change. Nothing is written."""
    differing = [outcome for outcome in outcomes if outcome.differences]
    places = [difference.place for outcome in differing for difference in outcome.differences]
    rules: dict[Path, Rulebook] = {}
    for home in _guards_near(differing) if differing else ():
        with opened(home, read_only=True) as gate:
            own = [place for place in places if gate.survey.root(home.name(place))]
            rules |= dict.fromkeys(own, gate.ledger.authority.rules)
    return rules


def _items(ids: Iterable[str], gate: Gate) -> list[queue.Item]:
    return [queue.recorded(gate.ledger, gate.records.held[id]) for id in ids]


def _guards_near(outcomes: Sequence[Outcome]) -> list[Home]:
    """List the guarded homes that may have these copies: those in use here, and those nearby."""
    folders = {outcome.installed.top for outcome in outcomes}
    for top in list(folders):
        with suppress(FileError):
            folders.update(child for child in children(top) if child.name.startswith("."))
    named = [finding.meant(None, path, None) for path in sorted(folders) if is_installed(path)]
    homes = [
        finding.home(runtime, path, None) for runtime, path in (*named, *finding.nearby()) if path
    ]
    homes += [owner for home in homes for owner in sharing.owners(home)]
    return list({home.path: home for home in homes}.values())


def _queue(gate: Gate, outcomes: Sequence[Outcome]) -> Iterator[tuple[str, Path]]:
    """Hold the updates that are this guard's, and give the id and the place of each."""
    survey = gate.survey
    for outcome in outcomes:
        entry = outcome.installed.entry
        origin = f"{_ORIGIN}{entry.installer}, from {entry.source} at {outcome.commit[:12]}"
        for difference in outcome.differences:
            if (change := _change(gate, survey, difference)) is None:
                continue
            earlier = [
                held.id
                for held in gate.records.pending()
                if held.unit == change.unit and held.origin.startswith(_ORIGIN)
            ]
            yield gate.hold(change, "staged", origin, earlier).id, difference.place


def _change(gate: Gate, survey: Survey, difference: Difference) -> Change | None:
    """Return an update as a step from the signed state, or None if this guard needs none."""
    unit = Unit(UnitType.SKILL, gate.home.name(difference.place))
    if not (difference.is_loaded and survey.root(unit.path)):
        return None
    files = Snapshot.of("", difference.after).moved(unit.path).files
    after = Snapshot.of(unit.path, (file for file in files if _is_content(survey, file)))
    before = gate.ledger.signed(unit)
    return None if after.digest == before.digest else Change(unit, before, after)


def _is_content(survey: Survey, file: File) -> bool:
    """Return whether the guard would count a file, once it is signed and on disk."""
    is_state = survey.is_state(file.path) and file.path not in survey.data
    return not (is_state or survey.is_reserved(file.path))
