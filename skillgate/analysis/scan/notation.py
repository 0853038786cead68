"""The notation of the built-in patterns, and the cues that spare trying most of them.

Compiling every pattern would take longer than the rest of a small check. So a pattern's cues, the
letters that a text must hold to match it, are read off its source.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, reduce
from operator import or_
from typing import Generic, TypeVar

from skillgate.core.regex import regex

Cue = frozenset[str]  # runs of letters, after a space if they start a word; a text must hold one

_T = TypeVar("_T")
_CUE_LENGTH = 8
_WORD = regex(r"[a-z]+")
_TERM = regex(r"<([A-Z_]+)>")
_ATOM = regex(
    r"(?:(?P<term><[A-Z_]+>)|(?P<letters>[a-z]+(?![?*{])|[a-z])|(?P<open>\((?:\?<?[:=!])?)"
    r"|\[(?:\\.|[^\]])+\]|\\x..|\\?.)(?P<repeat>[?*+]\??|\{[\d,]+\}\??)?"
)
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
        self._of_term = cache(lambda name, starts: self.cues(self._terms[name], starts))

    def expand(self, pattern: str) -> str:
        """Turn a pattern into a regular expression on one line, with its terms written out."""
        pattern = _one_line(pattern)
        return _TERM.sub(lambda term: f"(?:{self.expand(self._terms[term[1]])})", pattern)

    def cues(self, pattern: str, starts_word: bool = False) -> list[Cue]:
        return self._choice(_ATOM.finditer(_one_line(pattern)), starts_word)[0]

    def _choice(self, atoms: Iterator[re.Match[str]], starts_word: bool) -> tuple[list[Cue], bool]:
        """Collect the cues up to the end of a group, and say whether the group is optional."""
        branches: list[list[Cue]] = [[]]
        at_start, is_optional = starts_word, False
        for atom in atoms:
            is_optional = (atom["repeat"] or "").startswith(("?", "*", "{0"))
            found: list[Cue] = []
            if atom[0][0] == ")":
                break
            if atom[0] == "|":
                branches.append([])
            elif atom["letters"]:
                cue = f" {atom['letters']}" if at_start else atom["letters"]
                found = [frozenset({cue})]
            elif atom["term"]:
                found = self._of_term(atom["term"][1:-1], at_start)
            elif atom["open"]:
                found, is_optional = self._choice(atoms, at_start)
                is_optional |= atom["open"][-1] in "=!"
            branches[-1] += [] if is_optional else found
            at_start = starts_word if atom[0] == "|" else atom[0] in (" ", r"\b")
            is_optional = False
        if len(branches) == 1 or not all(branches):
            return branches[0] if len(branches) == 1 else [], is_optional
        rarest = (max(cues, key=lambda cue: min(map(len, cue))) for cues in branches)
        return [frozenset[str]().union(*rarest)], is_optional


class Sieve(Generic[_T]):
    """Finds the items whose every cue a text holds. Each cue is a bit, and each word a number."""

    def __init__(self, items: Sequence[tuple[_T, Sequence[Cue]]]) -> None:
        cues = dict.fromkeys(cue for _, own in items for cue in own)
        bits = {cue: 1 << index for index, cue in enumerate(cues)}
        self._items = [(item, sum({bits[cue] for cue in own})) for item, own in items]
        self._by_letters: dict[str, int] = defaultdict(int)
        for cue, bit in bits.items():
            for letters in cue:
                self._by_letters[letters[:_CUE_LENGTH]] |= bit
        self._of_word = cache(self._held_by)

    def passed_by(self, text: str) -> list[_T]:
        held = reduce(or_, map(self._of_word, _WORD.findall(text)), 0)
        return [item for item, needed in self._items if held & needed == needed]

    def _held_by(self, word: str) -> int:
        word = f" {word}"
        sizes = range(1, _CUE_LENGTH + 1)
        parts = {word[start : start + size] for start in range(len(word)) for size in sizes}
        return reduce(or_, map(self._by_letters.__getitem__, parts & self._by_letters.keys()), 0)


def _one_line(pattern: str) -> str:
    pattern = "".join(line.lstrip() for line in pattern.split("\n"))
    for short, long in _SHORTHAND.items():
        pattern = pattern.replace(short, long)
    return pattern
