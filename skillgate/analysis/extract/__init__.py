"""What a change lets a unit do that it could not do before.

`files` turns one file into observations, through a module for each language or format. `unit`
gathers them for the two sides of a change, and `delta` takes the difference.
"""

from collections.abc import Sequence
from typing import NamedTuple

from skillgate.analysis.extract.reader import Reader, Seen
from skillgate.analysis.extract.unit import changed_files, gaps_of, unit_capabilities
from skillgate.core.model import RUN_TIME, Capability, Change, Gap, UnitType

__all__ = ["RUN_TIME", "Delta", "Seen", "compare", "delta_of"]


class Delta(NamedTuple):
    capabilities: tuple[Capability, ...] = ()
    gaps: tuple[Gap, ...] = ()


def compare(changes: Sequence[Change]) -> list[Delta]:
    """Return the change in capabilities for each change, in order. No content makes this raise."""
    seen: Seen = {}
    return [delta_of(change, seen) for change in changes]


def delta_of(change: Change, seen: Seen, *, by_owner: bool = False) -> Delta:
    # A policy names hosts and commands in order to deny them, and no agent loads it.
    if change.unit.type is UnitType.POLICY or change.moved_to or change.alias_of:
        return Delta()
    reader = Reader(seen)
    # Smallest first, so that padding a unit with large files cannot keep a small one unread.
    for name, file in sorted(changed_files(change), key=lambda entry: entry[1].size):
        reader.read(name, file)
    capabilities = unit_capabilities(change, reader, by_owner=by_owner)
    return Delta(tuple(capabilities), tuple(gaps_of(change, reader)))
