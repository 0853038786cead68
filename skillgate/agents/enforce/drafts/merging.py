"""Putting together two edits that were each made to the same base."""

from difflib import SequenceMatcher
from typing import NamedTuple

from skillgate.agents.ledger.store import Store
from skillgate.core.model import File

_MOST_BYTES = 256 * 1024  # difflib is quadratic at worst


class Merged(NamedTuple):
    file: File | None
    is_clean: bool = True  # otherwise the later edit has taken the place of part of the earlier


class _Edit(NamedTuple):
    start: int
    end: int
    text: bytes

    def repeats(self, other: "_Edit") -> bool:
        return self == other or (self.start == self.end == other.start and self.text in other.text)

    def is_retyped_as(self, other: "_Edit") -> bool:
        """Whether another edit is a later state of the same typing, as an autosave gives it."""
        shorter, longer = sorted([self.text.strip(), other.text.strip()], key=len)
        first_half = shorter[: (len(shorter) + 1) // 2]
        return self.start == other.start and longer.startswith(first_half)

    def clashes(self, other: "_Edit") -> bool:
        return self.start < other.end and other.start < self.end


def merge(
    store: Store,
    base: File | None,
    earlier: File | None,
    later: File | None,
    *,
    by_hand: bool = False,
) -> Merged:
    """Merge two edits of a file. Where they clash, the later one wins.

    Git would call two edits of neighbouring lines a conflict, and so every second `>>`.
    """
    if base in (earlier, later) or earlier == later:
        return Merged(earlier if base == later else later)
    if not (base and earlier and later) or not all(map(_is_small, (base, earlier, later))):
        return Merged(later, is_clean=False)
    lines, *sides = (b"".join(store.chunks(f)).splitlines(True) for f in (base, earlier, later))
    old, new = (_edits(lines, side) for side in sides)
    old = [edit for edit in old if not any(map(edit.repeats, new))]
    if by_hand:
        old = [edit for edit in old if not any(map(edit.is_retyped_as, new))]
    kept = [edit for edit in old if not any(map(edit.clashes, new))]
    parts, done = [], 0
    for start, end, text in sorted([*kept, *new], key=lambda edit: edit[:2]):
        parts += [*lines[done:start], text]
        done = end
    mode = earlier.mode if later.mode is base.mode else later.mode
    return Merged(File.of(later.path, b"".join([*parts, *lines[done:]]), mode), kept == old)


def _is_small(file: File) -> bool:
    return file.mode.is_regular and file.size <= _MOST_BYTES


def _edits(base: list[bytes], side: list[bytes]) -> list[_Edit]:
    steps = SequenceMatcher(None, base, side).get_opcodes()
    return [_Edit(a, b, b"".join(side[c:d])) for kind, a, b, c, d in steps if kind != "equal"]
