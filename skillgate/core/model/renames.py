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
    """Return each renamed item's index in `added`, mapped to its index in `removed`."""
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
    for score, old_index, new_index in sorted(scores, key=lambda scored: -scored[0]):
        if score >= _SHARED_LINES_NEEDED and old_index in old_lines and new_index not in pairs:
            pairs[new_index] = old_index
            del old_lines[old_index]
    return pairs


def sample(checksums: Iterable[int]) -> frozenset[int]:
    """Return the lowest checksums of a text's lines. Similar texts give similar samples."""
    return frozenset(heapq.nsmallest(_SAMPLED_LINES, set(checksums)))


def _likeness(old: frozenset[int], new: frozenset[int]) -> float:
    return len(old & new) / max(len(old), len(new), 1)
