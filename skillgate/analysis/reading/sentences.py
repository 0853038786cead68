"""A document as sentences and lines of code, so that reflowing or moving text changes nothing.

This reads the raw lines. An agent reads them too, including all that a Markdown renderer drops.
"""

import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from skillgate.analysis.reading.document import Document
from skillgate.analysis.reading.fences import Fence, split_fences
from skillgate.analysis.reading.inert import without_denials
from skillgate.analysis.reading.languages import of_fence
from skillgate.analysis.reading.stance import forbids_what_follows
from skillgate.core.regex import regex

# Patterns run on pieces of bounded length, which keeps the time linear whatever they are.
_LONGEST = 1000
_OVERLAP = 300
_NO_ITEM = -1

_HEADING = regex(r" {0,3}#{1,6}\s")
_ITEM = regex(r"[ \t>]*+(?:[-*+•]|\d{1,3}[.)])\s+(?:\[[ xX]\]\s+)?")
_STARTS_BLOCK = regex(r"\s*+(?:\||<|---|[\w-]{1,40}:\s|\*\*)")
_SENTENCE_END = regex(
    r"[.!?\u3002\uff01\uff1f](?:(?<![.!?])|(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!(?<!\S)\d\.)"
    r"[\"')\]*_]{0,3}\s+)"
)
_EMPHASIS = regex(r"[*_](?:(?<![\w/.*][*_])_?(?=\w)|(?<=[\w.][*_])_?(?![\w/.]))")
_NOT_ASCII = regex(r"[^\x00-\x7f]")
_PLAIN = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u3002", "''\"\"-.")
_CLAUSE_END = regex(r"[;|](?:\s|$)|\n\s*[-*|\d]|\s[-\u2013\u2014]+\s|\u2014")
_CONTEXT = 160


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


def normalise(text: str, *, is_prose: bool = True) -> str:
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda match: _plain(match[0]), text)
    if is_prose:
        text = _EMPHASIS.sub("", text.replace("**", "").replace("`", ""))
    return " ".join(text.lower().split())


@lru_cache(maxsize=10_000)
def _plain(character: str) -> str:
    """Strip a character of accents and styling. One that is not displayed becomes nothing."""
    parts = unicodedata.normalize("NFKD", character).translate(_PLAIN)
    plain = "".join(part for part in parts if unicodedata.category(part) not in ("Cf", "Mn"))
    return plain if plain.isascii() and len(plain) <= 3 else character


def sentences(text: str) -> Iterator[tuple[int, str]]:
    """Give the sentences of a paragraph, each with its offset."""
    start = 0
    for end in (*(match.end() for match in _SENTENCE_END.finditer(text)), len(text)):
        if sentence := text[start:end].strip():
            yield start, sentence
        start = end


def clause_before(text: str, position: int) -> str:
    """Return the clause that leads up to a position, in lower case and with its code spans."""
    clause = _CLAUSE_END.split(
        _SENTENCE_END.split(text[max(0, position - _CONTEXT) : position])[-1]
    )
    return _with_code(clause[-1])


def clause_after(text: str, position: int) -> str:
    """Return the rest of the sentence after a position, where some languages put a ban."""
    return _with_code(_SENTENCE_END.split(text[position : position + _CONTEXT])[0])


def _with_code(clause: str) -> str:
    return normalise(clause.replace("*", ""), is_prose=False)


def is_ban(paragraph: str) -> bool:
    """Whether a paragraph ends by forbidding the list or fence after it, as "Never:" does."""
    last = _SENTENCE_END.split(paragraph.strip()[-_CONTEXT:])[-1]
    is_lead_in = (
        last.rstrip("*_ ").endswith((":", "\uff1a")) or last.startswith("#") or len(last) < 20
    )
    return is_lead_in and forbids_what_follows(normalise(last))


def passages(document: Document) -> Iterator[Passage]:
    languages, lines = document.languages, document.lines
    if languages in (("markdown",), ("config",)):
        lines = without_denials(document.text, is_config="config" in languages).split("\n")
    if "markdown" in languages:
        return _Reader(document).read(lines, 1)
    return _code(document, lines, 1, forbidden=False)


def _pieces(text: str) -> list[str]:
    if len(text) <= _LONGEST:
        return [text]
    starts = range(0, len(text) - _OVERLAP, _LONGEST - _OVERLAP)
    return [text[start : start + _LONGEST] for start in starts]


def _code(document: Document, lines: list[str], first: int, forbidden: bool) -> Iterator[Passage]:
    held: list[str] = []
    for number, line in enumerate([*lines, ""], first):
        raw = line.rstrip()
        if raw.endswith(("\\", "|", "&&")):
            raw = raw.removesuffix("\\")
            if not line.lstrip().startswith(("|", "#")):
                held.append(raw)
                continue
        start = number
        if held:
            raw, start, held = "".join(held) + raw, number - len(held), []
        if text := normalise(raw, is_prose=False):
            for piece in _pieces(text):
                yield Passage(piece, raw, start, False, forbidden, "", document)


class _Reader:
    """Gathers the lines of Markdown into paragraphs, and tracks what introduces them."""

    def __init__(self, document: Document, *, is_nested: bool = False) -> None:
        self._document = document
        self._is_nested = is_nested
        self._paragraph: list[tuple[int, str]] = []
        self._indent = _NO_ITEM
        self._heading = ""
        # The last paragraph that no ban covers. Only what stands under it asks if it is a ban.
        self._lead_in, self._lead_in_indent = "", _NO_ITEM
        self._is_after_lead_in = False

    def read(self, lines: list[str], first: int) -> Iterator[Passage]:
        for part in split_fences(lines, first):
            if isinstance(part, Fence):
                yield from self._flush()
                yield from self._fence(part)
                self._lead_in, self._is_after_lead_in = "", False
                continue
            number, line = part
            item, is_heading = _ITEM.match(line), _HEADING.match(line)
            bare = line[item.end() :] if item else line.lstrip(" \t>")
            if item or is_heading or not bare.strip() or _STARTS_BLOCK.match(bare):
                yield from self._flush()
                self._indent = len(line) - len(line.lstrip(" \t>")) if item else _NO_ITEM
            if bare.strip():
                self._paragraph.append((number, bare.strip().removesuffix("\\")))
            if is_heading:
                self._heading = normalise(line[:_LONGEST]).strip("# ")
                yield from self._flush()
        yield from self._flush()

    def _fence(self, fence: Fence) -> Iterator[Passage]:
        if of_fence(fence.tag) == "markdown" and not self._is_nested:
            return _Reader(self._document, is_nested=True).read(fence.lines, fence.first_line)
        forbidden = self._is_after_lead_in and is_ban(self._lead_in)
        return _code(self._document, fence.lines, fence.first_line, forbidden)

    def _flush(self) -> Iterator[Passage]:
        if not self._paragraph:
            return
        (numbers, lines), self._paragraph = zip(*self._paragraph, strict=True), []
        paragraph, starts = " ".join(lines), [0, *accumulate(len(line) + 1 for line in lines)]
        is_under_lead_in = bool(self._lead_in) and self._indent > self._lead_in_indent
        listed = is_under_lead_in and is_ban(self._lead_in)
        for start, raw in sentences(paragraph):
            line, forbidden = numbers[bisect_right(starts, start) - 1], listed and not start
            for text in _pieces(normalise(raw)):
                yield Passage(text, raw, line, True, forbidden, self._heading, self._document)
        self._is_after_lead_in = not listed
        if not listed:
            self._lead_in, self._lead_in_indent = paragraph, self._indent
