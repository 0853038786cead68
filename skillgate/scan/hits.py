"""A text under analysis, what is observed in it, and which observations a change introduces."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeVar

from skillgate.model import Gap, Location, Severity
from skillgate.regex import regex
from skillgate.rulebook import builtin
from skillgate.scan.secrets.redaction import redact

_SNIPPET = 200
_REDACTED_AROUND = 4200  # more than the longest secret, so that none is cut before it is masked
_INTERPRETER = regex(r"[\w.-]+")
_PLAIN_ASCII = b"\t\n\r" + bytes(range(0x20, 0x7F))

_T = TypeVar("_T")


def language_of(path: str, text: str) -> str:
    """A language of rules/languages.toml, by shebang or else by name, or "" if it is unknown."""
    languages = builtin("languages")
    name = path.rpartition("/")[2].lower()
    by_name = next((k for k, v in languages.items() if name.endswith(tuple(v["suffixes"]))), "")
    if text.startswith("#!") and by_name not in ("markdown", "typescript"):
        for word in _INTERPRETER.findall(text[:200].partition("\n")[0]):
            for language, known in languages.items():
                if word.rstrip("0123456789.") in known.get("interpreters", ()):
                    return language
    return by_name


@dataclass(frozen=True, eq=False)
class Document:
    """A file's text, or a text found inside a file: an archive's member or a decoded blob."""

    path: str  # of the file in the tree
    text: str
    language: str
    side: Literal["before", "after"] = "after"
    content: bytes = b""
    origin: str = ""  # how a text inside a file was reached, as "member run.py"
    origin_line: int = 0

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def unusual(self) -> str:
        """The text without its plain ASCII, in which a rare character is quickly ruled out."""
        encoded = self.text.encode("utf-8", "surrogatepass")
        return encoded.translate(None, _PLAIN_ASCII).decode("utf-8", "surrogatepass")

    @cached_property
    def frontmatter(self) -> range:
        """The numbers of the lines between the two rules of dashes. Its stop is 0 without any."""
        filled = ((n, line.strip()) for n, line in enumerate(self.lines, 1) if line.strip())
        opening, first = next(filled, (0, ""))
        closing = next((n for n, line in filled if line == "---"), 0) if first == "---" else 0
        return range(opening + 1, closing)

    def locate(self, line: int, column: int = 0) -> Location:
        text = self.lines[min(line, len(self.lines)) - 1]
        return Location(self.path, self.origin_line or line, _snippet(text, column), self.side)

    def gap(self, reason: str) -> Gap:
        return Gap(self.path, f"{self.origin}: {reason}" if self.origin else reason)

    def positions(self, matches: Iterable[re.Match[str]]) -> Iterator["Position"]:
        """Matches in the text, which come in order, each with its line and column."""
        line, line_start, offset = 1, 0, 0
        for match in matches:
            if breaks := self.text.count("\n", offset, match.start()):
                line += breaks
                line_start = self.text.rfind("\n", offset, match.start()) + 1
            offset = match.start()
            yield Position(match, line, offset - line_start)


class Position(NamedTuple):
    match: re.Match[str]
    line: int
    column: int


def _snippet(line: str, column: int) -> str:
    start = max(0, column - _SNIPPET // 4) if len(line) > _SNIPPET else 0
    return ("…" if start else "") + shorten(line[start:], _SNIPPET)


def shorten(text: str, length: int = 100) -> str:
    """The text on one line, redacted and then cut."""
    text = " ".join(redact(text.lstrip()[: length + _REDACTED_AROUND]).split())
    return text if len(text) <= length else text[: length - 1] + "…"


@dataclass(frozen=True)
class Hit:
    """One observation. It is the same one, wherever it moves, while its rule and key stay."""

    rule: str
    message: str
    document: Document
    line: int
    key: str
    column: int = 0
    severity: Severity | None = None  # where it differs from the rule's


def unmatched(new: Sequence[_T], old: Iterable[_T], key: Callable[[_T], Hashable]) -> list[_T]:
    """What is left of `new` once each item of `old` has cancelled one with the same key."""
    if not new or not (known := Counter(map(key, old))):
        return list(new)
    left = []
    for item in new:
        if known[identity := key(item)]:
            known[identity] -= 1
        else:
            left.append(item)
    return left


def introduced(old: Sequence[Hit], new: Sequence[Hit]) -> list[Hit]:
    """The new hits that no old one accounts for. Among equals, those on untouched lines are old."""

    def on_its_line(hit: Hit) -> Hashable:
        lines = hit.document.lines
        text = lines[min(hit.line, len(lines)) - 1][:_SNIPPET].strip()
        return hit.rule, hit.key, hit.severity, hit.document.path, text

    old, new = unmatched(old, new, on_its_line), unmatched(new, old, on_its_line)
    return unmatched(new, old, lambda hit: (hit.rule, hit.key, hit.severity))
