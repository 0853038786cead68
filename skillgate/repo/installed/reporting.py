"""The outcome of `updates`, as the report that `diff` gives, and as its own fields of JSON."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from skillgate.core.analyser import Analyser, reviewed
from skillgate.core.files import real
from skillgate.core.model import (
    Change,
    File,
    Judgement,
    Report,
    Review,
    Snapshot,
    Unit,
    UnitType,
    Verdict,
)
from skillgate.core.rulebook import Rulebook
from skillgate.core.text import count, some
from skillgate.core.tree import join
from skillgate.repo.installed.fetching import WholeFiles
from skillgate.repo.installed.finding import Found
from skillgate.repo.installed.updates import CopyState, Difference, Outcome

_NOT_GUARDED = "The update also brings these files. The guard leaves them alone, so none is signed."


class Updates:
    """What was found for some lock files. Places are named from `folder`, where they lie in it."""

    def __init__(self, found: Found, outcomes: Sequence[Outcome], folder: Path) -> None:
        self._found, self._outcomes, self._folder = found, outcomes, real(folder)

    def report(
        self, analyser: Analyser, rules: Mapping[Path, Rulebook], judged: Mapping[Path, Judgement]
    ) -> Report:
        """Review every difference by the `rules` of its place. A guard has `judged` some."""
        changes: dict[str, tuple[Change, Rulebook]] = {}
        verdicts: dict[str, Verdict] = {}
        for outcome in self._outcomes:
            for difference in outcome.differences:
                change, why = self._change(difference), _why(outcome)
                if difference.place in judged:
                    change, why = _left_out(change, judged[difference.place]), _NOT_GUARDED
                if change.before.digest != change.after.digest:
                    changes[change.id] = change, rules[difference.place]
                    verdicts[change.id] = Verdict(False, (why,))
        reviews = _reviewed_by_own_rules(analyser, list(changes.values()))
        others = (Judgement(reviews[id], verdict) for id, verdict in verdicts.items())
        locks = {outcome.installed.lock for outcome in self._outcomes}
        holds = (*(f"Not seen: {fault}" for fault in self._found.faults), *self._holds())
        return Report(
            f"the installed copies ({len(self._outcomes)}, from {count(len(locks), 'lock file')})",
            "what their installers would install now",
            (*judged.values(), *others),
            holds=holds,
            when_unchanged="Not everything could be confirmed" if holds else "No update waits",
            notices=tuple(self._notices()),
        )

    def fields(self) -> dict[str, object]:
        return {"installed": [self._described(outcome) for outcome in self._outcomes]}

    def _change(self, difference: Difference) -> Change:
        folder = self._name(difference.place)
        before, after = _snapshot(difference.before, folder), _snapshot(difference.after, folder)
        if difference.type is UnitType.SKILL:
            return Change(Unit(UnitType.SKILL, folder or "."), before, after)
        return Change(Unit(difference.type, join(folder, difference.after[0].path)), before, after)

    def _name(self, place: Path) -> str:
        for top, start in (self._folder, ""), (real(Path.home()), "~"):
            if place.is_relative_to(top):
                return "/".join(filter(None, (start, *place.relative_to(top).parts)))
        return place.as_posix().lstrip("/")

    def _holds(self) -> Iterator[str]:
        for outcome in self._outcomes:
            title, lock = _title(outcome), self._name(outcome.installed.lock)
            yield from (f"Not seen: {title}. {why}" for why in outcome.unseen)
            if outcome.copy is CopyState.CHANGED:
                places = some([self._name(place) for place in outcome.edited])
                yield f"The copy of {title} no longer matches {lock}: {places}."

    def _notices(self) -> Iterator[str]:
        if not (self._outcomes or self._found.faults):
            yield "No lock file lists anything here. `skillgate scan` reads skills that have none."
        for outcome in self._outcomes:
            title, lock = _title(outcome), self._name(outcome.installed.lock)
            yield from (f"{title}: {notice}" for notice in outcome.notices)
            if outcome.copy is CopyState.MISSING:
                yield f"{lock} lists {title}, and there is no copy of it."
            elif outcome.copy is CopyState.AHEAD:
                yield (
                    f"The copy of {title} is the newest version already, and no longer matches "
                    f"{lock}. Run its installer's update to record that."
                )
            elif outcome.copy is CopyState.UNKNOWN and outcome.installed.entry.is_pinned:
                yield (
                    f"The copy of {title} could not be matched with {lock}. It was edited, or "
                    "its installer does not copy exactly what the lock file records."
                )

    def _described(self, outcome: Outcome) -> dict[str, object]:
        installed, entry = outcome.installed, outcome.installed.entry
        state = "waiting" if outcome.waits else "current"
        return {
            "name": entry.name,
            "installer": entry.installer,
            "lock": str(installed.lock),
            "source": entry.source,
            "ref": entry.ref,
            "path": entry.path,
            "locked_commit": entry.commit,
            "commit": outcome.commit,
            "state": "not-seen" if outcome.unseen else state,
            "reason": " ".join(outcome.unseen),
            "copy": outcome.copy,
            "copies": [str(copy) for copy in installed.copies],
        }


def _reviewed_by_own_rules(
    analyser: Analyser, changes: Sequence[tuple[Change, Rulebook]]
) -> dict[str, Review]:
    """Return the reviews by change id. Changes with equal rules are analysed together."""
    reviews: dict[str, Review] = {}
    for change, rules in changes:
        if change.id not in reviews:
            alike = [other for other, its_rules in changes if its_rules == rules]
            reviews |= {each.change.id: each for each in reviewed(analyser, alike, rules)}
    return reviews


def _left_out(change: Change, judged: Judgement) -> Change:
    """Return the part of an update that its guard takes for data or installed packages."""
    names = change.after.by_name.keys() - judged.review.change.after.by_name.keys()
    before, after = (
        Snapshot.of(side.root, (file for name, file in side.by_name.items() if name in names))
        for side in (change.before, change.after)
    )
    return Change(change.unit, before, after)


def _snapshot(files: Sequence[File], folder: str) -> Snapshot:
    return WholeFiles(files).snapshot("", (file.path for file in files)).moved(folder)


def _title(outcome: Outcome) -> str:
    entry = outcome.installed.entry
    origin = f"{entry.installer}, from {entry.source}" if entry.source else entry.installer
    return f"{entry.name} ({origin})"


def _why(outcome: Outcome) -> str:
    if outcome.waits:
        return f"This is what {_title(outcome)} would become, at {outcome.commit[:12]}."
    return f"No update waits for {_title(outcome)}. Installing it again would make this change."
