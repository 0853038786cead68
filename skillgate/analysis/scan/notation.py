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
Cues = Sequence[Cue]  # a text must hold them all

_T = TypeVar("_T")
_CUE_LENGTH = 8
_WORD = regex(r"[a-z]+")
_TERM = regex(r"<([A-Z_]+)>")
_ATOM = regex(
    r"(?P<whole>(?P<term><[A-Z_]+>)|(?P<letters>[a-z]+(?![?*{])|[a-z])|(?P<open>\((?:\?<?[:=!])?)"
    r"|\[(?:\\.|[^\]])+\]|\\x..|\\?.)(?P<repeat>[?*+]\??|\{[\d,]+\}\??)?"
)
_Atom = tuple[str, str, str, str, str]  # the groups of _ATOM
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
        self._of_term = cache(self._cues_of_term)

    def expand(self, pattern: str) -> str:
        """Turn a pattern into a regular expression on one line, with its terms written out."""
        pattern = _one_line(pattern)
        return _TERM.sub(lambda term: f"(?:{self.expand(self._terms[term[1]])})", pattern)

    def cues(self, pattern: str) -> list[Cues]:
        """Return the cues of each of a pattern's alternatives."""
        return list(self._branches(_atoms(pattern), starts_word=False)[0])

    def _cues_of_term(self, name: str, starts_word: bool) -> list[Cue]:
        return _of_any(self._branches(_atoms(self._terms[name]), starts_word)[0])

    def _branches(self, atoms: Iterator[_Atom], starts_word: bool) -> tuple[list[list[Cue]], bool]:
        """Collect each branch's cues up to the end of a group, and say if the group is optional."""
        branches: list[list[Cue]] = [[]]
        at_start = starts_word
        for whole, term, letters, opening, repeat in atoms:
            is_optional = repeat.startswith(("?", "*", "{0"))
            if whole == ")":
                return branches, is_optional
            if whole == "|":
                branches.append([])
            elif letters and not is_optional:
                branches[-1].append(frozenset({f" {letters}" if at_start else letters}))
            elif term and not is_optional:
                branches[-1] += self._of_term(term[1:-1], at_start)
            elif opening:
                inner, is_optional = self._branches(atoms, at_start)
                if not (is_optional or opening[-1] in "=!"):
                    branches[-1] += _of_any(inner)
            at_start = starts_word if whole == "|" else whole in (" ", r"\b") and not repeat
        return branches, False


def _atoms(pattern: str) -> Iterator[_Atom]:
    return iter(_ATOM.findall(_one_line(pattern)))


def _of_any(branches: list[list[Cue]]) -> list[Cue]:
    """Return cues that a text must hold, whichever of some branches it matches."""
    if len(branches) == 1:
        return branches[0]
    return [frozenset[str]().union(*map(_rarest, branches))] if all(branches) else []


def _rarest(cues: Cues) -> Cue:
    return cues[0] if len(cues) == 1 else max(cues, key=_shortest_run)


@cache
def _shortest_run(cue: Cue) -> int:
    return min(map(len, cue))


class Sieve(Generic[_T]):
    """Finds the items for which a text holds every cue of some alternative.

    Each cue is a bit, so each word and each text is a number. An alternative is looked at only if
    the text holds its rarest cue.
    """

    def __init__(self, items: Sequence[tuple[_T, Sequence[Cues]]]) -> None:
        self._items = [item for item, _ in items]
        bits: dict[Cue, int] = defaultdict(lambda: 1 << len(bits))
        self._always: set[int] = set()
        # The index of an item and the bits that it needs, by the bit of the rarest among them.
        self._by_rarest: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for index, (_, alternatives) in enumerate(items):
            if not (alternatives and all(alternatives)):
                self._always.add(index)
                continue
            for cues in alternatives:
                needed = sum({bits[cue] for cue in cues})
                self._by_rarest[bits[_rarest(cues)]].append((index, needed))
        self._rarest = sum(self._by_rarest)
        self._by_letters: dict[str, int] = defaultdict(int)
        for cue, bit in bits.items():
            for letters in cue:
                self._by_letters[letters[:_CUE_LENGTH]] |= bit
        self._beginnings = {
            letters[:size] for letters in self._by_letters for size in range(1, len(letters) + 1)
        }
        self._of_word = cache(self._held_by)

    def passed_by(self, text: str) -> list[_T]:
        held = reduce(or_, map(self._of_word, _WORD.findall(text)), 0)
        passed, unvisited = set(self._always), held & self._rarest
        while unvisited:
            bit = 1 << (unvisited.bit_length() - 1)
            unvisited -= bit
            passed.update(i for i, needed in self._by_rarest[bit] if held & needed == needed)
        return [self._items[index] for index in sorted(passed)]

    def _held_by(self, word: str) -> int:
        word, held = f" {word}", 0
        for start in range(len(word)):
            end = start + 1
            while end <= len(word) and (part := word[start:end]) in self._beginnings:
                held |= self._by_letters.get(part, 0)
                end += 1
        return held


def _one_line(pattern: str) -> str:
    pattern = "".join(line.lstrip() for line in pattern.split("\n"))
    for short, long in _SHORTHAND.items():
        pattern = pattern.replace(short, long)
    return pattern
