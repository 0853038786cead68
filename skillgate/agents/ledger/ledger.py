"""One agent's ledger: its records and its store together. It never looks at the skills on disk."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from skillgate.agents.hook.watch import STATE_FOLDER
from skillgate.agents.ledger import storage
from skillgate.agents.ledger.records import Held, Kind, Records
from skillgate.agents.ledger.store import Reader, Store, name_of
from skillgate.agents.ledger.units import NOTED, POLICY, root_of
from skillgate.core import layout
from skillgate.core.approval.authority import Authority
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.reviewers import Reviewers
from skillgate.core.approval.verdict import is_exempt
from skillgate.core.errors import PolicyError, SourceError
from skillgate.core.evidence import Exemption, NoGrounds
from skillgate.core.files import DISK
from skillgate.core.model import (
    Change,
    File,
    Revocations,
    Snapshot,
    Standing,
    State,
    Unit,
    UnitType,
)
from skillgate.core.policy.encoding import migrate_to_utf_8
from skillgate.core.standing import Evidence, standing, standing_after
from skillgate.core.tree import MemoryTree, ancestors


class Ledger:
    def __init__(self, folder: Path, records: Records, store: Store | None = None) -> None:
        self.folder = folder
        self.records = records
        self.store = store or Store(folder)
        # Each is remembered by all that it depends on, so neither can go stale.
        self._authority = lru_cache(1)(self._read_authority)
        self._revocations = lru_cache(1)(self._read_revocations)
        self._signed_states = lru_cache(1)(self._read_signed_states)
        self._units_within = lru_cache(1)(self._index_units)

    @property
    def authority(self) -> Authority:
        """The policy and reviewers as last signed. An edit to them has no force until it is."""
        return self._authority(self.records.digest(POLICY), self.records.reviewers_file)

    def authority_at(self, policy: str) -> Authority:
        """Return the policy and reviewers in an earlier state of the policy unit."""
        return self._read_authority(policy, self.records.reviewers_file)

    @property
    def revocations(self) -> Revocations:
        """The revoked versions, by the agent's own reviewers and by its sources."""
        return self._revocations(self.records.revision)

    def revoked(self, unit: Unit, state: Snapshot) -> Standing | None:
        """Return the standing of some files, if they are a revoked version under any name."""
        if not self.revocations:
            return None
        found = standing(unit, state, Evidence((), self.revocations))
        return found if found.state is State.REVOKED else None

    @property
    def signed_states(self) -> dict[Unit, Snapshot]:
        """The skills and loose files that have signed content. It is shared: do not change it."""
        return self._signed_states(self.records.revision)

    def signed(self, unit: Unit) -> Snapshot:
        return self.state(unit, self.records.digest(unit))

    def state(self, unit: Unit, digest: str) -> Snapshot:
        return self.store.snapshot(root_of(unit), digest)

    def expected_states(self) -> dict[Unit, Snapshot]:
        """Return the signed states, with what was left on disk unsigned in the place of each."""
        left = (held for held in self.records.held.values() if held.in_place and not held.purged)
        others = {each.unit: self.usable(each.unit) for each in self.records.checked_out}
        return self.signed_states | others | {held.unit: self.change(held).after for held in left}

    def usable(self, unit: Unit) -> Snapshot:
        """Return the last state of a unit that was on disk and could load."""
        digests = (each.digest for each in self.records.checked_out if each.unit == unit)
        return self.state(unit, next(digests, self.records.digest(unit)))

    def standing_on_disk(self, found: Change) -> Standing:
        """Return the standing of files that differ from the version in use.

        That version is taken on trust here, as the base is in `check`. `verify` checks it.
        """
        if is_exempt(found, self.authority.policy):
            return standing_after(found, Exemption(), self.revocations)
        grounds = NoGrounds("the files on disk are not the signed ones")
        return standing_after(found, grounds, self.revocations)

    def conflict(self, unit: Unit) -> Unit | None:
        """Return another signed unit that stands where this one would."""
        signed = self.signed_states
        above = (Unit(kind, path) for path in ancestors(unit.path) for kind in UnitType)
        within = self._units_within(self.records.revision).get(unit.path, ())
        return next((each for each in (*above, *within) if each in signed and each != unit), None)

    def change(self, held: Held) -> Change:
        change = Change(
            held.unit, self.state(held.unit, held.before), self.state(held.unit, held.after)
        )
        # A reviewer names what they saw by its id, so the id must not stand for anything else.
        if change.id != held.id:
            raise SourceError(
                f"The ledger's entry for {held.id} has been edited.",
                f"Put {self.folder / storage.FILE} back from a backup.",
            )
        return change

    def hold(
        self,
        change: Change,
        kind: Kind,
        origin: str,
        replaces: Sequence[str] = (),
        session: str = "",
        read: Reader | None = None,
    ) -> Held:
        """Keep a change's content, and put it in the queue. `read` gives what is only on disk."""
        self.store.save(change.after, read)
        proposed = replace(Held.of(change, kind, origin), replaces=list(replaces), session=session)
        return self.records.hold(proposed)

    @contextmanager
    def recording(self, envelope: Envelope) -> Iterator[str]:
        """Store a statement, and give its name to the block that records its events.

        A statement with no events is a sign of a rollback, so the ledger first notes this one as
        interrupted, and takes that back when the block ends.
        """
        self.records.interrupted.append(name := name_of(envelope))
        if POLICY in self.records.signed:  # At the first install there is no ledger to write yet.
            self.commit()
        self.store.add_envelope(envelope)
        yield name
        self.records.interrupted.remove(name)

    def damaged(self) -> list[File]:
        """List the signed files that could not be put back."""
        files = (file for state in self.signed_states.values() for file in state.files)
        return [file for file in files if not self.store.is_intact(file)]

    def commit(self) -> None:
        storage.write(self.folder, self.records)

    def _read_authority(self, digest: str, reviewers_file: str | None) -> Authority:
        authority = authority_of(self.store.filled(self.state(POLICY, digest)))
        if reviewers_file:
            return authority.listing(read_reviewers(Path(reviewers_file)))
        return authority

    def _read_revocations(self, revision: int) -> Revocations:
        events = self.records.revoked.values()
        return Revocations({event.digest: event.fall for event in events if event.fall})

    def _read_signed_states(self, revision: int) -> dict[Unit, Snapshot]:
        return {unit: self.signed(unit) for unit in self.records.units() if unit not in NOTED}

    def _index_units(self, revision: int) -> dict[str, list[Unit]]:
        """Return the signed units at or under each path."""
        within: dict[str, list[Unit]] = {}
        for unit in self.signed_states:
            for path in (unit.path, *ancestors(unit.path)):
                within.setdefault(path, []).append(unit)
        return within


def authority_of(state: Snapshot) -> Authority:
    """Return the policy, reviewers and rules in a state of the policy unit."""
    files = (replace(file, path=f"{layout.GATE}/{name}") for name, file in state.by_name.items())
    try:
        return Authority.read(MemoryTree(files))
    except PolicyError as error:
        cause = error.cause.replace(f"{layout.GATE}/", f"{STATE_FOLDER}/")
        raise PolicyError(cause, error.cure.replace(" from Git's history", "")) from None


def read_reviewers(path: Path) -> Reviewers:
    if (content := DISK.read(path)) is None:
        raise PolicyError(f"There is no reviewer list at {path}.", "Put it back.")
    return Reviewers.parse(migrate_to_utf_8(content), str(path))
