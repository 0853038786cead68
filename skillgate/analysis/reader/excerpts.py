"""The changed prose of a review, in pieces that fit one request each."""

import re
import textwrap
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from skillgate.analysis.reading.languages import languages_of
from skillgate.analysis.reading.sentences import normalise
from skillgate.analysis.scan.secrets.redaction import redact
from skillgate.core import limits
from skillgate.core.frontmatter import frontmatter
from skillgate.core.layout import is_skill_file
from skillgate.core.model import DiffLine, FileDiff, Location, Review
from skillgate.report import lines

_PURPOSE_CHARACTERS = 600
_LONGEST_ROW = limits.READER_CHARACTERS // 4
_SHORTEST_QUOTE = 4
_LINE_MARKS = re.compile(r"(?m)^[ \t>]+")  # A block quote repeats its mark on each wrapped line.


class Row(NamedTuple):
    path: str
    line: DiffLine | None  # None between two hunks

    @property
    def text(self) -> str:
        return self.line.sign + self.line.text.rstrip() if self.line else "..."


class Excerpt(NamedTuple):
    heading: str
    rows: list[Row]

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(row.path for row in self.rows))

    @property
    def text(self) -> str:
        parts = [self.heading]
        for path in self.paths:
            parts += [f"\nFile: {path}", *(row.text for row in self.rows if row.path == path)]
        return "\n".join(parts).encode(errors="replace").decode()

    def place_of(self, quote: str) -> Location | None:
        """Find the changed line that holds these words or a part of them, preferring an added one.

        A quote may run over the end of a line, into one that is unchanged too.
        """
        # A model may copy the diff's sign at the start of each line.
        unsigned = re.sub(r"(?m)^[+-]", "", quote)
        for sought in (_letters(text).strip("+-.…。") for text in (quote, unsigned)):
            if len(sought) < _SHORTEST_QUOTE:
                continue
            for sign in "+-":
                if row := _first_row_of(sought, self.rows, sign):
                    return _location(*row, quote)
        return None


def _letters(text: str) -> str:
    """Return text without its spaces, since a line can break where a language has none."""
    return normalise(_LINE_MARKS.sub("", text)).replace(" ", "")


def _first_row_of(sought: str, rows: list[Row], sign: str) -> tuple[str, DiffLine] | None:
    """Find letters on one side of a diff, and return the first changed line that they touch."""
    side = [row for row in rows if row.line is None or row.line.sign in (sign, " ")]
    # No quote has a space left, so none can run from one hunk into the next.
    texts = [_letters(line.text) if line else " " for _, line in side]
    ends = list(accumulate(map(len, texts)))
    for match in re.finditer(re.escape(sought), "".join(texts)):
        touched = side[bisect_right(ends, match.start()) : bisect_left(ends, match.end()) + 1]
        for path, line in touched:
            if line and line.sign == sign and line.text.strip():
                return path, line
    return None


def _location(path: str, line: DiffLine, quote: str) -> Location:
    start = max(0, line.text.lower().find(normalise(quote).strip("+-.… ")[:20]) - 40)
    snippet = line.text[start : start + limits.SNIPPET_CHARACTERS].strip()
    number = line.new_number or line.old_number or 0
    return Location(path, number, snippet, "after" if line.new_number else "before")


def excerpts(review: Review) -> list[Excerpt]:
    """Divide a review's masked prose into requests. A hunk is split only if it is too large."""
    files = () if review.change.status == "removed" else review.files
    prose = [diff for diff in files if "markdown" in languages_of(diff.path)]
    parts: list[list[Row]] = []
    room = 0
    for diff in sorted(prose, key=lambda diff: not is_skill_file(diff.path)):
        for hunk in _hunks(lines.readable(diff)):
            fits_alone = _size(hunk) <= limits.READER_CHARACTERS
            for rows in [hunk] if fits_alone else ([row] for row in hunk):
                if _size(rows) > room:
                    parts.append([])
                    room = limits.READER_CHARACTERS
                parts[-1] += rows
                room -= _size(rows)
    purpose = _purpose(review) if parts else ""
    return [
        Excerpt(f"Purpose: {purpose}\nPart {number} of {len(parts)}.", rows)
        for number, rows in enumerate(parts, 1)
    ]


def _hunks(diff: FileDiff) -> Iterator[list[Row]]:
    for hunk in diff.hunks:
        pieces = (
            line._replace(text=piece)
            for line in hunk.lines
            for piece in textwrap.wrap(line.text, _LONGEST_ROW) or [""]
        )
        yield [*(Row(diff.path, piece) for piece in pieces), Row(diff.path, None)]


def _size(rows: list[Row]) -> int:
    return sum(len(row.text) + 1 for row in rows)


def _purpose(review: Review) -> str:
    """Return the skill's description. The old one comes first, since it was approved."""
    change = review.change
    texts = (
        f.text or "" for f in (*change.before.files, *change.after.files) if is_skill_file(f.path)
    )
    described = (entry.text for text in texts for entry in frontmatter(text).of("description"))
    return redact(next(described, "not stated"))[:_PURPOSE_CHARACTERS]
