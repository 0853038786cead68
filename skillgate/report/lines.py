"""Makes a file's diff ready to read: groups its lines into runs, and finds the changed words."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import Match, SequenceMatcher
from itertools import accumulate, groupby

from skillgate.core import limits
from skillgate.core.model import DiffLine, FileDiff, Hunk

NO_LINE_FEED = "No newline at end of file"

Marks = list[tuple[int, int]]  # where each changed stretch of a line starts and ends
Run = tuple[list[DiffLine], list[DiffLine]]  # the old lines, and the new
_Word = tuple[int, re.Match[str]]  # with the index of its line

# A single space is not a word, so rewrapping a paragraph marks nothing.
_WORD = re.compile(r"\w+| {2,}| $|[^ ]")
_MOST_CHARACTERS = 12_000
_SHARED_WORDS_NEEDED = 0.4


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


def unified(diff: FileDiff) -> Iterator[str]:
    """Yield the rows of the diff as a patch would have them."""
    for hunk in diff.hunks:
        every = list(hunk.lines)
        old = [line.old_number for line in every if line.old_number]
        new = [line.new_number for line in every if line.new_number]
        yield f"@@ -{min(old, default=0)},{len(old)} +{min(new, default=0)},{len(new)} @@"
        for line in every:
            yield line.sign + line.text
            if not line.ends_line:
                yield f"\\ {NO_LINE_FEED}"


def runs(hunk: Hunk) -> Iterator[Run]:
    """Yield the old and new lines of each run. An unchanged run is on both sides."""
    for _, group in groupby(hunk.lines, key=lambda line: line.sign == " "):
        run = list(group)
        yield [x for x in run if x.sign != "+"], [x for x in run if x.sign != "-"]


def changed_words(hunk: Hunk, allowance: Allowance) -> dict[DiffLine, Marks]:
    """Find the words that differ in each line that was edited, and not replaced outright."""
    marks: dict[DiffLine, Marks] = {}
    for old, new in runs(hunk):
        if not old or not new or old[0].sign == " ":
            continue
        edits = [(old, new)]
        if len(old) == len(new) and _size(old) + _size(new) > _MOST_CHARACTERS:
            # The run is too large to compare whole, so each line is compared with its partner.
            edits = [([was], [now]) for was, now in zip(old, new, strict=True)]
        for before, after in edits:
            try:
                marks |= _compare(before, after, allowance)
            except _TooCostlyError:
                allowance.has_left_out_marks = True
    return marks


def _size(lines: Sequence[DiffLine]) -> int:
    return sum(len(line.text) for line in lines)


def _compare(
    old: Sequence[DiffLine], new: Sequence[DiffLine], allowance: Allowance
) -> dict[DiffLine, Marks]:
    if (size := _size(old) + _size(new)) > _MOST_CHARACTERS:
        raise _TooCostlyError
    allowance.take_steps(size)
    before, after = _words(old), _words(new)
    matcher = _Matcher([w[0] for _, w in before], [w[0] for _, w in after], allowance)
    edits = [opcode for opcode in matcher.get_opcodes() if opcode[0] != "equal"]
    removed = [word for _, start, end, _, _ in edits for word in before[start:end]]
    added = [word for _, _, _, start, end in edits for word in after[start:end]]
    if len(before) - len(removed) < _SHARED_WORDS_NEEDED * min(len(before), len(after)):
        return {}
    return _stretches(old, removed) | _stretches(new, added)


def _words(lines: Sequence[DiffLine]) -> list[_Word]:
    return [(index, word) for index, line in enumerate(lines) for word in _WORD.finditer(line.text)]


def _stretches(lines: Sequence[DiffLine], words: list[_Word]) -> dict[DiffLine, Marks]:
    """Turn changed words into marks. Words with only a space between them make one mark."""
    marks: dict[DiffLine, Marks] = {}
    for index, word in words:
        stretches, start = marks.setdefault(lines[index], []), word.start()
        if stretches and word.string[stretches[-1][1] : start] in ("", " "):
            start, _ = stretches.pop()
        stretches.append((start, word.end()))
    return marks


def split(text: str, marks: Marks) -> Iterator[tuple[str, bool]]:
    """Yield the text in pieces, each with whether it is marked."""
    done = 0
    for start, end in marks:
        yield text[done:start], False
        yield text[start:end], True
        done = end
    yield text[done:], False
