"""What the content of an archive or of encoded text could do, beyond what it could before."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from skillgate import extract
from skillgate.model import Change, File, Gap, Severity, Snapshot, Status, Unit, UnitType
from skillgate.reading.document import Document
from skillgate.scan.hits import Hit, shorten

_LISTED = 12


def inspect(
    old: Mapping[str, list[File]], new: Mapping[str, list[File]]
) -> tuple[list[Hit], list[Gap]]:
    """Each mapping gives the packed files by the path of the file that holds them."""
    unit = Unit(UnitType.SKILL, ".")
    before = _snapshot(file for files in old.values() for file in files)
    changes = [Change(unit, before, _snapshot(files)) for files in new.values()]
    hits, gaps = [], []
    for path, delta in zip(new, extract.compare(changes), strict=True):
        for gap in delta.gaps:
            gaps.append(Gap(path, f"{shorten(gap.path)} in it: {gap.reason}", gap.inert))
        gained = [c for c in delta.capabilities if c.status is not Status.REMOVED]
        gained = sorted(
            (c for c in gained if c.severity > Severity.INFO), key=lambda c: -c.severity
        )
        if gained:
            listing = ", ".join(f"{c.kind} {shorten(c.value)}" for c in gained[:_LISTED])
            more = f" and {len(gained) - _LISTED} more" if len(gained) > _LISTED else ""
            message = f"What is packed or encoded in this file uses: {listing}{more}."
            place = Document(path)
            hits.append(Hit("packed-capability", message, place, 1, path, 0, gained[0].severity))
    return hits, gaps


def _snapshot(files: Iterable[File]) -> Snapshot:
    by_path: dict[str, File] = {}
    for file in files:
        path = f"{len(by_path)}/{file.path}" if file.path in by_path else file.path
        by_path[path] = replace(file, path=path)
    return Snapshot.of("", by_path.values())
