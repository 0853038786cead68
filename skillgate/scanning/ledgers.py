"""What the agents' guards have to say of the units on disk. Each ledger is only read."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from skillgate.agents.enforce.gate import Gate
from skillgate.agents.enforce.opening import opened
from skillgate.agents.ledger.evidence import Verifier
from skillgate.agents.review.inventory import present
from skillgate.agents.runtimes.interface import Home
from skillgate.analysis.analyser import ANALYSER
from skillgate.core.model import Change, Snapshot, Standing, Unit


class Kept(NamedTuple):
    """A unit in the folders that a ledger guards, as it is on disk."""

    gate: Gate
    unit: Unit
    state: Snapshot
    standing: Standing | None


class Ledgers:
    def __init__(self) -> None:
        self.gates: dict[Path, Gate] = {}  # by home
        self._kept: dict[Path, dict[Path, Kept]] = {}  # by home, and then by where the unit lies

    def read(self, home: Home) -> None:
        """Check each unit of a home against its signatures. Raises SkillgateError."""
        with opened(home, read_only=True) as gate:
            self._kept[home.path] = {home.place(each.unit.path): each for each in _kept_by(gate)}
            self.gates[home.path] = gate

    def kept(self, home: Home, place: Path) -> Kept | None:
        """Return a unit as the ledger has it that this home's guard asks, if any has it."""
        if (gate := self.gates.get(home.path)) is None:
            return None
        if own := self._kept[home.path].get(place):
            return own
        asked = self._keepers(gate, place)
        theirs = next((self._kept[at][place] for at in asked if place in self._kept[at]), None)
        if theirs and (revoked := gate.ledger.revoked(theirs.unit, theirs.state)):
            return theirs._replace(standing=revoked)
        return theirs

    def _keepers(self, gate: Gate, place: Path) -> Iterator[Path]:
        """Give the home to which a ledger leaves a place, and any to which that one leaves it."""
        seen, pending = {gate.home.path}, [gate]
        while pending:
            for folder, name in pending.pop().records.shared.items():
                keeper = Path(name)
                if place.is_relative_to(folder) and keeper in self.gates and keeper not in seen:
                    seen.add(keeper)
                    pending.append(self.gates[keeper])
                    yield keeper


def hook_faults(home: Home) -> tuple[str, ...]:
    """List why an agent would not call its guard. Unlike `doctor`, this starts no hook."""
    if faults := tuple(home.hook.faults()):
        return faults
    python = home.hook.python()
    return () if shutil.which(python) else (f"Its hook needs {python}, which is not there.",)


def weaknesses(home: Home) -> list[str]:
    """List the agent's own settings that weaken its guard, or keep it out of some folder."""
    checks = (check for check in home.checks() if check.state == "problem" or check.name == "trust")
    return [f"{check.detail} {check.fix}" for check in checks]


def _kept_by(gate: Gate) -> Iterator[Kept]:
    verifier, survey = Verifier(gate.ledger, ANALYSER), gate.survey
    for unit, state, found, _ in present(gate, verifier):
        if unit not in survey.present:
            continue  # The ledger remembers it, and no longer looks at its folder.
        standing: Standing | None = found
        change = Change(unit, gate.ledger.signed(unit), state)
        if not survey.is_readable(unit):
            standing = None
        elif change.before.digest != state.digest and gate.is_other_version(change):
            others = [verifier.standing_of(version) for version in gate.versions_on_disk(change)]
            standing = max(others, key=lambda each: each.passes, default=None)
        yield Kept(gate, unit, state, standing)
