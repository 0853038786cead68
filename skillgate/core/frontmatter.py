"""Frontmatter, read leniently: agents load it even where it is not valid YAML.

The guard relies on this for the names that a skill answers to, so it needs no parser.
"""

import re
from typing import NamedTuple

from skillgate.core.regex import regex
from skillgate.core.text import with_line_feeds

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
    """Return a document's frontmatter. It is empty if the document merely starts with a rule.

    A lone carriage return ends a line, as in YAML. Lines are numbered as Git numbers them.
    """
    broken = with_line_feeds(document)
    # Some agents read past a closing rule that follows a carriage return, so theirs comes first.
    if not (block := _BLOCK.match(document) or _BLOCK.match(broken)):
        return Frontmatter()
    start, end = block.span(1 if block[1] is not None else 2)
    if ":" not in (text := broken[start:end]):
        return Frontmatter()
    keys = list(_KEY.finditer(text))
    offsets = [*(key.start() for key in keys), len(text)]
    stored, first = document[start:end], 1 + document.count("\n", 0, start)
    entries, line = [], first + stored.count("\n", 0, offsets[0])
    for key, following in zip(keys, offsets[1:], strict=True):
        entries.append(Entry(key[1], line, text[key.end() : following]))
        line += stored.count("\n", key.start(), following)
    return Frontmatter(text, first, line, tuple(entries))
