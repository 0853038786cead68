"""Changing the files on disk, in an order that loses nothing if the process is killed."""

import os
from collections.abc import Mapping, Sequence

from skillgate.agents.disk.survey import Survey
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.ledger.records import Held
from skillgate.agents.ledger.units import NOTED, meets, root_of
from skillgate.agents.runtimes.interface import Home
from skillgate.core.errors import UsageError
from skillgate.core.model import ABSENT, Change, Snapshot, Unit


def put_back(
    gate: Gate, drift: Sequence[Change], origin: str, to: Mapping[Unit, Snapshot] | None = None
) -> list[Held]:
    """Save what is on disk, and only then put back the signed bytes, or those of `to`."""
    saved = {
        change.id: gate.hold(change, "noted" if change.unit in NOTED else "drift", origin)
        for change in drift
    }
    gate.note_permissions()
    gate.ledger.commit()
    gate.disk.clear_litter(gate.survey)
    # Additions go first: one may stand where a signed folder belongs.
    for change in sorted(drift, key=lambda change: change.status != "added"):
        gate.land(change.after, (to or {}).get(change.unit, change.before), at_once=False)
        saved[change.id].in_place = False
        gate.records.log("restored", saved[change.id], origin)
    return list(saved.values())


def apply(gate: Gate, changes: Sequence[Held]) -> None:
    """Write approved changes, of which no two overlap, and make them the versions in use.

    The ledger names the changes before their files are written. So after a crash, `recover` can
    tell from the disk alone which of them happened. One look at the disk serves for all.
    """
    if not changes:
        return
    records = gate.records
    to_write = [held for held in changes if _needs_writing(gate, held)]
    units = {held.unit: held for held in to_write}
    # A draft that was made over unsigned files on disk includes them.
    included = [each for each in records.pending() if each.in_place and each.unit in units]
    if to_write:
        _write(gate, to_write, included)
    for each in included:
        if each is not units[each.unit]:
            each.in_place = False
            records.withdraw(each, note=f"{units[each.unit].id} took its place")
    for held in changes:
        records.conclude(held)
    records.landing = []
    gate.ledger.commit()


def _needs_writing(gate: Gate, held: Held) -> bool:
    is_gone = held.after == ABSENT and not os.path.lexists(gate.home.place(held.unit.path))
    return not (held.unit in NOTED or is_gone) and held.after != gate.records.digest(held.unit)


def _write(gate: Gate, changes: Sequence[Held], included: Sequence[Held]) -> None:
    known = {held.id for held in (*changes, *included)}
    paths = [held.unit.path for held in changes]
    in_the_way = [c for c in gate.drift() if c.id not in known and meets(c.unit.path, paths)]
    put_back(gate, in_the_way, "found by approve")
    found = {held.id: _on_disk(gate.home, gate.survey, held.unit) for held in changes}
    for state in found.values():
        gate.ledger.store.save(state, gate.survey.read)
    gate.records.landing = list(found)
    gate.ledger.commit()
    for held in changes:
        gate.land(found[held.id], gate.ledger.change(held).after, at_once=True)


def recover(gate: Gate) -> None:
    """Settle approvals that were cut short. One whose files were not written is still pending."""
    records = gate.records
    if not records.landing:
        return
    changes, records.landing = [records.held[id] for id in records.landing], []
    # The survey has to see the new states as signed, or it would divide the files differently.
    states = gate.ledger.signed_states | {h.unit: gate.ledger.change(h).after for h in changes}
    signed = {unit: state for unit, state in states.items() if state.files}
    survey = gate.disk.survey(gate.guarded._replace(signed=signed))
    for held in changes:
        if _on_disk(gate.home, survey, held.unit).digest == held.after:
            records.conclude(held)


def _on_disk(home: Home, survey: Survey, unit: Unit) -> Snapshot:
    if survey.root(unit.path) is None:
        raise UsageError(
            f"{home.place(unit.path)} is in none of the agent's skills folders.",
            "Put that folder back in the agent's settings, or reject the change.",
        )
    return survey.present.get(unit, Snapshot(root_of(unit)))
