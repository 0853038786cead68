"""The guarded folders of one home. Every write to them goes through here."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from skillgate.agents.disk import landing
from skillgate.agents.disk.survey import BYTECODE, CLOCK_TICK_SECONDS, Survey
from skillgate.agents.ledger.content import hashed
from skillgate.agents.ledger.store import PRIVATE, Store
from skillgate.agents.runtimes.interface import Home
from skillgate.core.model import File, Snapshot, Unit
from skillgate.core.policy.agent import AgentPolicy


class Guarded(NamedTuple):
    """What the ledger has to say about which files are guarded, and how they divide into units."""

    policy: AgentPolicy
    signed: Mapping[Unit, Snapshot]
    unadopted: tuple[str, ...]
    shared: tuple[str, ...]


def _without(state: Snapshot, paths: set[str]) -> Snapshot:
    return Snapshot.of(state.root, (file for file in state.files if file.path not in paths))


class Disk:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._last: tuple[Guarded, Survey] | None = None
        self._data: set[str] = set()  # the signed files that are state
        self._parts = {home.name(p.path.resolve()): p.part for p in home.places if p.part}

    def survey(self, guarded: Guarded) -> Survey:
        """Look at the folders. The last look serves until the question differs, or we write."""
        if self._last is None or self._last[0] != guarded:
            home = self._home
            places = [p for p in home.places if home.name(p.path) not in guarded.unadopted]
            shared = list(map(Path, guarded.shared))
            left_out = [home.place(name) for name in guarded.unadopted]
            survey = Survey(home, guarded.policy, guarded.signed, places, shared, left_out)
            self._last, self._data = (guarded, survey), set(survey.data)
        return self._last[1]

    def land(
        self, store: Store, private: landing.Modes, found: Snapshot, wanted: Snapshot, at_once: bool
    ) -> None:
        """Turn the files that were `found` into those `wanted`, as `landing.land` describes."""
        self._last = None
        for file in (*found.files, *wanted.files):
            if part := self._parts.get(file.path):
                landing.land_part(self._home.place(file.path), part, store, found, wanted)
                return
        # A signed data file that is state is only a first version, for where there is none.
        data = self._data & {file.path for file in (*found.files, *wanted.files)}
        in_use = {path for path in data if os.path.lexists(self._home.place(path))}
        found, wanted = _without(found, data), _without(wanted, in_use)
        landing.land(self._home, store, private, found, wanted, at_once)

    def give_back(self, store: Store, root: str, base: File | None, file: File) -> bool:
        """Write a held file that is now state, unless something newer than its `base` is there."""
        place, found = self._home.place(file.path), []
        if os.path.lexists(place):
            is_plain = place.is_file() and not place.is_symlink()
            if not (base and is_plain and hashed(file.path, place, base.mode) == base):
                return False
            found = [base]
        self._last = None
        before, after = Snapshot.of(root, found), Snapshot.of(root, [file])
        landing.land(self._home, store, {file.path: PRIVATE}, before, after, at_once=False)
        return True

    def clear_litter(self, survey: Survey) -> None:
        """Delete bytecode and special files.

        Bytecode overrides the source beside it, so it is deleted and not merely ignored.
        """
        for place in survey.litter:
            self._last = None
            with suppress(OSError):
                place.unlink()
                while BYTECODE in (place := place.parent).parts:
                    place.rmdir()

    def let_settle(self, survey: Survey) -> None:
        """Wait, if a survey came too soon after a write to be relied on. The next one is new."""
        if not survey.is_settled:
            time.sleep(CLOCK_TICK_SECONDS)
            self._last = None
