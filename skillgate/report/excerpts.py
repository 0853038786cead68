"""Shows where a line changed without colour, and cuts a long line to what surrounds the change.

Only text that is the same before and after, to the last space, is ever cut. The marks stand in a
row of their own, whose sign no line of a file can have, so a skill cannot forge one.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from skillgate.core.model import DiffLine, Hunk
from skillgate.core.regex import regex
from skillgate.report import lines, safe

POINTER_SIGN = "?"
CHANGED, CUT = "^", "~"

_LONG_LINE = 300
_AROUND = 60
_SHORTEST_CUT = 40
_ELLIPSIS = "..."
# In Markdown, "## " starts a heading and "#12" names an issue.
_COMMENT_START = regex(r"(?<!\S)(?:#(?!#+ |\d)|//|/\*|~~)|<!--|\"\"\"")
_COMMENT_END = regex(r"\*/(?!\S)|-->|\"\"\"")


class Piece(NamedTuple):
    text: str
    pointer: str = ""  # CHANGED, CUT, or nothing for text that is neither


def of_hunk(
    hunk: Hunk, allowance: lines.Allowance, *, may_cut: bool
) -> Iterator[tuple[DiffLine, list[Piece]]]:
    """Give each line of a hunk with the pieces to show for it."""
    compared = lines.compare(hunk, allowance)
    may_cut = may_cut and not _edits_a_comment(hunk)
    for line in hunk.lines:
        edited = compared.get(line)
        marks, cuts = edited.marks if edited else [], []
        if may_cut and len(line.text) > _LONG_LINE and (edited or line.sign == " "):
            cuts = _cuts(line.text, edited.differences if edited else [])
        yield line, _pieces(line.text, marks, cuts)


def _edits_a_comment(hunk: Hunk) -> bool:
    """Tell whether an edit may bring unchanged text out of a comment, where nobody had read it."""
    return any(
        (_COMMENT_START if line.sign == "-" else _COMMENT_END).search(line.text)
        for line in hunk.lines
        if line.sign != " "
    )


def is_cut(pieces: Iterable[Piece]) -> bool:
    return any(piece.pointer == CUT for piece in pieces)


def _cuts(text: str, differences: lines.Marks) -> lines.Marks:
    """Return the stretches that are far from any difference. A line with none keeps its ends."""
    kept = sorted(differences) or [(0, 0), (len(text), len(text))]
    cuts, done = [], 0
    for start, end in kept:
        cuts.append((done, _word_start(text, start - _AROUND)))
        done = max(done, _word_end(text, end + _AROUND))
    cuts.append((done, len(text)))
    return [(start, end) for start, end in cuts if end - start >= _SHORTEST_CUT]


def _word_start(text: str, index: int) -> int:
    """Move an index back to the space before its word, if that is near."""
    index = max(index, 0)
    space = text.rfind(" ", max(index - _AROUND // 3, 0), index)
    return index if space < 0 else space


def _word_end(text: str, index: int) -> int:
    """Move an index on past the space after its word, if that is near."""
    return max(index, text.find(" ", index, index + _AROUND // 3) + 1)


def _pieces(text: str, marks: lines.Marks, cuts: lines.Marks) -> list[Piece]:
    if not (marks or cuts):
        return [Piece(text)]
    stretches = [(*mark, CHANGED) for mark in marks] + [(*cut, CUT) for cut in cuts]
    pieces, done = [], 0
    for start, end, pointer in sorted(stretches):
        shown = _ELLIPSIS if pointer == CUT else text[start:end]
        pieces += [Piece(text[done:start]), Piece(shown, pointer)]
        done = end
    return [*pieces, Piece(text[done:])]


def pointers(row: Sequence[Piece]) -> str:
    """Return what goes under a row, or "". Its invisible characters must be spelt out already."""
    if not any(piece.pointer for piece in row):
        return ""
    widened = safe.widened_for_logs("".join(piece.text for piece in row))
    under, start = [], 0
    for text, pointer in row:
        # A tab is repeated, so that both rows reach the same tab stop.
        widths = [_cells(part) for part in text.split("\t")]
        widths[0] += sum(widened.get(start + index, 0) for index in range(len(text)))
        filled = f"{pointer}\t".join((pointer or " ") * width for width in widths)
        under.append(filled or pointer)  # An accent by itself takes no cell.
        start += len(text)
    return "".join(under).rstrip()


def _cells(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
