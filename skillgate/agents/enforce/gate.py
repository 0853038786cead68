"""One guarded home, opened under its lock: the ledger, the store and the disk together."""

import os
import stat
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from skillgate.agents.disk.survey import BYTECODE, Survey, overlap, root_of
from skillgate.agents.enforce.drafts import copies
from skillgate.agents.hook.watch import STATE_FOLDER
from skillgate.agents.ledger import records as ledger_file
from skillgate.agents.ledger.records import NOTED, POLICY, Held, Kind, Ledger
from skillgate.agents.ledger.store import Store
from skillgate.agents.runtimes.interface import Home
from skillgate.core import layout
from skillgate.core.approval.authority import Authority
from skillgate.core.approval.reviewers import Reviewers
from skillgate.core.approval.verdict import is_exempt
from skillgate.core.errors import PolicyError, SourceError, UsageError
from skillgate.core.files import DISK
from skillgate.core.model import Change, File, Snapshot, Unit
from skillgate.core.tree import MemoryTree


def is_installed(home: Path) -> bool:
    return os.path.lexists(home / STATE_FOLDER / ledger_file.FILE)


@contextmanager
def opened(home: Home, *, read_only: bool = False) -> Iterator["Gate"]:
    """The ledger is written when the block ends without an error."""
    if not is_installed(home.path):
        raise UsageError(
            f"skillgate does not guard {home.path}.",
            f"Run `{home.install_command}`.",
        )
    with ledger_file.lock(home.state, shared=read_only):
        gate = Gate(home, Ledger.read(home.state))
        gate.recover()
        yield gate
        if not read_only:
            gate.commit()
            copies.update(gate)


def authority_of(state: Snapshot) -> Authority:
    """The policy, reviewers and rules in a state of the policy unit."""
    files = (replace(file, path=f"{layout.GATE}/{name}") for name, file in state.by_name.items())
    try:
        return Authority.read(MemoryTree(files))
    except PolicyError as error:
        cause = error.cause.replace(f"{layout.GATE}/", f"{STATE_FOLDER}/")
        raise PolicyError(cause, error.cure.replace(" from Git's history", "")) from None


class Gate:
    def __init__(self, home: Home, ledger: Ledger) -> None:
        self.home = home
        self.ledger = ledger
        self.store = Store(home.state)

    @cached_property
    def authority(self) -> Authority:
        """As last signed. An edit to the policy or the reviewers has no force until it is, too."""
        authority = authority_of(self.store.filled(self.signed(POLICY)))
        if listed := self.ledger.reviewers_file:
            return authority.listing(read_reviewers(Path(listed)))
        return authority

    @cached_property
    def survey(self) -> Survey:
        places = self.home.places if self.ledger.has_places else ()
        policy, shared = self.authority.policy.agent, list(map(Path, self.ledger.shared))
        return Survey(self.home, policy, self.signed_states, places, shared)

    def standing(self) -> dict[Unit, Snapshot]:
        """The signed states, but for what has been left on disk unsigned."""
        left = (held for held in self.ledger.held.values() if held.in_place and not held.purged)
        return self.signed_states | {held.unit: self.change(held).after for held in left}

    @property
    def signed_states(self) -> dict[Unit, Snapshot]:
        """The skills and loose files that have signed content."""
        return {unit: self.signed(unit) for unit in self.ledger.units() if unit not in NOTED}

    def conflict(self, unit: Unit) -> Unit | None:
        """Another signed unit that stands where this one would."""
        others = (other for other in self.ledger.units() if other != unit and other not in NOTED)
        return next((other for other in others if overlap(unit, other)), None)

    def use_reviewers(self, listed: Path) -> None:
        self.ledger.reviewers_file = str(listed)
        vars(self).pop("authority", None)

    def look_again(self) -> None:
        vars(self).pop("survey", None)

    def note_permissions(self) -> None:
        """What its owner keeps private comes back so. A change that is not signed opens nothing."""
        drifted = [change.unit.path for change in self.drift()]
        modes = dict(self.ledger.private)
        for path, mode in self.survey.permissions().items():
            if not (mode & stat.S_IROTH and any(layout.is_under(path, u) for u in drifted)):
                modes[path] = mode
        self.ledger.private = {p: m for p, m in sorted(modes.items()) if not m & stat.S_IROTH}

    def damaged(self) -> list[File]:
        """The signed files that could not be put back."""
        files = (file for state in self.signed_states.values() for file in state.files)
        return [file for file in files if not self.store.is_intact(file)]

    def mend(self) -> None:
        """Replace each damaged copy whose file is still on disk as it was signed."""
        for file in self.damaged():
            with suppress(SourceError):
                self.store.keep(file, self.survey.read)

    def commit(self) -> None:
        self.ledger.write(self.home.state)

    def signed(self, unit: Unit) -> Snapshot:
        return self.store.snapshot(root_of(unit), self.ledger.digest(unit))

    def change(self, held: Held) -> Change:
        before, after = (
            self.store.snapshot(root_of(held.unit), d) for d in (held.before, held.after)
        )
        change = Change(held.unit, before, after)
        # A reviewer names what they saw by its id, so the id must not stand for anything else.
        if change.id != held.id:
            raise SourceError(
                f"The ledger's entry for {held.id} has been edited.",
                f"Put {self.home.state / ledger_file.FILE} back from a backup.",
            )
        return change

    def filled(self, change: Change) -> Change:
        """The change with its content in memory, for review."""
        after = self.store.filled(change.after, self.survey.read)
        return Change(change.unit, self.store.filled(change.before), after)

    def drift(self) -> list[Change]:
        """Every skill or loose file that is not on disk as it was signed."""
        present = self.survey.present
        # A folder that was only taken out of the settings is no longer the agent's concern.
        expected = {
            unit
            for unit in self.ledger.units()
            if unit not in NOTED
            and not self.survey.is_reserved(unit.path)
            and (self.survey.root(unit.path) or not os.path.lexists(self.home.place(unit.path)))
        }
        changes = (
            Change(unit, self.signed(unit), present.get(unit, Snapshot(root_of(unit))))
            for unit in sorted(expected | present.keys())
            if unit not in present or present[unit].digest != self.ledger.digest(unit)
        )
        return [change for change in changes if not is_exempt(change, self.authority.policy)]

    def noted(self) -> dict[Unit, Snapshot]:
        """The present state of everything in NOTED."""
        state = self.home.state
        rules = sorted(path for path in (state / "rules").rglob("*") if path.is_file())
        contents = {
            p: DISK.read(p) for p in (state / "policy.toml", state / "allowed_signers", *rules)
        }
        files = (
            File.of(self.home.name(p), text) for p, text in contents.items() if text is not None
        )
        return {POLICY: Snapshot.of(POLICY.path, files), **self.home.standing_instructions()}

    def hold(
        self,
        change: Change,
        kind: Kind,
        origin: str,
        replaces: Sequence[str] = (),
        session: str = "",
    ) -> Held:
        """Keep a change's content, and put it in the queue."""
        self.store.save(change.after, self.survey.read)
        proposed = replace(Held.of(change, kind, origin), replaces=list(replaces), session=session)
        return self.ledger.hold(proposed)

    def restore(
        self, drift: Sequence[Change], origin: str, to: Mapping[Unit, Snapshot] | None = None
    ) -> list[Held]:
        """Save what is on disk, and only then put back the signed bytes, or those of `to`."""
        from skillgate.agents.disk.landing import land

        saved = {
            change.id: self.hold(change, "noted" if change.unit in NOTED else "drift", origin)
            for change in drift
        }
        self.note_permissions()
        self.commit()
        self.clear_litter()
        # Additions go first: one may stand where a signed folder belongs.
        for change in sorted(drift, key=lambda change: change.status != "added"):
            land(self, change.after, (to or {}).get(change.unit, change.before), False)
            saved[change.id].in_place = False
            self.ledger.log("restored", saved[change.id], origin)
            self.look_again()
        return list(saved.values())

    def apply(self, held: Held) -> None:
        """Write an approved change, and make it the signed state.

        The ledger names the change before its files are written. So after a crash, `recover`
        can tell from the disk alone whether it happened.
        """
        from skillgate.agents.disk.landing import land

        wanted = self.change(held).after
        is_gone = not wanted.files and not os.path.lexists(self.home.place(held.unit.path))
        if not (held.unit in NOTED or is_gone) and held.after != self.ledger.digest(held.unit):
            # A draft that was made over what stands on disk has that in it.
            under = [h for h in self.ledger.pending() if h.in_place and h.unit == held.unit]
            known = {held.id, *(each.id for each in under)}
            in_the_way = [
                change
                for change in self.drift()
                if overlap(change.unit, held.unit) and change.id not in known
            ]
            self.restore(in_the_way, "found by approve")
            found = self._on_disk(held.unit)
            self.store.save(found, self.survey.read)
            self.ledger.landing = held.id
            self.commit()
            land(self, found, wanted, True)
            for each in (each for each in under if each is not held):
                each.in_place = False
                self.ledger.withdraw(each, note=f"{held.id} took its place")
        self.ledger.conclude(held)
        self.commit()
        vars(self).pop("authority", None)
        self.look_again()

    def recover(self) -> None:
        """Settle an approval that was cut short. Unless it landed, it is still pending."""
        if self.ledger.landing is None:
            return
        held, self.ledger.landing = self.ledger.held[self.ledger.landing], None
        before = self.ledger.signed.copy()
        # The survey has to see the new state as signed, or it would divide the files differently.
        self.ledger.signed[held.unit] = ledger_file.Signed(held.unit, held.after, [], "")
        landed = self._on_disk(held.unit).digest == held.after
        self.ledger.signed = before
        self.look_again()
        if landed:
            self.ledger.conclude(held)

    def clear_litter(self) -> None:
        """Bytecode overrides the source beside it, so it is deleted and not merely ignored."""
        for place in self.survey.litter:
            with suppress(OSError):
                place.unlink()
                while BYTECODE in (place := place.parent).parts:
                    place.rmdir()
        if self.survey.litter:
            self.look_again()

    def _on_disk(self, unit: Unit) -> Snapshot:
        if self.survey.root(unit.path) is None:
            raise UsageError(
                f"{self.home.place(unit.path)} is in none of the agent's skills folders.",
                "Put that folder back in the agent's settings, or reject the change.",
            )
        return self.survey.present.get(unit, Snapshot(root_of(unit)))


def read_reviewers(path: Path) -> Reviewers:
    if (content := DISK.read(path)) is None:
        raise PolicyError(f"There is no reviewer list at {path}.", "Put it back.")
    return Reviewers.parse(content, str(path))
