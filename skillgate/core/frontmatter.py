"""Frontmatter, read leniently: agents load it even where it is not valid YAML.

The guard relies on this for the names that a skill answers to, so it needs no parser.
"""

import re
from typing import NamedTuple

from skillgate.core.regex import regex

_BLOCK = regex(r"\s*+---(?!-)(?:(.*?)^---|(.*?)^\.\.\.)[ \t]*\r?$", re.DOTALL | re.MULTILINE)
_KEY = regex(r"""^["']?([\w-]+)["']?[ \t]*:""", re.MULTILINE)


class Entry(NamedTuple):
    key: str
    line: int
    written: str  # all that follows the colon, up to the next top-level key

    @property
    def text(self) -> str:
        """The value as plain words."""
        lines = (line.strip().lstrip("|>+-").strip() for line in self.written.split("\n"))
        return " ".join(filter(None, lines)).strip("\"'")


class Frontmatter(NamedTuple):
    text: str = ""
    first_line: int = 0
    last_line: int = 0  # that of the closing rule
    entries: tuple[Entry, ...] = ()  # Readers disagree on which of two equal keys wins.

    def of(self, key: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.key.replace("-", "_") == key]

    def line_of(self, key: str) -> int:
        return max((entry.line for entry in self.of(key)), default=1)

    @property
    def names(self) -> set[str]:
        return {name.text.partition(" #")[0].strip(" \"'")[:200] for name in self.of("name")} - {""}


def frontmatter(document: str) -> Frontmatter:
    """Empty if there is none, as where a document merely starts with a rule."""
    if not (block := _BLOCK.match(document)):
        return Frontmatter()
    text, first = block[1] or block[2] or "", 1 + block[0].partition("-")[0].count("\n")
    before, *parts = _KEY.split(text)
    entries, line = [], first + before.count("\n")
    for key, written in zip(parts[::2], parts[1::2], strict=True):
        entries.append(Entry(key, line, written))
        line += written.count("\n")
    return Frontmatter(text, first, line, tuple(entries)) if ":" in text else Frontmatter()
