"""The writes that Hermes itself has staged. Hermes checks nothing as it stages one."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from skillgate.core.errors import FileError
from skillgate.core.files import DISK
from skillgate.hermes import batch

_LONGEST_NAME = 64
_YEAR_3000 = 32_503_680_000


@dataclass(frozen=True)
class Record:
    """One staged write. Its summary is the agent's own account, so that is not read."""

    path: Path
    content: bytes = field(repr=False)
    created: float
    origin: str = ""
    payload: Mapping[str, object] = field(default_factory=dict)  # the tool's arguments
    fault: str = ""  # why there is no payload
    for_provider: bool = False  # a memory provider's, such as Mnemosyne

    tool = "skill_manage"

    @property
    def id(self) -> str:
        return self.path.stem

    @property
    def skills(self) -> list[str]:
        """The skill names that the record gives. They are unchecked, and may name no real skill."""
        calls = (item for item in batch.items(self.payload) if isinstance(item, Mapping))
        names = (call.get("name") or self.payload.get("name") for call in calls)
        return [name[:_LONGEST_NAME] for name in names if name and isinstance(name, str)]


def folder(home: Path) -> Path:
    return home / "pending" / "skills"


def read(home: Path) -> list[Record]:
    """Read every record, oldest first. One that cannot be understood is listed with its fault."""
    records = []
    for path in folder(home).glob("*.json"):
        with suppress(FileNotFoundError):  # Hermes has just dealt with it
            records.append(
                record(path, path.lstat().st_mtime, "It is not a record of a skill write.")
            )
    return sorted(records, key=lambda found: (found.created, found.id))


def record(path: Path, modified: float, fault: str) -> Record:
    """Read one record.

    `fault` is the message for a file that holds no call. `modified` stands in for a missing time.
    """
    try:
        content = DISK.read(path) or b""
    except FileError as error:
        return Record(path, b"", modified, fault=error.cause)
    try:
        stored = json.loads(content)
        payload, created = stored["payload"], stored.get("created_at")
    except (ValueError, KeyError, TypeError, RecursionError):
        payload = None
    if not isinstance(payload, dict):
        return Record(path, content, modified, fault=fault)
    plausible = isinstance(created, int | float) and 0 < created < _YEAR_3000
    origin = str(stored.get("origin") or "")[:40]
    when, for_provider = created if plausible else modified, "provider" in {*stored, *payload}
    return Record(path, content, when, origin, payload, for_provider=for_provider)
