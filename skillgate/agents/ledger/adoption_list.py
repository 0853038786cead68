"""What is signed at install: one list of every unit that was there, so a key is asked for once."""

import ast

from skillgate.agents.ledger.store import Store
from skillgate.core.model import File, Snapshot, Unit, UnitType

ADOPTION = Unit(UnitType.SUPPORT, "adopted at install")


def as_snapshot(digests: dict[Unit, str]) -> Snapshot:
    lines = (f"{digest} {unit.type} {unit.path!a}\n" for unit, digest in sorted(digests.items()))
    return Snapshot.of("", [File.of("adopted", "".join(lines).encode())])


def read(store: Store, digest: str) -> dict[Unit, str]:
    """Return the units of a stored list, with their digests. Raises SourceError if it is lost."""
    (file,) = store.snapshot("", digest).files
    rows = (line.split(" ", 2) for line in b"".join(store.chunks(file)).decode().splitlines())
    return {Unit(UnitType(kind), ast.literal_eval(path)): listed for listed, kind, path in rows}
