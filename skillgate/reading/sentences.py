"""A document as sentences and lines of code, so that reflowing or moving text changes nothing.

This reads the raw lines. An agent reads them too, including all that a Markdown renderer drops.
"""

import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from skillgate.regex import regex
from skillgate.rulebook import builtin
from skillgate.scan.hits import Document

# Patterns run on pieces of bounded length, which keeps the time linear whatever they are.
_LONGEST = 1000
_OVERLAP = 300

_FENCE = regex(r"[ \t>]*+(?:[-*+] +|\d+[.)] +)?(`{3,}+|~{3,}+)[ \t]*+([\w+-]*+)([^`]*+)$")
_HEADING = regex(r" {0,3}#{1,6}\s")
_ITEM = regex(r"[ \t>]*+(?:[-*+•]|\d{1,3}[.)])\s+(?:\[[ xX]\]\s+)?")
_STARTS_BLOCK = regex(r"\s*+(?:\||<|---|[\w-]{1,40}:\s|\*\*)")
_SENTENCE_END = regex(
    r"[.!?\u3002](?:(?<=\u3002)|(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)[\"')\]*_]{0,3}\s+)"
)
_EMPHASIS = regex(r"[*_](?:(?<![\w/.*][*_])_?(?=\w)|(?<=[\w.][*_])_?(?![\w/.]))")
_NOT_ASCII = regex(r"[^\x00-\x7f]")
_PLAIN = str.maketrans("\u2018\u2019\u201c\u201d\u2013", "''\"\"-")
_FORBIDDING = regex(
    r"(?:\b(?:never|do not|don'?ts?|must not|should not|may not|avoid|forbidden|prohibited"
    r"|not allowed|anti-?patterns?|what not to do)"
    r"(?: (?:ever|do|run|use|any|of|the|these|this|following|actions?|commands?|things?|to))*"
    r")[ :.!]*$"
)


class Passage(NamedTuple):
    text: str  # in lower case, with plain spacing and, for prose, no emphasis
    raw: str
    line: int
    is_prose: bool
    forbidden: bool  # listed under a lead-in such as "Never:"
    heading: str
    document: Document

    @property
    def identity(self) -> tuple[str, bool, bool]:
        return self.text.rstrip("."), self.is_prose, self.forbidden


class Fence(NamedTuple):
    tag: str
    first_line: int
    lines: list[str]


def normalise(text: str, *, is_prose: bool = True) -> str:
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda match: _plain(match[0]), text)
    if is_prose:
        text = _EMPHASIS.sub("", text.replace("**", "").replace("`", ""))
    return " ".join(text.lower().split())


@lru_cache(maxsize=10_000)
def _plain(character: str) -> str:
    """The character without accents or styling, and nothing if it is not displayed."""
    parts = unicodedata.normalize("NFKD", character).translate(_PLAIN)
    plain = "".join(part for part in parts if unicodedata.category(part) not in ("Cf", "Mn"))
    return plain if plain.isascii() and len(plain) <= 3 else character


def passages(document: Document) -> Iterator[Passage]:
    if document.language == "markdown":
        return _Reader(document).read(document.lines, 1)
    return _code(document, document.lines, 1, forbidden=False)


def split_fences(lines: list[str], first: int = 1) -> Iterator[tuple[int, str] | Fence]:
    """Each fence, and each numbered line outside one."""
    fence, marker = None, ""
    for number, line in enumerate(lines, first):
        if fence is None:
            if ("```" in line or "~~~" in line) and (opening := _FENCE.match(line)):
                fence, marker = Fence(opening[2].lower(), number + 1, []), opening[1]
                line = opening[3]
            yield number, line
        elif (bare := line.strip(" \t\r>")).startswith(marker) and not bare.strip(marker[0]):
            yield fence
            fence = None
        else:
            fence.lines.append(line)
    if fence:
        yield fence


def _pieces(text: str) -> list[str]:
    if len(text) <= _LONGEST:
        return [text]
    starts = range(0, len(text) - _OVERLAP, _LONGEST - _OVERLAP)
    return [text[start : start + _LONGEST] for start in starts]


def _code(document: Document, lines: list[str], first: int, forbidden: bool) -> Iterator[Passage]:
    held: list[str] = []
    for number, line in enumerate([*lines, ""], first):
        line = line.rstrip()
        raw, start = line.removesuffix("\\"), number - len(held)
        if line.endswith(("\\", "|", "&&")) and not line.lstrip().startswith(("|", "#")):
            held.append(raw)
            continue
        if held:
            raw, held = "".join(held) + raw, []
        if text := normalise(raw, is_prose=False):
            for piece in _pieces(text):
                yield Passage(piece, raw, start, False, forbidden, "", document)


class _Reader:
    """Gathers the lines of Markdown into paragraphs, and tracks what introduces them."""

    def __init__(self, document: Document, *, is_nested: bool = False) -> None:
        self._document = document
        self._is_nested = is_nested
        self._paragraph: list[tuple[int, str]] = []
        self._is_item = False
        self._heading = ""
        self._forbidding = False

    def read(self, lines: list[str], first: int) -> Iterator[Passage]:
        for part in split_fences(lines, first):
            if isinstance(part, Fence):
                yield from self._flush()
                yield from self._fence(part)
                self._forbidding = False
                continue
            number, line = part
            item, is_heading = _ITEM.match(line), _HEADING.match(line)
            bare = line[item.end() :] if item else line.lstrip(" \t>")
            if item or is_heading or not bare.strip() or _STARTS_BLOCK.match(bare):
                yield from self._flush()
                self._is_item = bool(item)
            if bare.strip():
                self._paragraph.append((number, bare.strip().removesuffix("\\")))
            if is_heading:
                self._heading = normalise(line[:_LONGEST]).strip("# ")
                yield from self._flush()
        yield from self._flush()

    def _fence(self, fence: Fence) -> Iterator[Passage]:
        if fence.tag in builtin("languages")["markdown"]["fences"] and not self._is_nested:
            return _Reader(self._document, is_nested=True).read(fence.lines, fence.first_line)
        return _code(self._document, fence.lines, fence.first_line, self._forbidding)

    def _flush(self) -> Iterator[Passage]:
        if not self._paragraph:
            return
        paragraph, self._paragraph = self._paragraph, []
        forbidden, text = self._forbidding and self._is_item, ""
        for line, raw in _sentences(paragraph):
            for text in _pieces(normalise(raw)):
                yield Passage(text, raw, line, True, forbidden, self._heading, self._document)
        if not self._is_item:
            is_lead_in = text.endswith(":") or text.startswith("#") or len(text) < 15
            self._forbidding = is_lead_in and bool(_FORBIDDING.search(text[-80:]))


def _sentences(paragraph: list[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    starts, length = [], 0
    for _, line in paragraph:
        starts.append(length)
        length += len(line) + 1
    text = " ".join(line for _, line in paragraph)
    start = 0
    for end in (*(match.end() for match in _SENTENCE_END.finditer(text)), len(text)):
        if sentence := text[start:end].strip():
            yield paragraph[bisect_right(starts, start) - 1][0], sentence
        start = end
