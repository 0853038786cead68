"""One file's diff as an HTML table: side by side, with observations pinned to their lines."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, zip_longest

from skillgate.model import DiffLine, FileDiff, Hunk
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
        shown = 0
        for hunk in self._diff.hunks:
            numbers = [line.old_number for line in hunk.lines if line.old_number]
            if numbers and (skipped := numbers[0] - shown - 1):
                label = f"{skipped:,} unchanged line{'s' * (skipped > 1)}"
                yield f'<tr class="skipped"><td colspan="{2 * len(self._paths)}">{label}</td></tr>'
            shown = numbers[-1] if numbers else shown
            yield from self._hunk(hunk)

    def _hunk(self, hunk: Hunk) -> Iterator[str]:
        marks = lines.changed_words(hunk, self._allowance)
        for old, new in lines.runs(hunk):
            for before, after in zip_longest(old, new):
                both = {"before": before, "after": after}
                row = [(side, both[side]) for side in self._paths]
                cells = "".join([self._cells(side, x, marks.get(x, [])) for side, x in row])
                spots = [(side, self._paths[side], _number(x, side)) for side, x in row if x]
                if pinned := [spot for spot in spots if spot in self._pins]:
                    yield self._with_pins(cells, pinned)
                else:
                    yield f"<tr>{cells}</tr>"

    def _with_pins(self, cells: str, spots: list[Spot]) -> str:
        anchor = f"{self._name}-{spots[-1][0]}-{spots[-1][2]}"
        self.anchors |= dict.fromkeys(spots, anchor)
        notes = {spot[0]: "".join(self._pins[spot]) for spot in spots}
        under = "".join(f'<td colspan="2">{notes.get(side, "")}</td>' for side in self._paths)
        return (
            f'<tr class="flagged" id="{anchor}" tabindex="-1">{cells}</tr>\n'
            f'<tr class="pins">{under}</tr>'
        )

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
