"""Taking revoked versions out of use. The newest good version takes the place of each.

The ledger changes first. From then on the revoked files are drift, so they cannot load even if
the process is killed before it replaces them. The store keeps every version.
"""

from collections.abc import Sequence
from typing import NamedTuple

from skillgate.agents.enforce import applying
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.ledger.evidence import Verifier
from skillgate.agents.ledger.ledger import Ledger
from skillgate.agents.ledger.units import NOTED
from skillgate.core.model import ABSENT, Revocations, Unit


class Replacement(NamedTuple):
    """What the agent loads in the place of a revoked version."""

    unit: Unit
    revoked: str
    instead: str  # ABSENT if the unit is withdrawn


def replacements(ledger: Ledger, verifier: Verifier, revocations: Revocations) -> list[Replacement]:
    """Work out what would take the place of each version in use that is revoked."""
    found = []
    for unit, state in ledger.signed_states.items():
        if revocations.of(state):
            good = (
                version.digest
                for version in reversed(ledger.records.versions[unit])
                if not revocations.of(ledger.state(unit, version.digest))
                and verifier.standing_of(version).passes
            )
            found.append(Replacement(unit, state.digest, next(good, ABSENT)))
    return found


def record(gate: Gate, verifier: Verifier) -> list[Replacement]:
    """Take the ledger back from each revoked version in use. `put_in_place` has to follow."""
    found = replacements(gate.ledger, verifier, gate.ledger.revocations)
    for unit, _, instead in found:
        gate.records.fall_back(unit, instead)
    gate.records.checked_out = [
        each
        for each in gate.records.checked_out
        if not gate.ledger.revoked(each.unit, gate.ledger.state(each.unit, each.digest))
    ]
    return found


def put_in_place(gate: Gate, replaced: Sequence[Replacement]) -> dict[Unit, str]:
    """Replace the revoked files on disk, unless they are Git's. Say what became of each unit."""
    gate.note_permissions()
    gate.ledger.commit()
    was = {each.unit: each.revoked for each in replaced}
    said = {
        unit: "It is withdrawn." if instead == ABSENT else f"It is back at {instead}."
        for unit, _, instead in replaced
    }
    in_store, to_save = [], []
    for change in gate.drift():
        is_concerned = change.unit in was or gate.ledger.revoked(change.unit, change.after)
        if change.unit in NOTED or not is_concerned or not gate.survey.root(change.unit.path):
            continue
        if not gate.survey.is_readable(change.unit) or gate.is_gits(change, change.before):
            said[change.unit] = (
                "It stays on disk, and is refused. Pull or check out a good version."
            )
        elif change.after.digest == was.get(change.unit):
            in_store.append(change)
        else:
            to_save.append(change)
            said.setdefault(change.unit, "It is set aside.")
    if to_save:
        applying.put_back(gate, to_save, "found by a revocation")
    for change in in_store:
        gate.ledger.store.save(change.after, gate.survey.read)  # Its copy may be damaged.
    for change in in_store:
        gate.land(change.after, change.before, at_once=True)
    return said
