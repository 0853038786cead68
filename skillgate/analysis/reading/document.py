"""A text under analysis."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from skillgate.analysis.reading.inert import without_messages
from skillgate.analysis.reading.line_ends import LineEnds
from skillgate.core.frontmatter import Frontmatter, frontmatter
from skillgate.core.model import Gap
from skillgate.core.text import unusual_characters


@dataclass(frozen=True, eq=False)
class Document:
    """A file's text, or a text found inside a file: an archive's member or a decoded blob."""

    path: str  # of the file in the tree
    text: str = ""
    languages: tuple[str, ...] = ()
    side: Literal["before", "after"] = "after"
    content: bytes = b""
    origin: str = ""  # how a text inside a file was reached, as "member run.py"
    origin_line: int = 0
    line_ends: LineEnds | None = None  # set if `text` has line feeds for lone carriage returns

    def line_in_diff(self, line: int) -> int:
        """Return the line of the diff on which a line of this text is found."""
        if self.origin_line:
            return self.origin_line
        return self.line_ends.git_line(line) if self.line_ends else line

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def unusual(self) -> str:
        return unusual_characters(self.text)

    @cached_property
    def frontmatter(self) -> Frontmatter:
        return frontmatter(self.text)

    @cached_property
    def unprinted(self) -> list[str]:
        """The lines, without what a script only prints."""
        return without_messages(self.text).split("\n")

    def gap(self, reason: str) -> Gap:
        return Gap(self.path, f"{self.origin}: {reason}" if self.origin else reason)

    def positions(
        self, matches: Iterable[re.Match[str]]
    ) -> Iterator[tuple[re.Match[str], int, int]]:
        """Give the line and column of each match. The matches must come in order."""
        line, line_start, offset = 1, 0, 0
        for match in matches:
            if breaks := self.text.count("\n", offset, match.start()):
                line += breaks
                line_start = self.text.rfind("\n", offset, match.start()) + 1
            offset = match.start()
            yield match, line, offset - line_start
