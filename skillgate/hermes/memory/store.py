"""MEMORY.md and USER.md, and the writes that wait for approval."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from skillgate.core.errors import HermesError
from skillgate.core.files import DISK, children
from skillgate.core.text import with_line_feeds
from skillgate.hermes import pending
from skillgate.hermes.memory import links
from skillgate.hermes.memory.writes import Operation, operations
from skillgate.hermes.settings import Settings

Target = Literal["memory", "user"]

DELIMITER = "\n§\n"
FILES: Mapping[Target, str] = {"memory": "memories/MEMORY.md", "user": "memories/USER.md"}
PENDING = "pending/memory"
_DEFAULT_LIMITS: Mapping[Target, int] = {"memory": 2200, "user": 1375}


@dataclass(frozen=True)
class Entry:
    text: str
    path: str  # from the home
    line: int


@dataclass(frozen=True)
class PendingWrite:
    path: str
    target: Target | None  # None if it is for a memory provider, such as Mnemosyne
    operations: tuple[Operation, ...]

    @property
    def entries(self) -> list[Entry]:
        return [Entry(step.stores, self.path, 1) for step in self.operations if step.stores]


def read(home: Path, target: Target) -> list[Entry]:
    """Read the entries of one file, split as Hermes splits them. Raises FileError."""
    path = home / FILES[target]
    links.require_target(path)
    try:
        text = (DISK.read(path) or b"").decode("utf-8-sig")
    except UnicodeDecodeError:
        raise HermesError(
            f"{path} is not UTF-8, so Hermes cannot load it.", "Save it as UTF-8."
        ) from None
    if "\0" in text:
        raise HermesError(f"{path} is not text.", "Restore it from a backup.")
    entries, line = [], 1
    for part in with_line_feeds(text).replace("\r\n", "\n").split(DELIMITER):
        if part.strip():
            blank = part[: len(part) - len(part.lstrip())].count("\n")
            entries.append(Entry(part.strip(), FILES[target], line + blank))
        line += part.count("\n") + DELIMITER.count("\n")
    return entries


def changed_at(home: Path) -> float:
    """Return a time after which neither curated file was changed or deleted."""
    paths = (home / name for name in ("memories", *FILES.values()))
    return max(path.stat().st_mtime for path in [p for p in paths if p.exists()] or [home])


def size(texts: Iterable[str]) -> int:
    """Measure entries as Hermes does: in code points, with delimiters, and a repeated one once."""
    return len(DELIMITER.join(dict.fromkeys(texts)))


def limit(settings: Settings, target: Target) -> int:
    default = _DEFAULT_LIMITS[target]
    value = settings.get(f"memory.{target}_char_limit", default).value
    try:
        return int(value) if isinstance(value, int | float | str) else default
    except (ValueError, OverflowError):
        return default


def staged(home: Path) -> list[pending.Record]:
    """List the memory writes that wait for approval, oldest first. Raises FileError."""
    links.require_target(home / PENDING)
    paths = (path for path in children(home / PENDING) if path.name.endswith(".json"))
    records = (pending.record(path, 0, f"{path} is not a staged write.") for path in paths)
    return sorted(records, key=lambda record: record.created)


def pending_write(record: pending.Record) -> PendingWrite:
    path, payload = f"{PENDING}/{record.path.name}", record.payload
    if record.for_provider:
        return PendingWrite(path, None, tuple(_provider_writes(payload)))
    target: Target = "user" if payload.get("target") == "user" else "memory"
    return PendingWrite(path, target, tuple(operations(payload)))


def _provider_writes(payload: Mapping[str, object]) -> Iterator[Operation]:
    waiting: list[object] = [payload]
    while waiting:
        item = waiting.pop()
        if isinstance(item, dict):
            if isinstance(content := item.get("content"), str):
                yield Operation("add", content.strip(), "")
            waiting.extend(item.values())
        elif isinstance(item, list):
            waiting.extend(item)
