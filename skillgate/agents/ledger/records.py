"""What is signed, what is held, and what happened. One file, replaced whole under one lock."""

import fcntl
import json
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, Self

from skillgate.agents import runtimes
from skillgate.agents.hook.watch import STATE_FOLDER
from skillgate.agents.ledger.store import PRIVATE
from skillgate.core import atomic
from skillgate.core.errors import SourceError, StorageError, UsageError
from skillgate.core.model import ABSENT, Change, Unit, UnitType
from skillgate.core.policy import schema
from skillgate.core.regex import regex

FORMAT = 1
FILE = "ledger.json"
POLICY = Unit(UnitType.POLICY, STATE_FOLDER)
SOUL, CRON = Unit(UnitType.SUPPORT, "SOUL.md"), Unit(UnitType.SUPPORT, "cron")
# Changes to these are reported and signed, and their files are left as they are.
NOTED = (POLICY, SOUL, CRON)
_DIGEST = regex(r"sha256:[0-9a-f]{64}")
_LOCK_SECONDS = 60

# draft: a write that was stopped. drift: bytes found on disk. staged: from Hermes's own queue.
# noted: a change to something that is only reported. unverified: a signature no longer counts.
Kind = Literal["draft", "drift", "staged", "noted", "unverified"]
State = Literal["pending", "superseded", "approved", "rejected", "withdrawn"]


def now() -> str:
    return timestamp(time.time())


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


@dataclass(kw_only=True)
class _Stored:
    later: Mapping[str, Any] = field(default_factory=dict)  # fields that only a later version knows


@dataclass
class Receipt(_Stored):
    """Where in a trusted repository a state was found, and who signed it there."""

    gate: str
    commit: str
    path: str
    reviewers: list[str]  # none for what the trusted commit held already
    time: str = ""
    ungated: bool = False  # a loose file that the repository does not gate; it never loads

    def __str__(self) -> str:
        signed = f"signed by {', '.join(self.reviewers)}" if self.reviewers else "taken on trust"
        return f"commit {self.commit[:12]}, {'not gated' if self.ungated else signed}"


@dataclass
class Signed(_Stored):
    """The state of a unit that the agent may use."""

    unit: Unit
    digest: str
    approvals: list[str]
    time: str
    adopted: bool = False  # it was there at install, and nobody has reviewed it
    receipt: Receipt | None = None  # in place of approvals


@dataclass
class Held(_Stored):
    """One change that was proposed. Its content never changes: a later write is a new one."""

    id: str
    unit: Unit
    before: str
    after: str
    kind: Kind
    origin: str
    time: str
    status: State = "pending"
    replaces: list[str] = field(default_factory=list)
    approvals: list[str] = field(default_factory=list)
    note: str = ""
    told: bool = False  # the agent has heard of the rejection
    author: str = ""  # the reviewer who wrote it with `edit`
    in_place: bool = False  # drift that was left on disk
    purged: bool = False
    session: str = ""  # the conversation that wrote it
    receipt: Receipt | None = None

    @classmethod
    def of(cls, change: Change, kind: Kind, origin: str, time: str | None = None) -> Self:
        digests = change.before.digest, change.after.digest
        return cls(change.id, change.unit, *digests, kind, origin, time or now())


@dataclass
class Event(_Stored):
    time: str
    event: str
    unit: str
    change: str = ""
    by: str = ""
    note: str = ""


@dataclass
class Ledger(_Stored):
    signed: dict[Unit, Signed] = field(default_factory=dict)
    held: dict[str, Held] = field(default_factory=dict)  # oldest first
    events: list[Event] = field(default_factory=list)
    roots: list[str] = field(default_factory=list)  # folders that have been wholly signed
    announced: list[str] = field(default_factory=list)
    private: Mapping[str, int] = field(default_factory=dict)  # modes of what others may not read
    reviewers_file: str | None = None  # a list kept elsewhere, out of the agent's reach
    landing: str | None = None  # an approved change whose files may not be written yet
    runtime: str | None = None  # whose home this is, which decides what its folders mean
    has_places: bool = False  # what steers the agent besides skills has been adopted too
    shared: Mapping[str, str] = field(
        default_factory=dict
    )  # folders, each with the home that has it
    accepted: Mapping[str, str] = field(default_factory=dict)  # the last commit, by trusted commit
    examined: str = ""  # stands for the last drift that no trusted repository had

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / FILE
        try:
            stored = json.loads(path.read_bytes())
            if (found := stored.pop("format")) != FORMAT:
                raise SourceError(f"{path} has format {found}.", "Upgrade skillgate to read it.")
            signed = schema.convert(list[Signed], stored.pop("signed"))
            held = schema.convert(list[Held], stored.pop("held"))
            ledger = schema.convert(cls, {"events": None, "roots": None, **stored})
            ledger.signed, ledger.held = {s.unit: s for s in signed}, {h.id: h for h in held}
            ledger._require_whole()
            return ledger
        except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise SourceError(
                f"{path} cannot be read: {getattr(error, 'strerror', f'it is damaged ({error})')}.",
                f"Put it back from a backup, or move {folder} away and install again.",
            ) from error

    def _require_whole(self) -> None:
        held, signed = self.held.values(), self.signed.values()
        named = {self.landing, *(id for h in held for id in h.replaces)}
        named |= {event.change for event in self.events if event.event == "restored"}
        digests = {*(s.digest for s in signed), *(d for h in held for d in (h.before, h.after))}
        paths = {*self.roots, *(unit.path for unit in self.signed), *(h.unit.path for h in held)}
        wrong = {
            "an unknown change": named - {None, *self.held},
            "a malformed digest": [digest for digest in digests if not _DIGEST.fullmatch(digest)],
            "a malformed path": [path for path in paths if {"", ".."} & {*path.split("/")}],
            "a time with no zone": [h for h in held if not datetime.fromisoformat(h.time).tzinfo],
            "an unknown runtime": self.runtime not in (None, *runtimes.NAMES),
            "no policy": self.digest(POLICY) == ABSENT,
        }
        if what := next((what for what, found in wrong.items() if found), None):
            raise ValueError(f"it has {what}")

    def write(self, folder: Path) -> None:
        stored = _as_stored(self)
        stored["signed"], stored["held"] = list(self.signed.values()), list(self.held.values())
        content = (
            json.dumps({"format": FORMAT, **stored}, default=_as_stored, indent=1).encode() + b"\n"
        )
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
        drafts = (h for h in self.pending() if h.kind in ("draft", "drift") and not h.in_place)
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
        held.purged = held.told = False
        held.session = proposed.session or held.session
        for id in proposed.replaces:
            if id != held.id and self.held[id].status == held.status == "pending":
                self._move(self.held[id], "superseded")
        return held

    def approve(self, held: Held, approval: str, by: str, note: str) -> None:
        self._move(held, "pending")
        held.approvals.append(approval)
        held.receipt = None
        self.log("approved", held, by, note)

    def conclude(self, held: Held) -> None:
        """Make an approved change the signed state."""
        self._move(held, "approved")
        held.in_place, self.landing = False, None
        self.signed[held.unit] = Signed(
            held.unit, held.after, held.approvals, now(), receipt=held.receipt
        )
        if held.receipt:
            self.log("accepted", held, ", ".join(held.receipt.reviewers), str(held.receipt))
        else:
            self.log("applied", held)

    def adopt(self, unit: Unit, digest: str, approval: str, by: str) -> None:
        self.signed[unit] = Signed(unit, digest, [approval], now(), adopted=True)
        self.record("adopted", unit.path, by=by, note="not reviewed")
        for held in self.pending():
            if (held.unit, held.after) == (unit, digest):
                self._move(held, "superseded")

    def reject(self, held: Held, approvals: list[str], by: str, note: str) -> None:
        self._move(held, "rejected")
        held.note, held.told = note or held.note, False
        held.approvals += approvals
        self.log("rejected", held, by, note)

    def withdraw(self, held: Held, by: str = "", note: str = "") -> None:
        self._move(held, "withdrawn")
        self.log("withdrawn", held, by, note)

    def purge(self, held: Held) -> None:
        if held.status == "pending":
            self._move(held, "withdrawn")
        if not held.purged:
            self.log("purged", held)
        held.purged = True

    def tell_rejections(self, concerns: Callable[[Held], bool]) -> Iterator[Held]:
        """The rejections that the agent has not heard of, which it now has."""
        for held in self.held.values():
            if held.status == "rejected" and not held.told and concerns(held):
                held.told = True
                yield held

    def log(self, event: str, held: Held, by: str = "", note: str = "") -> None:
        self.record(event, held.unit.path, held.id, by, note)

    def record(self, event: str, unit: str, change: str = "", by: str = "", note: str = "") -> None:
        self.events.append(Event(now(), event, unit, change, by, note))

    @staticmethod
    def _move(held: Held, to: State) -> None:
        """Only a pending change moves, but a rejection can be said again."""
        if held.status not in ("pending", to):
            cause = f"{held.id} is {held.status}, and cannot become {to}."
            raise UsageError(cause, "See `skillgate agent pending`.")
        held.status = to


def runtime_of(folder: Path) -> str | None:
    """None if there is no ledger, or a damaged one, which opening it will report."""
    try:
        return Ledger.read(folder).runtime
    except SourceError:
        return None


def _as_stored(entry: object) -> dict[str, Any]:
    fields = vars(entry).copy()
    later = fields.pop("later", {})
    return {**fields, **later}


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
