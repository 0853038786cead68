"""What the ledger knows: the changes that were proposed, and the events since the install.

The events are the only record of what is signed. The version in use, the versions before it and
the decisions on each change are all worked out from them, so the log and the state cannot disagree.

What is over may be filed away, as past.py describes. The hook reads the records without it, and
calls `recall` for the content that it meets.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, datetime
from typing import Any, Literal, Self

from skillgate.agents.ledger.units import NOTED, POLICY
from skillgate.core.errors import SourceError, UsageError
from skillgate.core.layout import is_under
from skillgate.core.model import ABSENT, Change, Fall, Unit, UnitType

# draft: a write that was stopped. drift: bytes found on disk. staged: from Hermes's own queue.
# noted: a change to something that is only reported. unverified: a signature no longer counts.
Kind = Literal["draft", "drift", "staged", "noted", "unverified"]
Status = Literal["pending", "superseded", "approved", "rejected", "withdrawn"]

AT_START = "found at the start of session "  # how the origin of such drift begins


def now() -> str:
    return timestamp(time.time())


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


@dataclass(kw_only=True)
class _Stored:
    later: Mapping[str, Any] = field(default_factory=dict)  # fields that only a later version knows


@dataclass
class Receipt(_Stored):
    """Where in a trusted repository a version was found. That repository knows who signed it."""

    gate: str
    commit: str
    path: str
    ungated: bool = False  # a loose file that the repository does not gate; it never loads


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
    status: Status = "pending"
    replaces: list[str] = field(default_factory=list)
    note: str = ""  # what the agent is told of a rejection
    told: bool = False  # the agent has heard of the rejection
    author: str = ""  # the reviewer who wrote it with `edit`
    in_place: bool = False  # drift that was left on disk
    by_hand: bool = False  # a person's own edit to their instructions, which is used at once
    mentioned: bool = False  # that person has been told how to sign it
    purged: bool = False
    session: str = ""  # the conversation that wrote it
    receipt: Receipt | None = None  # only while a trusted repository's version is being written

    @classmethod
    def of(cls, change: Change, kind: Kind, origin: str, time: str | None = None) -> Self:
        digests = change.before.digest, change.after.digest
        return cls(change.id, change.unit, *digests, kind, origin, time or now())


@dataclass
class Event(_Stored):
    """One thing that happened. A signed decision names its statement, and repeats none of it."""

    time: str
    event: str
    unit: str
    change: str = ""
    by: str = ""
    note: str = ""
    statement: str = ""
    unit_type: UnitType | None = None  # of what was adopted, or fell back
    digest: str = ""  # of what was adopted, revoked or lifted, or was fallen back to
    receipt: Receipt | None = None  # of what came from a trusted repository
    fall: Fall | None = None  # of what was revoked or lifted
    number: int = 0  # its place among the events, once some of them may be filed away


@dataclass
class Shelf:
    """Some changes by their ids, and some events by their numbers."""

    held: dict[str, Held] = field(default_factory=dict)
    events: dict[int, Event] = field(default_factory=dict)


def shelf_of(digest: str, change: str = "") -> str:
    """Name the shelf for what led to a digest. Every removal has the same, so it goes by its id."""
    return (change if digest == ABSENT and change else digest.removeprefix("sha256:"))[:2]


def as_stored(entry: Any) -> dict[str, Any]:
    """Give a record's fields. An event leaves out those that are empty, as most of them are."""
    values = {each.name: getattr(entry, each.name) for each in fields(entry)}
    later = values.pop("later", {})
    if isinstance(entry, Event):
        values = {name: value for name, value in values.items() if value}
    return {**values, **later}


@dataclass(frozen=True)
class Version:
    """A state that the agent was given to use, and what the ledger offers as proof of it."""

    unit: Unit
    before: str  # what its reviewers compared it with
    digest: str
    statements: tuple[str, ...]
    event: Event  # that put it in use

    @property
    def adopted(self) -> bool:
        return self.event.event == "adopted"

    @property
    def receipt(self) -> Receipt | None:
        return self.event.receipt


@dataclass
class CheckedOut(_Stored):
    """A state that stood on disk in the place of the version in use, and needs no signature."""

    unit: Unit
    digest: str


@dataclass
class Records(_Stored):
    """The fields are what ledger.json stores. Add an event only through a method."""

    runtime: str  # whose home this is, which decides what its folders mean
    held: dict[str, Held] = field(default_factory=dict)  # oldest first
    events: list[Event] = field(default_factory=list)
    roots: list[str] = field(default_factory=list)  # folders that have been wholly signed
    unadopted: list[str] = field(default_factory=list)  # places that are not guarded yet
    announced: list[str] = field(default_factory=list)
    private: Mapping[str, int] = field(default_factory=dict)  # modes of what others may not read
    reviewers_file: str | None = None  # a list kept elsewhere, out of the agent's reach
    landing: list[str] = field(default_factory=list)  # approved, and perhaps not yet written
    shared: Mapping[str, str] = field(default_factory=dict)  # folders, each with its keeper's home
    accepted: Mapping[str, str] = field(default_factory=dict)  # the last commit, by trusted commit
    synced: Mapping[str, str] = field(default_factory=dict)  # the last time, by a source's gate
    interrupted: list[str] = field(default_factory=list)  # statements that may lack their events
    key_files: list[str] = field(default_factory=list)  # where the keys that signed here lie
    examined: str = ""  # stands for the last drift that no trusted repository had
    # By trusted commit: stands for the source's revocations, as they were last taken.
    revocations_taken: Mapping[str, str] = field(default_factory=dict)
    pulled: str = ""  # stands for the last pull whose revocations were taken
    # The unsigned changes that a runtime read as it started, by conversation and by folder.
    cached: Mapping[str, list[str]] = field(default_factory=dict)
    checked_out: list[CheckedOut] = field(default_factory=list)
    knows_memory: bool = False  # `remembered` has been filled
    remembered: Mapping[str, list[str]] = field(default_factory=dict)  # hashes, by memory file
    # Where the memory folders led at install. Nothing outside them is ever rewritten.
    memory_folders: list[str] | None = None
    # The held entries that are still on disk, by memory file.
    entries_in_place: Mapping[str, list[str]] = field(default_factory=dict)
    # The hashes of their lines, where no call of the agent wrote them. Those are never taken out.
    found_in_memory: Mapping[str, list[str]] = field(default_factory=dict)
    # For each held entry of memory, the hashes of what it is to replace.
    displaces: Mapping[str, list[str]] = field(default_factory=dict)
    delivered: Mapping[str, str] = field(default_factory=dict)  # signed entries, with their digests
    passed: list[str] = field(default_factory=list)  # stands for versions whose signatures count
    past: Mapping[str, str] = field(default_factory=dict)  # the last file of each shelf
    numbered: int = 0  # the last number that an event was given

    def __post_init__(self) -> None:
        self.revision = 0  # rises whenever `signed` or `revoked` changes
        self.read_shelf: Callable[[str], Shelf] = lambda _: Shelf()  # by its last file
        self.filed = Shelf()  # what is known to be on the shelves, as it is there
        self._recalled: set[str] = set()
        self._replay()

    def _replay(self) -> None:
        self.versions: dict[Unit, list[Version]] = {}  # oldest first
        self.signed: dict[Unit, Version] = {}  # the last of each
        self.given: dict[Unit, list[Version]] = {}  # `versions`, with those that fell
        self.revoked: dict[tuple[str, str], Event] = {}  # by the revocation's id and the digest
        # The agent's own revocations and lifts, each with the digest of the policy at the time.
        self.revocation_statements: dict[str, str] = {}
        self._statements: dict[str, list[str]] = {}  # by change, since it was last proposed
        self._rejections: dict[str, list[str]] = {}  # by change; these outlast a new proposal
        for event in self.events:
            self._follow(event)

    def recall(self, changes: Iterable[Change | Held]) -> None:
        """Bring back what was filed of some changes, and of each version with the same result."""
        self._recall(
            shelf_of(each.after if isinstance(each, Held) else each.after.digest, each.id)
            for each in changes
        )

    def recall_all(self) -> None:
        self._recall(self.past)

    def _recall(self, shelves: Iterable[str]) -> None:
        if not (names := (set(shelves) & self.past.keys()) - self._recalled):
            return
        found = Shelf()
        for shelf in (self.read_shelf(self.past[name]) for name in sorted(names)):
            found.held |= shelf.held
            found.events |= shelf.events
        self._recalled |= names
        self.filed.held |= {id: replace(held) for id, held in found.held.items()}
        self.filed.events |= found.events

        self.number_events()
        events = found.events | {event.number: event for event in self.events}
        self.events = [events[number] for number in sorted(events)]
        earlier = (held for held in found.held.values() if held.id not in self.held)
        self.held = {h.id: h for h in sorted(earlier, key=lambda held: held.time)} | self.held
        in_force, revision = (self.signed, self.revoked), self.revision
        self._replay()
        self.revision = revision
        # The hook and `verify` must not be shown different ledgers.
        if (self.signed, self.revoked) != in_force:
            raise SourceError(
                "The ledger's past contradicts ledger.json, so one of them has been edited.",
                "Put ledger.json back from a backup, or move its folder away and install again.",
            )

    def number_events(self) -> None:
        for event in self.events:
            if not event.number:
                self.numbered += 1
                event.number = self.numbered

    def _follow(self, event: Event) -> None:
        """Work out what an event means for the versions."""
        if event.event.startswith("held "):
            self._statements[event.change] = list(self._rejections.get(event.change, ()))
        elif event.event in ("approved", "rejected") and event.statement:
            self._statements.setdefault(event.change, []).append(event.statement)
            if event.event == "rejected":
                self._rejections.setdefault(event.change, []).append(event.statement)
        elif event.event in ("applied", "accepted"):
            held = self.held[event.change]
            self._put_in_use(
                Version(held.unit, held.before, held.after, self.statements(held), event)
            )
        elif event.event == "adopted" and event.unit_type:
            unit = Unit(event.unit_type, event.unit)
            self._put_in_use(Version(unit, ABSENT, event.digest, (event.statement,), event))
        elif event.event in ("revoked", "lift signed", "lifted"):
            self._follow_revocation(event)
        elif event.event == "fell back" and event.unit_type:
            self._go_back(Unit(event.unit_type, event.unit), event.digest)
        elif event.event == "shared":
            self.signed = {
                unit: version
                for unit, version in self.signed.items()
                if unit in NOTED or not is_under(unit.path, event.unit)
            }
            self.revision += 1

    def _follow_revocation(self, event: Event) -> None:
        if event.statement:
            self.revocation_statements.setdefault(event.statement, self.digest(POLICY))
        if event.fall and event.event == "revoked":
            self.revoked[event.fall.id, event.digest] = event
        elif event.fall:
            self.revoked.pop((event.fall.id, event.digest), None)
        self.revision += 1

    def _go_back(self, unit: Unit, digest: str) -> None:
        """Drop a unit's versions since it last had a digest, or all if it never had."""
        versions = self.versions.get(unit, [])
        while versions and versions[-1].digest != digest:
            versions.pop()
        if versions:
            self.signed[unit] = versions[-1]
        else:
            self.versions.pop(unit, None)
            self.signed.pop(unit, None)
        self.revision += 1

    def _put_in_use(self, version: Version) -> None:
        self.given.setdefault(version.unit, []).append(version)
        self.versions.setdefault(version.unit, []).append(version)
        self.signed[version.unit] = version
        self.revision += 1

    def digest(self, unit: Unit) -> str:
        return self.signed[unit].digest if unit in self.signed else ABSENT

    def every_version(self) -> list[Version]:
        """List each version that the agent was ever given."""
        self.recall_all()
        return [version for past in self.given.values() for version in past]

    def fallen(self) -> list[Version]:
        """List the versions that a unit has fallen back from."""
        self.recall_all()
        kept = {id(version) for past in self.versions.values() for version in past}
        return [version for version in self.every_version() if id(version) not in kept]

    def last_content(self, unit: Unit) -> str:
        """Return the digest of a unit's version in use or, if it was removed, of its last one."""
        digests = (version.digest for version in reversed(self.versions.get(unit, [])))
        return next((digest for digest in digests if digest != ABSENT), ABSENT)

    def receipt(self, unit: Unit) -> Receipt | None:
        return self.signed[unit].receipt if unit in self.signed else None

    def statements(self, held: Held) -> tuple[str, ...]:
        """Name the signed decisions on a change. A new proposal starts with no approval."""
        is_recorded = self.held.get(held.id) is held
        return tuple(self._statements.get(held.id, ())) if is_recorded else ()

    def units(self) -> list[Unit]:
        """List the units that have signed content."""
        return [unit for unit, version in self.signed.items() if version.digest != ABSENT]

    def pending(self) -> list[Held]:
        return [held for held in self.held.values() if held.status == "pending"]

    def open_drafts(self) -> list[Held]:
        """List the revisions on which a write can stack. Each conversation has its own."""
        drafts = (h for h in self.pending() if h.kind in ("draft", "drift") and not h.in_place)
        return [held for held in drafts if held.before == self.digest(held.unit)]

    def drafts(self) -> dict[Unit, Held]:
        """Return each unit's newest draft, whoever wrote it."""
        return {held.unit: held for held in self.open_drafts()}

    def drafts_by(self, session: str) -> dict[Unit, Held]:
        return {held.unit: held for held in self.open_drafts() if held.session == session}

    def drafts_for(self, session: str) -> dict[Unit, Held]:
        """Return what a conversation builds on: its own drafts, and those that none wrote."""
        return self.drafts_by("") | self.drafts_by(session)

    def hold(self, proposed: Held) -> Held:
        """Record a change, unless it is waiting already. A rejected one stays rejected."""
        self.recall([proposed])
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

    def approve(self, held: Held, statement: str) -> None:
        """Record an approval. The caller has checked that no signed rejection stands."""
        if held.status == "rejected":
            held.status, held.note = "pending", ""
        self._move(held, "pending")
        held.receipt = None
        self.add(Event(now(), "approved", held.unit.path, held.id, statement=statement))

    def conclude(self, held: Held) -> None:
        """Make an approved change the version in use."""
        self._move(held, "approved")
        receipt, held.receipt = held.receipt, None
        held.in_place = False
        event = "accepted" if receipt else "applied"
        self.add(Event(now(), event, held.unit.path, held.id, receipt=receipt))

    def adopt(self, unit: Unit, digest: str, statement: str) -> None:
        self.add(
            Event(
                now(), "adopted", unit.path, statement=statement, unit_type=unit.type, digest=digest
            )
        )
        for held in self.pending():
            if (held.unit, held.after) == (unit, digest):
                self._move(held, "superseded")

    def revoke(
        self, digest: str, fall: Fall, *, statement: str = "", receipt: Receipt | None = None
    ) -> None:
        """Record that a version is revoked, by the agent's own `statement` or by a source."""
        event = Event(now(), "revoked", fall.path, statement=statement, digest=digest)
        self.add(replace(event, receipt=receipt, fall=fall))

    def sign_lift(self, unit: Unit, statement: str) -> None:
        self.add(Event(now(), "lift signed", unit.path, statement=statement))

    def lift(self, revocation: str) -> None:
        """Record that a revocation is lifted. No version comes back into use by that alone."""
        for (id, _), event in list(self.revoked.items()):
            if id == revocation:
                self.add(replace(event, time=now(), event="lifted", statement=""))

    def fall_back(self, unit: Unit, digest: str) -> None:
        """Put an earlier version in use, in the place of a revoked one."""
        self.add(Event(now(), "fell back", unit.path, unit_type=unit.type, digest=digest))

    def reject(self, held: Held, note: str, *, statement: str = "", by: str = "") -> None:
        """Record a rejection, with its signed `statement` or else with whom it is `by`."""
        self._move(held, "rejected")
        held.note, held.told = note or held.note, False
        said = "" if statement else note
        self.add(Event(now(), "rejected", held.unit.path, held.id, by, said, statement))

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
        """Give the rejections that the agent has not heard of, and mark them as told."""
        for held in self.held.values():
            if held.status == "rejected" and not held.told and concerns(held):
                held.told = True
                yield held

    def log(self, event: str, held: Held, by: str = "", note: str = "") -> None:
        self.record(event, held.unit.path, held.id, by, note)

    def record(self, event: str, unit: str, change: str = "", by: str = "", note: str = "") -> None:
        self.add(Event(now(), event, unit, change, by, note))

    def add(self, event: Event) -> None:
        self.events.append(added := replace(event, number=0))
        self._follow(added)

    @staticmethod
    def _move(held: Held, to: Status) -> None:
        """Change a status. Only a pending change moves, but a rejection can be said again."""
        if held.status not in ("pending", to):
            cause = f"{held.id} is {held.status}, and cannot become {to}."
            raise UsageError(cause, "See `skillgate agent pending`.")
        held.status = to
