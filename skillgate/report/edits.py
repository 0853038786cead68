"""Decides which diffs of a report are shown in full, and which refer to one shown already.

One file stands for another only if a reader would learn nothing more from the other's own diff.
A file's lines are left out only if the same lines, with the same neighbours, are shown above.
"""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from skillgate.core.model import FileDiff, FilePair, Review
from skillgate.report import groups, surroundings, wording
from skillgate.report.sentences import Sentence
from skillgate.report.surroundings import Place


class Edit(NamedTuple):
    """One file's diff, as a report shows it."""

    diff: FileDiff
    copies: list[FileDiff]  # other files of this section, with the same edit in the same setting
    shown_in: FileDiff | None  # an earlier file that shows the same lines, which are not repeated
    places: list[Sentence]  # what the edit stands under, if that differs between its files


class Edits:
    """Lists the edits of one section after another, and remembers which lines it has shown."""

    def __init__(self, reviews: Iterable[Review]) -> None:
        """Take the reviews of every section, to find the edits that they make more than once."""
        alike: dict[str, list[FileDiff]] = {}
        for diff in _diffs(reviews):
            if diff.hunks and diff.pair.old and diff.pair.new:
                alike.setdefault(groups.edit_key(diff), []).append(diff)
        self._places: dict[FilePair, list[Place]] = {}
        for diffs in alike.values():
            if len(diffs) > 1:
                places = {diff.pair: surroundings.places(diff) for diff in diffs}
                if len(set(map(_lines_above, places.values()))) > 1:
                    self._places |= places
        self._shown: dict[Hashable, FileDiff] = {}

    def of(self, reviews: Iterable[Review]) -> list[Edit]:
        """Return the edits of the next section."""
        found: dict[Hashable, Edit] = {}
        for diff in _diffs(reviews):
            lines, places = _lines_shown(diff), self._places.get(diff.pair, [])
            key = lines, _lines_above(places), _kind_of_file(diff)
            if key in found:
                found[key].copies.append(diff)
                continue
            shown_in = self._shown.get(lines) if diff.hunks else None
            self._shown.setdefault(lines, diff)
            found[key] = Edit(diff, [], shown_in, _describe(places))
        return list(found.values())


def _diffs(reviews: Iterable[Review]) -> list[FileDiff]:
    """List the diffs to show. A file that only moved with its skill has none."""
    return [
        diff
        for review in reviews
        for diff in review.files
        if diff.notes or not wording.is_carried(diff, review.change)
    ]


def _lines_shown(diff: FileDiff) -> Hashable:
    """Return a key that is equal for diffs with the same lines, changed and unchanged."""
    old, new = diff.pair.old, diff.pair.new
    if not (old and new and diff.hunks):
        return old and old.sha256, new and new.sha256
    return tuple(
        tuple((line.sign, line.text, line.ends_line) for line in hunk.lines) for hunk in diff.hunks
    )


def _lines_above(places: Sequence[Place]) -> Hashable:
    return tuple(place.under for place in places)


def _kind_of_file(diff: FileDiff) -> Hashable:
    """Return a key for all that a diff tells besides its lines. Each rename has its own."""
    old, file = diff.pair.old, diff.pair.latest
    old_path = old.path if old and old.path != file.path else None
    return file.name, file.mode, diff.pair.status, old_path, diff.notes


def _describe(places: Sequence[Place]) -> list[Sentence]:
    """Say what each place stands under. Of several under the same lines, name the first."""
    first_lines: dict[tuple[str, ...], int] = {}
    for place in places:
        first_lines.setdefault(place.under, place.line)
    return [
        Sentence(f"The edit at line {line} stands under ", " > ".join(under))
        if under
        else Sentence(f"The edit at line {line} stands at the top level of the file.")
        for under, line in first_lines.items()
    ]
