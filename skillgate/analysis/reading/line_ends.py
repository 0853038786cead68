"""Lone carriage returns, which end a line for most readers, but not for Git or a shell."""

from bisect import bisect_left
from collections.abc import Collection
from functools import cached_property

from skillgate.core.regex import regex
from skillgate.core.text import with_line_feeds

_LINE_END = regex(r"\r?\n|\r")
_COMMENT_MARK = regex(r"#|(?<!:)//|(?<!\S)(?:--|::|rem|')[ \t]")
_SPLIT_LOAD_SHELL = regex(r"!`[^`\r]{0,2000}+\r[^`]{0,2000}+`")
_RUN_BY_A_SHELL = frozenset({"shell", "makefile", "dockerfile", "services"})


class LineEnds:
    """One text, read both with and without a line break at each lone carriage return."""

    def __init__(self, stored: str) -> None:
        self.stored = stored
        self.text = with_line_feeds(stored)  # as long as `stored`, so offsets hold in both

    @property
    def has_lone_returns(self) -> bool:
        return self.text != self.stored

    @property
    def is_mixed(self) -> bool:
        """Whether some lines end in a lone carriage return, and others in a line feed."""
        return self.has_lone_returns and "\n" in self.stored.rstrip("\r\n")

    def may_hide_code(self, languages: Collection[str]) -> bool:
        """Whether two readers could disagree on what the file does.

        A file in which every line ends in a carriage return was merely saved that way. But Git
        shows it as one line, where all that follows a comment mark looks like a comment.
        """
        if not self.has_lone_returns:
            return False
        if self.is_mixed:
            return True
        if set(languages) == {"markdown"}:
            return bool(_SPLIT_LOAD_SHELL.search(self.stored))
        return bool(_COMMENT_MARK.search(self.stored))

    def may_run_differently(self, languages: Collection[str]) -> bool:
        """Whether a shell, which reads past a carriage return, could run what `text` does not."""
        if not self.may_hide_code(languages):
            return False
        if self.is_mixed or "markdown" in languages:
            return True
        # A shell skips the whole of a line that starts as a comment.
        return not _RUN_BY_A_SHELL.isdisjoint(languages) and not self.stored.startswith("#")

    def git_line(self, line: int) -> int:
        """Return the number that the diff gives to a line of `text`."""
        return line - bisect_left(self._ended_by_returns, line)

    def text_line(self, git_line: int) -> int:
        """Return the line of `text` on which a line of the diff starts."""
        lines = range(git_line + len(self._ended_by_returns) + 1)
        return bisect_left(lines, git_line, key=self.git_line)

    @cached_property
    def _ended_by_returns(self) -> list[int]:
        if not self.has_lone_returns:
            return []
        ends = enumerate(_LINE_END.finditer(self.stored), 1)
        return [number for number, end in ends if end[0] == "\r"]
