"""The changed prose of a review, in pieces that fit one request each."""

import textwrap
from collections.abc import Iterator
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
        """Find the changed line that holds these words, preferring an added one."""
        sought = normalise(quote).strip("+-.… ")
        changed = [(path, line) for path, line in self.rows if line and line.sign != " "]
        for path, line in sorted(changed, key=lambda row: row[1].sign):
            if len(sought) >= _SHORTEST_QUOTE and sought in normalise(line.text):
                start = max(0, line.text.lower().find(sought[:20]) - 40)
                snippet = line.text[start : start + limits.SNIPPET_CHARACTERS].strip()
                number = line.new_number or line.old_number or 0
                return Location(path, number, snippet, "after" if line.new_number else "before")
        return None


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
