"""The guarded folders of one home. Every write to them goes through here."""

import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from skillgate.agents.disk import landing
from skillgate.agents.disk.survey import BYTECODE, CLOCK_TICK_SECONDS, Survey
from skillgate.agents.ledger.store import Store
from skillgate.agents.runtimes.interface import Home
from skillgate.core.model import Snapshot, Unit
from skillgate.core.policy.agent import AgentPolicy


class Guarded(NamedTuple):
    """What the ledger has to say about which files are guarded, and how they divide into units."""

    policy: AgentPolicy
    signed: Mapping[Unit, Snapshot]
    unadopted: tuple[str, ...]
    shared: tuple[str, ...]


class Disk:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._last: tuple[Guarded, Survey] | None = None

    def survey(self, guarded: Guarded) -> Survey:
        """Look at the folders. The last look serves until the question differs, or we write."""
        if self._last is None or self._last[0] != guarded:
            home = self._home
            places = [p for p in home.places if home.name(p.path) not in guarded.unadopted]
            shared = list(map(Path, guarded.shared))
            left_out = [home.place(name) for name in guarded.unadopted]
            survey = Survey(home, guarded.policy, guarded.signed, places, shared, left_out)
            self._last = guarded, survey
        return self._last[1]

    def land(
        self, store: Store, private: landing.Modes, found: Snapshot, wanted: Snapshot, at_once: bool
    ) -> None:
        """Turn the files that were `found` into those `wanted`, as `landing.land` describes."""
        self._last = None
        landing.land(self._home, store, private, found, wanted, at_once)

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
