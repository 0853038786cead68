"""Pairing what was removed with what was added, so that a move shows only its real differences."""

import heapq
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from skillgate.core import limits

T = TypeVar("T")

_SHARED_LINES_NEEDED = 0.5
_SAMPLED_LINES = 2000


def pair_renames(
    removed: Sequence[T],
    added: Sequence[T],
    identity: Callable[[T], Hashable],
    lines: Callable[[T], frozenset[int]],
) -> dict[int, int]:
    """For each renamed item, its index in `added` mapped to its index in `removed`."""
    pairs: dict[int, int] = {}
    unpaired: dict[Hashable, list[int]] = {}
    for index, item in enumerate(removed):
        unpaired.setdefault(identity(item), []).append(index)
    for index, item in enumerate(added):
        if twins := unpaired.get(identity(item)):
            pairs[index] = twins.pop(0)

    old = [index for indexes in unpaired.values() for index in indexes]
    new = [index for index in range(len(added)) if index not in pairs]
    if not 0 < len(old) * len(new) <= limits.RENAME_COMPARISONS:
        return pairs
    old_lines = {index: lines(removed[index]) for index in old}
    new_lines = {index: lines(added[index]) for index in new}
    scores = [(_likeness(old_lines[o], new_lines[n]), o, n) for o in old for n in new]
    for score, o, n in sorted(scores, key=lambda scored: -scored[0]):
        if score >= _SHARED_LINES_NEEDED and o in old_lines and n not in pairs:
            pairs[n] = o
            del old_lines[o]
    return pairs


def sample(checksums: Iterable[int]) -> frozenset[int]:
    """The lowest checksums of a text's lines: little to hold, and alike for texts that are."""
    return frozenset(heapq.nsmallest(_SAMPLED_LINES, set(checksums)))


def _likeness(old: frozenset[int], new: frozenset[int]) -> float:
    return len(old & new) / max(len(old), len(new), 1)
