"""The notation of the built-in patterns, which rules/prose/terms.toml describes."""

import re
from collections.abc import Mapping
from functools import cache

from skillgate.analysis.scan.cues import Cues, Part, of_alternatives, parse
from skillgate.core.regex import regex

_TERM = regex(r"<([A-Z_]+)>")
_SHORTHAND = {" _ ": " (?:[^ ;,]{1,30} ){0,4}?", " … ": r"\b[^;]{0,80}?(?<!\w)"}


class Notation:
    def __init__(self, *tables: Mapping[str, Mapping[str, str]]) -> None:
        """Each table has `terms`, which are patterns, and `words`, which are lists of phrases."""
        self._terms: dict[str, str] = {}
        for table in tables:
            self._terms |= table.get("terms", {})
            for name, listed in table.get("words", {}).items():
                phrases = "|".join(re.split(r",\s+", listed.strip()))
                self._terms[name] = rf"\b(?:{phrases})\b"
        self._parsed = cache(lambda name: self._parse(self._terms[name]))

    def expand(self, pattern: str) -> str:
        """Turn a pattern into a regular expression on one line, with its terms written out."""
        pattern = _one_line(pattern)
        return _TERM.sub(lambda term: f"(?:{self.expand(self._terms[term[1]])})", pattern)

    def cues(self, pattern: str) -> list[Cues]:
        """Return the cues of each of a pattern's alternatives."""
        return of_alternatives(self._parse(pattern))

    def _parse(self, pattern: str) -> Part:
        terms = {name: self._parsed(name) for name in _TERM.findall(pattern)}
        return parse(_one_line(pattern), terms) if terms else _parse_without_terms(pattern)


@cache  # Most files of rules use the same few terms.
def _parse_without_terms(pattern: str) -> Part:
    return parse(_one_line(pattern), {})


def _one_line(pattern: str) -> str:
    pattern = "".join(line.lstrip() for line in pattern.split("\n"))
    for short, long in _SHORTHAND.items():
        pattern = pattern.replace(short, long)
    return pattern
