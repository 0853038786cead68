"""Reviewing each version of a unit once, a few at a time, and keeping only the results."""

import gc
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace

from skillgate.analysis.publishers import publisher_of
from skillgate.analysis.review import batches
from skillgate.core.analyser import Analyser, Neighbours, reviewed
from skillgate.core.errors import SkillgateError
from skillgate.core.inventory import each_alone, most_severe_first
from skillgate.core.layout import is_skill_file, is_under
from skillgate.core.model import (
    Change,
    File,
    Gap,
    Location,
    PublisherState,
    Review,
    Snapshot,
    Unit,
    UnitType,
)
from skillgate.core.model.inventory import Grant
from skillgate.core.model.scan import Form, InnerSkill, Scanned
from skillgate.core.rulebook import Rulebook
from skillgate.core.tree import ancestors, parent
from skillgate.scanning.collection import Candidate, Collection
from skillgate.scope.borrowing import borrowed

# It is told what is being done, how many units of it are done, and how many there are.
Progress = Callable[[str, int, int], None]
Used = Sequence[tuple[Unit, File]]
_UNDER_NO_ROOT = PublisherState.UNVERIFIED, PublisherState.OTHER_SIGNER


class Analysis:
    def __init__(self, analyser: Analyser, rules: Rulebook, progress: Progress) -> None:
        self._analyser, self._rules, self._progress = analyser, rules, progress
        self._versions: dict[Hashable, Scanned] = {}

    @property
    def units(self) -> list[Scanned]:
        """Every version that has been added, the most severe first."""
        return sorted(self._versions.values(), key=_most_pressing_first)

    def add(self, collection: Collection) -> None:
        """Analyse the versions that are new, and note the places of those that are known."""
        uses = borrowed([candidate.whole for candidate in collection.candidates])
        copies: dict[Hashable, list[Candidate]] = {}
        for candidate in collection.candidates:
            key = _version(candidate, uses.get(candidate.whole.unit, ()))
            copies.setdefault(key, []).append(candidate)
        firsts = {key: alike[0] for key, alike in copies.items()}
        new = {key: first for key, first in firsts.items() if key not in self._versions}
        units = (first.whole.unit for first in new.values())
        alone = each_alone({unit: uses.get(unit, ()) for unit in units})
        skills = [each for first in firsts.values() for each in _skill_files(first)]

        changes = [*alone.values(), *(first.whole for first in new.values())]
        reviews = self._reviews(collection.label, changes, lambda: skills)
        shared = dict(zip(alone, reviews, strict=False))  # This takes only the first few.
        for (key, first), review in zip(new.items(), reviews, strict=True):
            used = {file: shared[file] for _, file in uses.get(first.whole.unit, ())}
            found = _scanned(first, review, used, collection.locate)
            is_borrowed = first.form is Form.FILE and first.whole.after.files[0] in shared
            self._versions[key] = replace(found, is_borrowed=is_borrowed)
        for key, alike in copies.items():
            known = self._versions[key]
            places = (*known.places, *(place for each in alike for place in each.places))
            if collection.roots and known.publisher.state in _UNDER_NO_ROOT:
                roots = self._rules.with_roots(collection.roots).publisher_roots
                known = replace(known, publisher=publisher_of(alike[0].whole.after, roots))
            self._versions[key] = replace(known, places=tuple(dict.fromkeys(places)))

    def _reviews(
        self, label: str, changes: Sequence[Change], neighbours: Neighbours
    ) -> Iterator[Review]:
        done = 0
        for batch in filter(None, batches(changes)):
            self._progress(f"Analysing {label}", done, len(changes))
            if done:
                gc.collect()  # The last batch's caches are cycles.
            # A diff holds every line of its file, and a scan shows none.
            yield from [replace(each, files=()) for each in self._tried(batch, neighbours)]
            done += len(batch)

    def _tried(self, batch: list[Change], neighbours: Neighbours) -> list[Review]:
        """Review a batch. A unit on which the analysis fails is named so, and stops no other."""
        try:
            return reviewed(self._analyser, batch, self._rules, neighbours)
        except Exception as error:
            if len(batch) > 1:
                return [review for each in batch for review in self._tried([each], neighbours)]
            cause = error.cause if isinstance(error, SkillgateError) else type(error).__name__
            gap = Gap(batch[0].unit.path, f"its analysis failed ({cause.rstrip('.')})")
            return [Review(batch[0], (), gaps=(gap,))]


def _version(candidate: Candidate, used: Used) -> Hashable:
    """Return a key that is equal for copies that can do the same."""
    state = candidate.whole.after
    if candidate.is_partial:
        return candidate.places[0].path
    # What a loose file means depends on its folder, such as commands/ or hooks/.
    folder = state.root.rpartition("/")[2] if candidate.form is Form.FILE else ""
    unread = tuple(
        (state.relative(gap.path), gap.reason) for gap in candidate.gaps if not gap.inert
    )
    borrows = tuple(sorted(file.sha256 for _, file in used))
    return state.digest, Snapshot(state.root, state.nested).digest, folder, unread, borrows


def _skill_files(candidate: Candidate) -> Iterator[File]:
    if candidate.whole.unit.type is UnitType.SKILL:
        named = candidate.whole.after.by_name.items()
        yield from (file for name, file in named if "/" not in name and is_skill_file(name))


def _scanned(
    candidate: Candidate, own: Review, used: dict[File, Review], locate: Callable[[str], str]
) -> Scanned:
    """Join a unit's review with those of the files that it uses, under the paths to be shown."""

    def located(locations: Sequence[Location]) -> tuple[Location, ...]:
        return tuple(replace(each, path=locate(each.path)) for each in locations)

    parts = {"": own, **{locate(file.path): review for file, review in used.items()}}
    grants = [
        Grant(replace(seen, locations=located(seen.locations), unmasked=""), through=through)
        for through, review in parts.items()
        for seen in review.gained
    ]
    findings = [
        replace(finding, locations=located(finding.locations))
        for review in parts.values()
        for finding in review.findings
    ]
    gaps = (*candidate.gaps, *(gap for review in parts.values() for gap in review.gaps))
    joined = replace(
        own,
        capabilities=tuple(grant.capability for grant in grants),
        findings=tuple(sorted(findings, key=lambda finding: -finding.severity)),
        gaps=tuple(replace(gap, path=locate(gap.path)) for gap in gaps),
    )
    state = candidate.whole.after
    return Scanned(
        unit=candidate.whole.unit,
        name=candidate.name,
        form=candidate.form,
        digest="" if candidate.is_partial else state.digest,
        severity=joined.severity,
        rating=joined.rating,
        grants=tuple(sorted(grants, key=most_severe_first)),
        findings=joined.findings,
        gaps=joined.gaps,
        publisher=own.publisher,
        places=(),
        folder=locate(state.root),
        inner=() if candidate.is_partial else tuple(_inner_skills(state)),
    )


def _inner_skills(state: Snapshot) -> Iterator[InnerSkill]:
    """Give each skill within a unit, with the digest that it has as a unit of its own."""
    folders = {parent(file.path) for file in state.files if is_skill_file(file.path)}
    files: dict[str, list[File]] = {}
    for file in state.files:
        folder = next((above for above in ancestors(file.path) if above in folders), state.root)
        if folder != state.root and is_under(folder, state.root):
            files.setdefault(folder, []).append(file)
    for folder in sorted(files):
        yield InnerSkill(state.relative(folder), Snapshot.of(folder, files[folder]).digest)


def _most_pressing_first(unit: Scanned) -> tuple[int, int, int, str, str]:
    """Order by severity, then by what was not analysed, then by the number of worst items."""
    severities = [
        *(grant.capability.severity for grant in unit.grants),
        *(finding.severity for finding in unit.findings),
    ]
    worst = severities.count(unit.severity)
    return -unit.severity, -unit.rating, -worst, unit.name, unit.places[0].path
