"""Prepares one file's diff for `diff.html`: side by side, with items pinned under their lines."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, zip_longest
from operator import itemgetter
from typing import NamedTuple, Self

from skillgate.core.model import DiffLine, FileDiff, Location
from skillgate.report import lines
from skillgate.report.html.syntax import Colours, Tokens
from skillgate.report.lines import Allowance, Marks
from skillgate.report.wording import Item


class Spot(NamedTuple):
    """A line of the old or the new file."""

    side: str
    path: str
    line: int

    @classmethod
    def of(cls, location: Location) -> Self:
        return cls(location.side, location.path, location.line)


class Cell(NamedTuple):
    number: int
    sign: str
    stretches: list[tuple[bool, Tokens]]  # each with whether it is marked as changed words
    ends_line: bool


class Pin(NamedTuple):
    side: str
    id: str
    observed: Sequence[Item]


class Row(NamedTuple):
    cells: list[Cell | None]  # one for each side
    pins: list[Pin | None]  # the same, or empty if nothing is pinned under this row


class Skipped(NamedTuple):
    """Unchanged lines outside the hunks."""

    first: int
    length: int
    texts: list[str]  # empty once the report's allowance is used up


class Run(NamedTuple):
    """Either skipped lines, or rows that all changed or all stayed."""

    skipped: Skipped | None
    rows: Iterator[Row]


class DiffTable:
    """Gives its rows one at a time, so that a large report never holds them all."""

    def __init__(
        self,
        diff: FileDiff,
        id: str,
        pins_by_path: Mapping[str, Mapping[Spot, Sequence[Item]]],
        allowance: Allowance,
    ) -> None:
        self._diff, self._allowance = diff, allowance
        files = {"before": diff.pair.old, "after": diff.pair.new}
        self.sides = {side: file for side, file in files.items() if file}
        self._pins = {
            (side, spot.line): Pin(side, f"{id}-{side}-{spot.line}", items)
            for side, file in self.sides.items()
            for spot, items in pins_by_path.get(file.path, {}).items()
            if spot.side == side
        }

    def pinned_line_ids(self) -> dict[Spot, str]:
        """Return the id of each line that the table shows with an item under it."""
        if not self._pins:
            return {}
        return {
            Spot(side, file.path, number): pin.id
            for hunk in self._diff.hunks
            for line in hunk.lines
            for side, file in self.sides.items()
            if (number := _number(line, side)) and (pin := self._pins.get((side, number)))
        }

    def runs(self) -> Iterator[Run]:
        last_hunk = list(self._diff.hunks[-1].lines)
        colours = {
            side: Colours(file, max(_number(line, side) for line in last_hunk), self._allowance)
            for side, file in self.sides.items()
        }
        whole, shown = self._diff.whole(), 0
        for hunk in self._diff.hunks:
            if numbers := [line.new_number for line in hunk.lines if line.new_number]:
                yield from self._skipped(whole, shown, numbers[0] - 1)
                shown = numbers[-1]
            marks = lines.changed_words(hunk, self._allowance)
            for run in lines.runs(hunk):
                yield Run(None, self._rows(run, marks, colours))
        yield from self._skipped(whole, shown, len(whole))

    def _skipped(self, whole: list[str], start: int, end: int) -> Iterator[Run]:
        if start < end:
            texts = whole[start:end]
            fits = self._allowance.take_room(sum(map(len, texts)))
            yield Run(Skipped(start + 1, end - start, texts if fits else []), iter(()))

    def _rows(
        self, run: lines.Run, marks: Mapping[DiffLine, Marks], colours: Mapping[str, Colours]
    ) -> Iterator[Row]:
        for before, after in zip_longest(*run):
            cells: list[Cell | None] = []
            pins: list[Pin | None] = []
            for side in self.sides:
                line = before if side == "before" else after
                if line is None:
                    cells.append(None)
                    pins.append(None)
                    continue
                number = _number(line, side)
                stretches = _stretches(colours[side].of(number, line.text), marks.get(line))
                cells.append(Cell(number, line.sign, stretches, line.ends_line))
                pins.append(self._pins.get((side, number)))
            yield Row(cells, pins if any(pins) else [])


def _number(line: DiffLine, side: str) -> int:
    """Return a line's number in the old or the new file, or 0 if that file lacks the line."""
    return (line.old_number if side == "before" else line.new_number) or 0


def _stretches(tokens: Tokens, marks: Marks | None) -> list[tuple[bool, Tokens]]:
    """Cut a line's tokens where its changed words start and end."""
    if not marks:
        return [(False, _joined(tokens))]
    characters = [(character, colour) for text, colour in tokens for character in text]
    stretches, done = [], 0
    for start, end in marks:
        stretches.append((False, _joined(characters[done:start])))
        stretches.append((True, _joined(characters[start:end])))
        done = end
    return [*stretches, (False, _joined(characters[done:]))]


def _joined(tokens: Tokens) -> Tokens:
    """Join neighbouring tokens of one colour, to keep the page small."""
    if len(tokens) == 1:
        return tokens
    return [
        (text, colour)
        for colour, group in groupby(tokens, key=itemgetter(1))
        if (text := "".join([part for part, _ in group]))
    ]
