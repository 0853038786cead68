"""What is signed, what is held, and what happened. One file, replaced whole under one lock."""

import fcntl
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, Self

from skillgate import atomic
from skillgate.agents.ledger.store import PRIVATE
from skillgate.errors import SourceError, StorageError
from skillgate.model import ABSENT, Change, Unit, UnitType

FORMAT = 1
FILE = "ledger.json"
_LOCK_SECONDS = 60

# draft: a write that was stopped. drift: bytes found on disk. staged: from Hermes's own queue.
# noted: a change to something that is only reported. unverified: a signature no longer counts.
Kind = Literal["draft", "drift", "staged", "noted", "unverified"]


def now() -> str:
    return timestamp(time.time())


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


@dataclass
class Signed:
    """The state of a unit that the agent may use."""

    unit: Unit
    digest: str
    approvals: list[str]
    time: str
    adopted: bool = False  # it was there at install, and nobody has reviewed it


@dataclass
class Held:
    """One change that was proposed. Its content never changes: a later write is a new one."""

    id: str
    unit: Unit
    before: str
    after: str
    kind: Kind
    origin: str
    time: str
    status: Literal["pending", "superseded", "approved", "rejected", "withdrawn"] = "pending"
    replaces: list[str] = field(default_factory=list)
    approvals: list[str] = field(default_factory=list)
    note: str = ""
    told: bool = False  # the agent has heard of the rejection
    author: str = ""  # the reviewer who wrote it with `edit`
    in_place: bool = False  # drift that was left on disk
    purged: bool = False

    @classmethod
    def of(cls, change: Change, kind: Kind, origin: str, time: str | None = None) -> Self:
        digests = change.before.digest, change.after.digest
        return cls(change.id, change.unit, *digests, kind, origin, time or now())


@dataclass
class Event:
    time: str
    event: str
    unit: str
    change: str = ""
    by: str = ""
    note: str = ""


@dataclass
class Ledger:
    signed: dict[Unit, Signed] = field(default_factory=dict)
    held: dict[str, Held] = field(default_factory=dict)  # oldest first
    events: list[Event] = field(default_factory=list)
    roots: list[str] = field(default_factory=list)  # folders that have been wholly signed
    announced: list[str] = field(default_factory=list)
    reviewers_file: str | None = None  # a list kept elsewhere, out of the agent's reach
    landing: str | None = None  # an approved change whose files may not be written yet
    runtime: str | None = None  # whose home this is, which decides what its folders mean

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / FILE
        try:
            stored = json.loads(path.read_bytes())
            if (found := stored.pop("format")) != FORMAT:
                raise SourceError(f"{path} has format {found}.", "Upgrade skillgate to read it.")
            signed = [Signed(**_with_unit(entry)) for entry in stored.pop("signed")]
            held = [Held(**_with_unit(entry)) for entry in stored.pop("held")]
            events = [Event(**entry) for entry in stored.pop("events")]
            return cls({s.unit: s for s in signed}, {h.id: h for h in held}, events, **stored)
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise SourceError(
                f"{path} cannot be read: {getattr(error, 'strerror', 'it is damaged')}.",
                f"Put it back from a backup, or move {folder} away and install again.",
            ) from error

    def write(self, folder: Path) -> None:
        stored = vars(self).copy()
        stored["signed"], stored["held"] = list(self.signed.values()), list(self.held.values())
        content = json.dumps({"format": FORMAT, **stored}, default=vars, indent=1).encode() + b"\n"
        path = folder / FILE
        if not path.exists() or path.read_bytes() != content:
            atomic.write_file(path, content, PRIVATE)

    def digest(self, unit: Unit) -> str:
        return self.signed[unit].digest if unit in self.signed else ABSENT

    def units(self) -> list[Unit]:
        """Those that have signed content."""
        return [unit for unit, signed in self.signed.items() if signed.digest != ABSENT]

    def pending(self) -> list[Held]:
        return [held for held in self.held.values() if held.status == "pending"]

    def drafts(self) -> dict[Unit, Held]:
        """The revision on which each unit's next write stacks."""
        drafts = (held for held in self.pending() if held.kind == "draft")
        return {held.unit: held for held in drafts if held.before == self.digest(held.unit)}

    def hold(self, proposed: Held) -> Held:
        """Record a change, unless it is waiting already. A rejected one stays rejected."""
        held = self.held.get(proposed.id)
        if held is None or held.status not in ("pending", "rejected"):
            self.held.pop(proposed.id, None)
            held = self.held[proposed.id] = proposed
            self.announced = [id for id in self.announced if id != held.id]
            self.log(f"held {held.kind}", held, held.origin)
        elif proposed.kind == "draft":
            held.kind = "draft"
        held.purged = False
        for id in proposed.replaces:
            if id != held.id and self.held[id].status == "pending" and held.status == "pending":
                self.held[id].status = "superseded"
        return held

    def conclude(self, held: Held) -> None:
        """Make an approved change the signed state."""
        held.status, held.in_place, self.landing = "approved", False, None
        self.signed[held.unit] = Signed(held.unit, held.after, held.approvals, now())
        self.log("applied", held)

    def log(self, event: str, held: Held, by: str = "", note: str = "") -> None:
        self.events.append(Event(now(), event, held.unit.path, held.id, by, note))


def runtime_of(folder: Path) -> str | None:
    """None if there is no ledger, or a damaged one, which opening it will report."""
    try:
        return Ledger.read(folder).runtime
    except SourceError:
        return None


def _with_unit(entry: dict[str, Any]) -> dict[str, Any]:
    return {**entry, "unit": Unit(UnitType(entry["unit"]["type"]), entry["unit"]["path"])}


@contextmanager
def lock(folder: Path, *, shared: bool = False) -> Iterator[None]:
    """The folder itself is locked, so reading writes nothing and a killed holder leaves nothing."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        deadline = time.monotonic() + _LOCK_SECONDS
        while not _try_lock(descriptor, fcntl.LOCK_SH if shared else fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                raise StorageError(
                    f"Another skillgate has held {folder} for {_LOCK_SECONDS} seconds.",
                    "Let it finish or stop it, then run this again.",
                )
            time.sleep(0.01)
        yield
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
