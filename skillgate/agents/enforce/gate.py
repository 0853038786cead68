"""One guarded home: its ledger, its files on disk, and how the two differ."""

import hashlib
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from skillgate.agents.disk import checkouts
from skillgate.agents.disk.disk import Disk, Guarded
from skillgate.agents.disk.survey import Survey
from skillgate.agents.hook import watch
from skillgate.agents.ledger.lapses import Lapses
from skillgate.agents.ledger.ledger import Ledger
from skillgate.agents.ledger.records import Held, Kind, Version
from skillgate.agents.ledger.units import CRON, POLICY, root_of
from skillgate.agents.runtimes.interface import Home
from skillgate.core.errors import SourceError
from skillgate.core.files import DISK
from skillgate.core.layout import REVOCATIONS, is_under
from skillgate.core.model import ABSENT, Change, File, Snapshot, Standing, Unit, UnitType


class Gate:
    """A home's ledger and disk together, for the work that needs both."""

    def __init__(self, home: Home, ledger: Ledger) -> None:
        self.home = home
        self.ledger = ledger
        self.records = ledger.records
        self.disk = Disk(home)
        # Each is remembered by all that it depends on, so neither can go stale.
        self._lapsed = lru_cache(1)(self._find_lapsed)
        self._drift = lru_cache(1)(self._find_drift)

    @property
    def guarded(self) -> Guarded:
        policy, records = self.ledger.authority.policy.agent, self.records
        return Guarded(policy, self.ledger.signed_states, (*records.unadopted,), (*records.shared,))

    @property
    def survey(self) -> Survey:
        """What is on disk now."""
        return self.disk.survey(self.guarded)

    def look_again(self) -> None:
        """Work out anew what the agent loads, after a file that names others has been rewritten."""
        self.home = type(self.home)(self.home.path)
        self.disk = Disk(self.home)

    def differences(self) -> list[Change]:
        """List every skill or loose file that is not on disk as the ledger has it."""
        survey = self.survey
        # A folder that was only taken out of the settings is no longer the agent's concern.
        expected = {
            unit
            for unit in self.ledger.signed_states
            if not (survey.is_reserved(unit.path) or self._is_let_go(unit))
            and (survey.root(unit.path) or not os.path.lexists(self.home.place(unit.path)))
        }
        present = survey.present
        found = [
            Change(unit, self.ledger.signed(unit), present.get(unit, Snapshot(root_of(unit))))
            for unit in sorted(expected | present.keys())
            if unit not in present or present[unit].digest != self.records.digest(unit)
        ]
        self.records.recall(found)  # It may have been rejected or signed long ago.
        return found

    def _is_let_go(self, unit: Unit) -> bool:
        return self.survey.root(unit.path) is None and self.home.has_left(unit.path)

    def drift(self) -> list[Change]:
        """List the differences that the agent must not use."""
        return list(self._drift(self.survey, self.records.revision))

    def _find_drift(self, survey: Survey, revision: int) -> list[Change]:
        differences = (c for c in self.differences() if not self.is_other_version(c))
        return [c for c in differences if not self.ledger.standing_on_disk(c).passes]

    def refused(self) -> list[Change]:
        """List what may not load: what has lapsed, and all drift but a person's instructions."""
        return [*self._refused_drift(), *self.lapsed()]

    def _refused_drift(self) -> list[Change]:
        return [change for change in self.drift() if not self.is_in_use(change)]

    def lapsed(self) -> dict[Change, Standing]:
        """Return each version on disk whose signatures no longer count, as if it were new."""
        drifting = {change.unit for change in self._refused_drift()}
        lapsed = self._lapsed(self.survey, self.records.revision).items()
        return {change: standing for change, standing in lapsed if change.unit not in drifting}

    def _find_lapsed(self, survey: Survey, revision: int) -> dict[Change, Standing]:
        differing = {change.unit: change for change in self.differences()}
        lapses, found = Lapses(self.ledger), {}
        for unit, state in survey.present.items():
            versions = self.versions_on_disk(differing[unit]) if unit in differing else []
            if not versions and self.records.digest(unit) != ABSENT:
                versions = [self.records.signed[unit]]  # It is on disk, or an edit builds on it.
            standings = []
            for version in reversed(versions):
                if not (standing := lapses.of(version)):
                    break
                standings.append(standing)
            if versions and len(standings) == len(versions) and not self.home.is_default(state):
                found[Change(unit, Snapshot(root_of(unit)), state)] = standings[0]
        return found

    def waits_for_entry(self, change: Change) -> bool:
        """Whether a change matters only in its unlisted folder. A skill also loads by name."""
        return change.unit.type is not UnitType.SKILL and bool(
            self.home.entrances(change.unit.path)
        )

    def is_in_use(self, change: Change) -> bool:
        held = self.records.held.get(change.id)
        is_own = bool(held and held.by_hand and held.status != "rejected")
        return is_own and not self.ledger.revoked(change.unit, change.after)

    def is_other_version(self, change: Change) -> bool:
        """Whether what is on disk may load, though it is not the version in use."""
        is_default = all(map(self.home.is_default, (change.before, change.after)))
        return is_default or bool(self.versions_on_disk(change))

    def versions_on_disk(self, change: Change) -> list[Version]:
        """List the signed versions that a checkout's files equal, from any branch or worktree."""
        if not change.after.files or self.ledger.revoked(change.unit, change.after):
            return []
        units = (Unit(change.unit.type, path) for path in self.home.twins(change.unit.path))
        versions = (version for unit in units for version in self.records.versions.get(unit, []))
        return [version for version in versions if version.digest == change.after.digest]

    def checkout_tops(self) -> set[Path]:
        """Return the top folder of each Git checkout that the agent loads from."""
        tops = (checkouts.top_of(self.home.place(unit.path)) for unit in self.survey.present)
        return {top for top in tops if top}

    def pull_signs(self) -> list[Path]:
        """List the paths that change when Git brings a trusted repository's revocation."""
        signs = []
        for top in self.checkout_tops() if self.ledger.authority.policy.trusted_by_agent else ():
            signs.append(top / REVOCATIONS)
            if (top / REVOCATIONS).is_dir():
                signs.append(top / ".git/FETCH_HEAD")
        return signs

    def pull_mark(self) -> str:
        """Return a text that stands for the state of those paths, or "" if none exists."""
        found = watch.fingerprint(watch.glance(map(str, self.pull_signs())))
        return hashlib.sha256(os.fsencode(found)).hexdigest() if found else ""

    def has_new_pull(self) -> bool:
        """Whether a checkout may hold a revocation that the ledger has yet to take."""
        return self.pull_mark() not in ("", self.records.pulled)

    def noted(self) -> dict[Unit, Snapshot]:
        """Return the present state of everything in NOTED."""
        state = self.home.state
        rules = sorted(path for path in (state / "rules").rglob("*") if path.is_file())
        contents = {
            p: DISK.read(p) for p in (state / "policy.toml", state / "allowed_signers", *rules)
        }
        files = (
            File.of(self.home.name(p), text) for p, text in contents.items() if text is not None
        )
        return {POLICY: Snapshot.of(POLICY.path, files), **self.home.standing_instructions()}

    def pause_jobs(self) -> None:
        """Let only the signed jobs run."""
        if CRON.path not in self.records.unadopted:
            self.home.pause_jobs(self._signed_jobs())

    def unsigned_job(self, called: str) -> str | None:
        if CRON.path in self.records.unadopted:
            return None
        return self.home.unsigned_job(self._signed_jobs(), called)

    def _signed_jobs(self) -> Snapshot:
        jobs = self.ledger.signed(CRON)
        has_lapsed = jobs.files and Lapses(self.ledger).of(self.records.signed[CRON])
        return Snapshot(jobs.root) if has_lapsed else jobs

    def is_gits(self, change: Change, target: Snapshot) -> bool:
        """Whether putting `target` in the place of a change would undo what Git has checked out."""
        signed = self._signed_before(change.unit)
        return checkouts.is_gits(self.home, self.ledger.store, change, target, signed)

    def is_written_here(self, change: Change, stood: Snapshot) -> bool:
        """Whether a change to what `stood` is an edit that Git did not bring, committed or not."""
        if not self.is_gits(change, stood):
            return True
        signed = self._signed_before(change.unit)
        return checkouts.is_committed_edit(self.home, self.ledger.store, change, stood, signed)

    def _signed_before(self, unit: Unit) -> Iterator[Snapshot]:
        """Give every version that a unit has had. The past is read only if this is."""
        self.records.recall_all()
        for version in self.records.versions.get(unit, []):
            yield self.ledger.state(unit, version.digest)

    def filled(self, change: Change) -> Change:
        """Return the change with its content in memory, for review."""
        store = self.ledger.store
        return Change(
            change.unit, store.filled(change.before), store.filled(change.after, self.survey.read)
        )

    def hold(
        self,
        change: Change,
        kind: Kind,
        origin: str,
        replaces: Sequence[str] = (),
        session: str = "",
    ) -> Held:
        """Put a change in the queue, copying its content from disk where necessary."""
        return self.ledger.hold(change, kind, origin, replaces, session, self.survey.read)

    def land(self, found: Snapshot, wanted: Snapshot, *, at_once: bool) -> None:
        """Replace files on disk. The caller has saved those that were `found`."""
        self.disk.land(self.ledger.store, self.records.private, found, wanted, at_once)

    def note_permissions(self) -> None:
        """Remember which files are private, so that they are put back so.

        An unsigned change can make a file private, and cannot make one public.
        """
        drifted = [change.unit.path for change in self.drift()]
        modes = dict(self.records.private)
        for path, mode in self.survey.permissions().items():
            if not (mode & stat.S_IROTH and any(is_under(path, unit) for unit in drifted)):
                modes[path] = mode
        self.records.private = {p: m for p, m in sorted(modes.items()) if not m & stat.S_IROTH}

    def mend(self) -> None:
        """Replace each damaged copy in the store whose file is still on disk as it was signed."""
        for file in self.ledger.damaged():
            with suppress(SourceError):
                self.ledger.store.keep(file, self.survey.read)
