"""Makes a file's diff ready to read: groups its lines into runs, and finds the changed words."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import Match, SequenceMatcher
from itertools import accumulate, groupby
from operator import attrgetter
from typing import NamedTuple

from skillgate.core import limits
from skillgate.core.model import DiffLine, FileDiff, Hunk
from skillgate.core.text import shared_start

NO_LINE_FEED = "No newline at end of file"

Marks = list[tuple[int, int]]  # where each changed stretch of a line starts and ends
Run = tuple[list[DiffLine], list[DiffLine]]  # the old lines, and the new
_Word = tuple[int, re.Match[str]]  # with the index of its line

# A single space is not a word, so rewrapping a paragraph marks nothing.
_WORD = re.compile(r"\w+| {2,}| $|[^ ]")
_MOST_CHARACTERS = 12_000
_SHARED_WORDS_NEEDED = 0.4
_CHARACTERS_A_WORD = 5
_SHARED_MARGIN = 100  # of the text that two lines start and end with, so that words stay whole


class Edited(NamedTuple):
    """Where one line differs from the other side. All the rest of it is on both."""

    marks: Marks
    differences: Marks  # the marked words, and each point where words or spacing came or went


class Allowance:
    """The work that one report may spend on highlighting, and its room for unchanged lines.

    It is counted by size, so that a change gets the same marks however busy the machine is.
    """

    def __init__(self) -> None:
        self._steps = limits.WORD_MARK_STEPS
        self._coloured = limits.COLOURED_CHARACTERS
        self._room = limits.UNCHANGED_CHARACTERS
        self.lexing_seconds = 0.0
        self.has_left_out_marks = False

    def take_steps(self, steps: int) -> None:
        """Pay for some work on word marks. Raises _TooCostlyError if there is too little left."""
        if steps > self._steps:
            raise _TooCostlyError
        self._steps -= steps

    def take_colour(self, characters: int) -> bool:
        """Pay for colouring this many characters. Return False if there is too little left."""
        if characters > self._coloured:
            return False
        self._coloured -= characters
        return True

    def take_room(self, characters: int) -> bool:
        """Take room for this many unchanged characters. Return False if there is too little."""
        if characters > self._room:
            return False
        self._room -= characters
        return True


class _TooCostlyError(Exception):
    pass


class _Matcher(SequenceMatcher[str]):
    """A matcher that pays for each search, since their number can grow with the cube of a text."""

    def __init__(self, old: list[str], new: list[str], allowance: Allowance) -> None:
        super().__init__(None, old, new)
        places = Counter(new)
        self._costs = [0, *accumulate(1 + places[word] for word in old)]
        self._allowance = allowance

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> Match:
        self._allowance.take_steps(self._costs[-1 if ahi is None else ahi] - self._costs[alo])
        return super().find_longest_match(alo, ahi, blo, bhi)


def readable(diff: FileDiff) -> FileDiff:
    """Return the diff with one note in place of a carriage return on every line.

    If only some lines end in a carriage return, the diff is returned as it is.
    """
    ended = [line.text for hunk in diff.hunks for line in hunk.lines if line.ends_line]
    if not ended or not all(text.endswith("\r") for text in ended):
        return diff
    hunks = tuple(
        Hunk(tuple(x._replace(text=x.text[:-1]) if x.ends_line else x for x in hunk.lines))
        for hunk in diff.hunks
    )

    def whole() -> list[str]:
        return [text.removesuffix("\r") for text in diff.whole()]

    notes = (*diff.notes, "Every line shown ends in CR LF.")
    return replace(diff, hunks=hunks, notes=notes, whole=whole)


def header(hunk: Hunk) -> str:
    """Return the row that starts a hunk in a patch."""
    every = list(hunk.lines)
    old = list(filter(None, map(attrgetter("old_number"), every)))
    new = list(filter(None, map(attrgetter("new_number"), every)))
    return f"@@ -{old[0] if old else 0},{len(old)} +{new[0] if new else 0},{len(new)} @@"


def unified(diff: FileDiff) -> Iterator[str]:
    """Yield the rows of the diff as a patch would have them."""
    for hunk in diff.hunks:
        every = list(hunk.lines)  # Those of a new file are made anew at each use.
        yield header(Hunk(every))
        for sign, _, _, text, ends_line in every:
            yield sign + text
            if not ends_line:
                yield f"\\ {NO_LINE_FEED}"


def runs(hunk: Hunk) -> Iterator[Run]:
    """Yield the old and new lines of each run. An unchanged run is on both sides."""
    for _, group in groupby(hunk.lines, key=lambda line: line.sign == " "):
        run = list(group)
        yield [x for x in run if x.sign != "+"], [x for x in run if x.sign != "-"]


def changed_words(hunk: Hunk, allowance: Allowance) -> dict[DiffLine, Marks]:
    """Find the words that differ in each line that was edited, and not replaced outright."""
    return {line: found.marks for line, found in compare(hunk, allowance).items() if found.marks}


def compare(hunk: Hunk, allowance: Allowance) -> dict[DiffLine, Edited]:
    """Find where each edited line differs. Any other line is unchanged, or is news as a whole."""
    found: dict[DiffLine, Edited] = {}
    for old, new in runs(hunk):
        if not old or not new or old[0].sign == " ":
            continue
        edits = [(old, new)]
        if len(old) == len(new) and _size(old) + _size(new) > _MOST_CHARACTERS:
            # The run is too large to compare whole, so each line is compared with its partner.
            edits = [([was], [now]) for was, now in zip(old, new, strict=True)]
        for before, after in edits:
            try:
                found |= _compare(before, after, allowance)
            except _TooCostlyError:
                allowance.has_left_out_marks = True
    return found


def _size(lines: Sequence[DiffLine]) -> int:
    return sum(len(line.text) for line in lines)


def _compare(
    old: Sequence[DiffLine], new: Sequence[DiffLine], allowance: Allowance
) -> dict[DiffLine, Edited]:
    head = tail = 0
    if len(old) == len(new) == 1:
        head, tail = _shared_ends(old[0].text, new[0].text)
    if (size := _size(old) + _size(new) - 2 * (head + tail)) > _MOST_CHARACTERS:
        raise _TooCostlyError
    allowance.take_steps(size)
    before, after = _Side(old, head, tail), _Side(new, head, tail)
    shared = uncompared = (head + tail) // _CHARACTERS_A_WORD
    for kind, *ends in _Matcher(before.texts, after.texts, allowance).get_opcodes():
        was, now = range(*ends[:2]), range(*ends[2:])
        if kind != "equal":
            before.note_words(was)
            after.note_words(now)
            continue
        shared += len(was)
        for old_index, new_index in zip(was, now, strict=True):
            gaps = before.gap(old_index), after.gap(new_index)
            if gaps[0] != gaps[1]:
                follows_an_edit = old_index == was.start and (old_index or new_index)
                is_lone_space = set(gaps) == {"", " "} and not follows_an_edit
                before.note_gap(old_index, is_lone_space)
                after.note_gap(new_index, is_lone_space)
    needed = _SHARED_WORDS_NEEDED * (uncompared + min(len(before.texts), len(after.texts)))
    return before.found | after.found if shared >= needed else {}


def _shared_ends(old: str, new: str) -> tuple[int, int]:
    """Return how many characters at the start and at the end of two lines need no comparing."""
    head = shared_start(old, new)
    tail = shared_start(old[head:][::-1], new[head:][::-1])
    return max(head - _SHARED_MARGIN, 0), max(tail - _SHARED_MARGIN, 0)


class _Side:
    """The words of a run's old or new lines, and what has been found to differ in them."""

    def __init__(self, lines: Sequence[DiffLine], head: int, tail: int) -> None:
        self._lines, self._head = lines, head
        self._words: list[_Word] = [
            (number, word)
            for number, line in enumerate(lines)
            for word in _WORD.finditer(line.text, head, len(line.text) - tail)
        ]
        self.texts = [word[0] for _, word in self._words]
        self.found = {line: Edited([], []) for line in lines}

    def gap(self, index: int) -> str:
        """Return the space and the line breaks that stand before a word."""
        number, word = self._words[index]
        earlier_number, end = 0, self._head
        if index:
            earlier_number, earlier = self._words[index - 1]
            end = earlier.end()
        if number == earlier_number:
            return word.string[end : word.start()]
        return "\n" * (number - earlier_number) + word.string[: word.start()]

    def note_words(self, indexes: range) -> None:
        """Note some words that the other side lacks. With none, it has words that this lacks."""
        self.note_gap(indexes.start)
        for number, word in self._words[indexes.start : indexes.stop]:
            self._mark(number, *word.span())
        self.note_gap(indexes.stop)

    def note_gap(self, index: int, marks_a_space: bool = False) -> None:
        """Note a difference between a word and the one before it, which may be on two lines."""
        if index:
            number, word = self._words[index - 1]
            self.found[self._lines[number]].differences.append((word.end(), word.end()))
        if index < len(self._words):
            number, word = self._words[index]
            self.found[self._lines[number]].differences.append((word.start(), word.start()))
            if marks_a_space and self.gap(index):
                self._mark(number, word.start() - 1, word.start())

    def _mark(self, number: int, start: int, end: int) -> None:
        """Mark a stretch of a line. Words with only a space between them make one mark."""
        line = self._lines[number]
        marks, differences = self.found[line]
        differences.append((start, end))
        if marks and line.text[marks[-1][1] : start] in ("", " "):
            start, _ = marks.pop()
        marks.append((start, end))
