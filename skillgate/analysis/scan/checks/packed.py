"""Archives, compiled code and encoded text, and what their content could newly do."""

from collections.abc import Iterable
from dataclasses import replace

from skillgate.analysis import extract
from skillgate.analysis.reading.document import Document
from skillgate.analysis.scan.hits import Hit, introduced, shorten
from skillgate.analysis.scan.versions import Versions
from skillgate.core.model import Change, File, Gap, Severity, Snapshot, Status, Unit, UnitType
from skillgate.core.text import some

_LISTED = 12


def check(versions: Versions) -> Iterable[Hit | Gap]:
    old, new = versions.old.nested, versions.new.nested
    yield from introduced(versions.old.hits, versions.new.hits)
    unit = Unit(UnitType.SKILL, ".")
    before = _snapshot(file for files in old.values() for file in files)
    changes = [Change(unit, before, _snapshot(files)) for files in new.values()]
    for path, delta in zip(new, extract.compare(changes), strict=True):
        for gap in delta.gaps:
            yield Gap(path, f"{shorten(gap.path)} in it: {gap.reason}", gap.inert)
        gained = [c for c in delta.capabilities if c.status is not Status.REMOVED]
        gained = sorted(
            (c for c in gained if c.severity > Severity.INFO), key=lambda c: -c.severity
        )
        if gained:
            listing = some([f"{c.kind} {shorten(c.value)}" for c in gained], _LISTED)
            message = f"What is packed or encoded in this file uses: {listing}."
            yield Hit("packed-capability", message, Document(path), 1, path, 0, gained[0].severity)


def _snapshot(files: Iterable[File]) -> Snapshot:
    by_path: dict[str, File] = {}
    for file in files:
        path = f"{len(by_path)}/{file.path}" if file.path in by_path else file.path
        by_path[path] = replace(file, path=path)
    return Snapshot.of("", by_path.values())
