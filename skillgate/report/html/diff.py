"""One file's diff as an HTML table: side by side, with observations pinned to their lines."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, zip_longest

from skillgate.core.model import DiffLine, FileDiff, Hunk
from skillgate.core.text import count
from skillgate.report import lines
from skillgate.report.html.page import escape
from skillgate.report.html.syntax import Colours, Tokens
from skillgate.report.lines import Allowance, Marks

Spot = tuple[str, str, int]  # side, path, line
_CELL_CLASSES = {"+": "add", "-": "del", " ": "same"}


class DiffTable:
    """`pins` holds the HTML to show under a line. `anchors` gains the id of each line pinned."""

    def __init__(
        self, diff: FileDiff, name: str, pins: Mapping[Spot, Sequence[str]], allowance: Allowance
    ) -> None:
        self.anchors: dict[Spot, str] = {}
        self._diff, self._name, self._pins, self._allowance = diff, name, pins, allowance
        files = {"before": diff.pair.old, "after": diff.pair.new}
        self._paths = {side: file.path for side, file in files.items() if file}
        last = diff.hunks[-1].lines if diff.hunks else ()
        self._colours = {
            side: Colours(files[side], max((_number(x, side) for x in last), default=0), allowance)
            for side in self._paths
        }

    def html(self) -> str:
        if not self._diff.hunks:
            return ""
        columns = '<col class="number"><col>' * len(self._paths)
        rows = "\n".join(self._rows())
        layout = "split" if len(self._paths) == 2 else "whole"
        return f'<table class="diff {layout}"><colgroup>{columns}</colgroup>\n{rows}\n</table>'

    def _rows(self) -> Iterator[str]:
        whole, shown = self._diff.whole(), 0
        for hunk in self._diff.hunks:
            if numbers := [line.new_number for line in hunk.lines if line.new_number]:
                yield self._rest(whole, shown, numbers[0] - 1)
                shown = numbers[-1]
            yield from self._hunk(hunk)
        yield self._rest(whole, shown, len(whole))

    def _rest(self, whole: list[str], start: int, end: int) -> str:
        """Unchanged lines, folded. Past the report's allowance they are only counted."""
        if end <= start:
            return ""
        label, texts = count(end - start, "unchanged line"), whole[start:end]
        if self._allowance.has_room(sum(map(len, texts))):
            rows = "".join(f"<li>{escape(text)}</li>" for text in texts)
            label = (
                f'<details class="rest"><summary>{label}</summary>'
                f'<ol start="{start + 1}">{rows}</ol></details>'
            )
        return f'<tbody><tr class="skipped"><td colspan="4">{label}</td></tr></tbody>'

    def _hunk(self, hunk: Hunk) -> Iterator[str]:
        """A body for each run, so that a narrow screen can show all its old lines first."""
        marks = lines.changed_words(hunk, self._allowance)
        for old, new in lines.runs(hunk):
            yield "<tbody>"
            for before, after in zip_longest(old, new):
                both = {"before": before, "after": after}
                row = [(side, both[side]) for side in self._paths]
                cells = "".join([self._cells(side, x, marks.get(x, [])) for side, x in row])
                yield f"<tr>{cells}</tr>"
                spots = {side: (side, self._paths[side], _number(x, side)) for side, x in row if x}
                if any(spot in self._pins for spot in spots.values()):
                    under = "".join(self._pinned(side, spots.get(side)) for side in self._paths)
                    yield f'<tr class="pins">{under}</tr>'
            yield "</tbody>"

    def _pinned(self, side: str, spot: Spot | None) -> str:
        if spot is None or spot not in self._pins:
            return '<td colspan="2" class="blank"></td>'
        self.anchors[spot] = anchor = f"{self._name}-{side}-{spot[2]}"
        pins = "".join(self._pins[spot])
        return f'<td colspan="2" class="flagged {side}" id="{anchor}" tabindex="-1">{pins}</td>'

    def _cells(self, side: str, line: DiffLine | None, marks: Marks) -> str:
        if line is None:
            return '<td class="n none"></td><td class="none"></td>'
        number, kind = _number(line, side), _CELL_CLASSES[line.sign]
        text = _highlighted(self._colours[side].of(number, line.text), marks)
        ending = "" if line.ends_line else f'<span class="ending">{lines.NO_LINE_FEED}</span>'
        return f'<td class="n {kind}">{number}</td><td class="t {kind}">{text}{ending}</td>'


def _number(line: DiffLine, side: str) -> int:
    return (line.old_number if side == "before" else line.new_number) or 0


def _highlighted(tokens: Tokens, marks: Marks) -> str:
    if not marks:
        return _spans(tokens)
    characters = [(character, kind) for text, kind in tokens for character in text]
    pieces, done = [], 0
    for start, end in marks:
        pieces += [_spans(characters[done:start]), f"<mark>{_spans(characters[start:end])}</mark>"]
        done = end
    return "".join(pieces) + _spans(characters[done:])


def _spans(tokens: Tokens) -> str:
    pieces = []
    for kind, group in groupby(tokens, key=lambda token: token[1]):
        text = escape("".join([part for part, _ in group]))
        pieces.append(f'<span class="{kind}">{text}</span>' if kind and text else text)
    return "".join(pieces)
