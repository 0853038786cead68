"""The standing of each unit that an agent has, and the changes that gave it its capabilities."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from skillgate.agents.enforce.gate import Gate
from skillgate.agents.enforce.opening import opened
from skillgate.agents.ledger.evidence import Verifier
from skillgate.agents.ledger.ledger import Ledger
from skillgate.agents.ledger.units import root_of
from skillgate.agents.runtimes.interface import Home
from skillgate.analysis.analyser import ANALYSER
from skillgate.core import pins
from skillgate.core.approval.verdict import is_exempt
from skillgate.core.files import real
from skillgate.core.inventory import Entry, Past, holdings
from skillgate.core.model import Change, Mode, Snapshot, Standing, State, Unit
from skillgate.core.model.inventory import Holding
from skillgate.core.standing import standing_with_pins
from skillgate.repo.denying import already_doing
from skillgate.scope.borrowing import borrowed


class Present(NamedTuple):
    unit: Unit
    state: Snapshot
    standing: Standing
    reviewed_pins: Mapping[str, str] = {}  # by a link's id, the digest of the unit that it leads to


def present(gate: Gate, verifier: Verifier) -> Iterator[Present]:
    """Give each unit as it is on disk. `verify` and `inventory` both count these."""
    units = list(_on_disk(gate, verifier))
    held = {each.unit: _pins_of(gate, each) for each in units}
    # The guard follows a link to a skill, and holds what is there as a unit of its own.
    reviewed = {
        each.unit.path: each.state.digest
        for each in units
        if each.standing.state is State.REVIEWED and not held[each.unit]
    }
    for unit, state, signed, _ in units:
        links = (pin for pin in held[unit] if pin.file.mode is Mode.LINK)
        targets = {pin.id: gate.home.name(real(gate.home.place(pin.file.path))) for pin in links}
        seen = {id: reviewed[target] for id, target in targets.items() if target in reviewed}
        unseen = sorted({pin.file.path for pin in held[unit] if pin.id not in seen})
        yield Present(unit, state, standing_with_pins(signed, unseen), seen)


def _pins_of(gate: Gate, found: Present) -> list[pins.Pin]:
    if not found.standing.is_good:
        return []
    files = Snapshot(found.state.root, tuple(filter(pins.may_pin, found.state.files)))
    return list(pins.pins_in(gate.filled(Change(found.unit, Snapshot(), files)).after.files))


def _on_disk(gate: Gate, verifier: Verifier) -> Iterator[Present]:
    differing = {change.unit: change for change in gate.differences()}
    for unit in sorted(gate.ledger.signed_states.keys() | differing.keys()):
        if unit not in differing:
            yield Present(unit, gate.ledger.signed(unit), verifier.standing(unit))
        elif (change := differing[unit]).after.files:
            yield Present(unit, change.after, gate.ledger.standing_on_disk(change))


def holdings_of(homes: Sequence[Home]) -> tuple[Holding, ...]:
    """Say what each unit of these homes can do, and who approved that."""
    found: list[Holding] = []
    for home in homes:
        with opened(home, read_only=True) as gate:
            entries, deny = list(_entries(gate)), gate.ledger.authority.policy.deny
        found += holdings(ANALYSER, entries, borrowed([entry.whole for entry in entries]), deny)
    return tuple(found)


def already_denied(ledger: Ledger, change: Change) -> list[str]:
    """Name the units in use that already do what a change to the policy is about to deny."""

    def wholes() -> list[Change]:
        states = {unit: ledger.store.filled(ledger.signed(unit)) for unit in ledger.signed_states}
        return [Change(unit, Snapshot(root_of(unit)), states[unit]) for unit in sorted(states)]

    return already_doing(ANALYSER, change, wholes)


def _entries(gate: Gate) -> Iterator[Entry]:
    verifier = Verifier(gate.ledger, ANALYSER)
    for unit, state, standing, reviewed_pins in present(gate, verifier):
        whole = gate.filled(Change(unit, Snapshot(root_of(unit)), state))
        exempt = is_exempt(Change(unit, state, state), gate.ledger.authority.policy)
        yield Entry(whole, standing, _past(gate, verifier, unit, state), exempt, reviewed_pins)


def _past(gate: Gate, verifier: Verifier, unit: Unit, state: Snapshot) -> Iterator[Past]:
    if state != gate.ledger.signed(unit):
        yield Past(gate.filled(Change(unit, gate.ledger.signed(unit), state)))
    for version, standing in verifier.lineage(unit):
        before, after = (gate.ledger.state(unit, d) for d in (version.before, version.digest))
        yield Past(gate.filled(Change(unit, before, after)), standing.reviewers, standing.time)
