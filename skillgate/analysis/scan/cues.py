"""The words that a text must hold to match a pattern, which spare trying most patterns.

Compiling every pattern would take longer than the rest of a small check. So a pattern's cues are
read off its source. A cue may pass a text that does not match, and never stops one that does.

Characters, escapes, classes, repeats, groups and look-arounds are understood. Flags, comments and
conditions are refused, since they could change what the letters mean.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, reduce
from operator import or_
from typing import Generic, TypeVar

from skillgate.core.regex import regex

# Runs of letters, of which a text must hold one. A space marks the start or the end of a word.
Cue = frozenset[str]
Cues = Sequence[Cue]  # A text must hold them all.

_T = TypeVar("_T")
_GLANCE = 3
_ONLY_LETTERS = re.sub(rb"[^a-z]", b" ", bytes(range(256)))
_ATOM = regex(
    r"(?:(?P<letters>[a-z](?:[a-z ]*[a-z](?![?*{]))?)|<(?P<term>[A-Z_]+)>"
    r"|(?P<sign>\((?:\?(?:P<\w+>|<?[=!]|.))?|\[\^?\]?(?:\\.|[^\]])*\]"
    r"|\\(?:x..|u.{4}|U.{8}|\d+)|\\?.))"
    r"(?P<repeat>(?:[?*+]|\{[\d,]+\})[?+]?)?"
)
_Atom = tuple[str, str, str, str]  # the groups of _ATOM
_GROUPS = ("(", "(?:", "(?>", "(?=", "(?!", "(?<=", "(?<!")
# A sign that matches no letter, or that tests for the edge of a word or of the text.
_NO_LETTER = regex(r"[^.\\]|\\[bdsr\W]|\\x[23].|\[(?!\^)(?:\\[ds\W]|[^a-z\\-])*-?\]")

# What stands at one end of a part of a pattern. Of several choices, the highest counts.
_GAP = 0  # surely no letter
_GAP_OR_NOTHING = 1  # the same, unless the part is empty
_ANYTHING = 2


class Part:
    """A part of a pattern: some words, a choice of sequences, or some other sign."""

    __slots__ = ("branches", "first", "known", "last", "letters")

    def __init__(
        self, first: int, last: int, letters: str = "", branches: Sequence[list["Part"]] = ()
    ) -> None:
        self.first, self.last, self.letters, self.branches = first, last, letters, branches
        self.known: dict[tuple[bool, bool], list[Cue]] = {}  # A term is used many times.


def parse(pattern: str, terms: Mapping[str, Part]) -> Part:
    """Take a pattern apart. `terms` has the part that each `<NAME>` in it stands for."""
    return _choice(iter(_ATOM.findall(pattern)), terms)[0]


def _choice(atoms: Iterator[_Atom], terms: Mapping[str, Part]) -> tuple[Part, str]:
    """Read up to the end of a group. Also return the `?` or the like that follows it."""
    branches: list[list[Part]] = [[]]
    closing = ""
    for letters, name, sign, repeat in atoms:
        if letters:
            part = _words(letters)
        elif name:
            part = terms[name]
        elif sign == "|":
            branches.append([])
            continue
        elif sign == ")":
            closing = repeat
            break
        elif sign[0] == "(":
            if sign not in _GROUPS and not sign.startswith("(?P<"):
                raise ValueError(f"A built-in pattern cannot have {sign}")
            part, repeat = _choice(atoms, terms)
            if sign[-1] in "=!":  # It only looks around.
                continue
        else:
            part = _sign(sign)
        branches[-1].append(_repeated(part, repeat) if repeat else part)
    first = last = _GAP
    for branch in branches:
        if first != _ANYTHING:
            first = max(first, _edge(part.first for part in branch))
        if last != _ANYTHING:
            last = max(last, _edge(part.last for part in reversed(branch)))
    return Part(first, last, branches=branches), closing


@cache
def _words(letters: str) -> Part:
    return Part(_ANYTHING, _ANYTHING, letters)


@cache
def _sign(sign: str) -> Part:
    edge = _GAP if _NO_LETTER.fullmatch(sign) else _ANYTHING
    return Part(edge, edge)


@cache
def _repeated(part: Part, repeat: str) -> Part:
    if repeat.startswith(("?", "*", "{0", "{,")):  # A text need hold nothing of it.
        return Part(max(part.first, _GAP_OR_NOTHING), max(part.last, _GAP_OR_NOTHING))
    # Its first turn is needed, and anything may follow that.
    return Part(part.first, part.last, branches=[[part, Part(_ANYTHING, _ANYTHING)]])


def _edge(edges: Iterable[int]) -> int:
    for edge in edges:
        if edge != _GAP_OR_NOTHING:
            return edge
    return _GAP_OR_NOTHING


def of_alternatives(pattern: Part) -> list[Cues]:
    """Return the cues of each of a whole pattern's alternatives."""
    return [_of_sequence(branch, False, False) for branch in pattern.branches]


def _of_sequence(parts: list[Part], after_gap: bool, before_gap: bool) -> list[Cue]:
    gaps_ahead = []
    for part in reversed(parts):
        gaps_ahead.append(before_gap)
        before_gap = part.first == _GAP or (before_gap and part.first == _GAP_OR_NOTHING)
    cues: list[Cue] = []
    for part in parts:
        before_gap = gaps_ahead.pop()
        if part.letters:
            start, end = " " if after_gap else "", " " if before_gap else ""
            cues += _of_words(start + part.letters + end)
        elif part.branches:
            cues += _of_choice(part, after_gap, before_gap)
        after_gap = part.last == _GAP or (after_gap and part.last == _GAP_OR_NOTHING)
    return cues


@cache
def _of_words(words: str) -> list[Cue]:
    runs = words.replace(" ", " \n ").split("\n")
    return [frozenset({run}) for run in runs if run.strip()]


def _of_choice(part: Part, after_gap: bool, before_gap: bool) -> list[Cue]:
    """Return cues that a text must hold, whichever of a part's branches it matches."""
    if (after_gap, before_gap) not in part.known:
        branches = [_of_sequence(branch, after_gap, before_gap) for branch in part.branches]
        if len(branches) == 1:
            cues = branches[0]
        else:
            cues = [frozenset[str]().union(*map(_rarest, branches))] if all(branches) else []
        part.known[after_gap, before_gap] = cues
    return part.known[after_gap, before_gap]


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
        self._always_passed = [self._items[index] for index in sorted(self._always)]
        self._rarest = sum(self._by_rarest)
        self._by_letters: dict[str, int] = defaultdict(int)
        for cue, bit in bits.items():
            for letters in cue:
                self._by_letters[letters] |= bit
        # A look at three letters rules out most places in a word, and tells which lengths to try.
        self._short = [letters for letters in self._by_letters if len(letters) < _GLANCE]
        self._lengths: dict[str, set[int]] = defaultdict(set)
        for letters in self._by_letters:
            self._lengths[letters[:_GLANCE]].add(len(letters))
        self._of_word = cache(self._held_by)

    def passed_by(self, text: str) -> Sequence[_T]:
        # Cutting bytes is several times quicker than a regular expression.
        words = text.encode("ascii", "replace").translate(_ONLY_LETTERS).split()
        held = reduce(or_, map(self._of_word, words), 0)
        if not (unvisited := held & self._rarest):
            return self._always_passed
        passed = set(self._always)
        while unvisited:
            bit = 1 << (unvisited.bit_length() - 1)
            unvisited -= bit
            passed.update(i for i, needed in self._by_rarest[bit] if held & needed == needed)
        return [self._items[index] for index in sorted(passed)]

    def _held_by(self, letters: bytes) -> int:
        word, held = f" {letters.decode()} ", 0
        for short in filter(word.__contains__, self._short):
            held |= self._by_letters[short]
        for start in range(len(word) - _GLANCE + 1):
            for length in self._lengths.get(word[start : start + _GLANCE], ()):
                held |= self._by_letters.get(word[start : start + length], 0)
        return held
