"""The skill writes that Hermes itself has staged. Hermes checks nothing as it stages one."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from skillgate.errors import HermesError
from skillgate.hermes.files import DISK

_YEAR_3000 = 32_503_680_000


@dataclass(frozen=True)
class Record:
    """The summary in a record is the agent's own account, so it is not read."""

    path: Path
    content: bytes = field(repr=False)
    created: float
    origin: str = ""
    payload: Mapping[str, object] = field(default_factory=dict)  # skill_manage's arguments
    fault: str = ""  # why there is no payload

    tool = "skill_manage"

    @property
    def id(self) -> str:
        return self.path.stem

    def repeats(self, other: "Record") -> bool:
        """Whether it is the same record, or asks for the same write."""
        return self.path == other.path or (bool(self.payload) and self.payload == other.payload)


def folder(home: Path) -> Path:
    return home / "pending" / "skills"


def read(home: Path) -> list[Record]:
    """Every record, oldest first. One that cannot be understood is listed with its fault."""
    return sorted(_records(home), key=lambda record: (record.created, record.id))


def _records(home: Path) -> Iterator[Record]:
    for path in folder(home).glob("*.json"):
        try:
            yield _record(path, path.lstat().st_mtime)
        except FileNotFoundError:
            continue  # Hermes has just dealt with it


def _record(path: Path, modified: float) -> Record:
    try:
        content = DISK.read(path) or b""
    except HermesError as error:
        return Record(path, b"", modified, fault=error.cause)
    try:
        stored = json.loads(content)
        payload, created = stored["payload"], stored.get("created_at")
    except (ValueError, KeyError, TypeError, RecursionError):
        payload = None
    if not isinstance(payload, dict):
        return Record(path, content, modified, fault="It is not a record of a skill write.")
    plausible = isinstance(created, int | float) and 0 < created < _YEAR_3000
    origin = str(stored.get("origin") or "")[:40]
    return Record(path, content, created if plausible else modified, origin, payload)
