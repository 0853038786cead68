"""Changing the files on disk, in an order that loses nothing if the process is killed."""

import os
from collections.abc import Mapping, Sequence

from skillgate.agents.disk.survey import Survey
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.ledger.records import Held
from skillgate.agents.ledger.units import NOTED, overlap, root_of
from skillgate.agents.runtimes.interface import Home
from skillgate.core.errors import UsageError
from skillgate.core.model import Change, Snapshot, Unit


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


def apply(gate: Gate, held: Held) -> None:
    """Write an approved change, and make it the version in use.

    The ledger names the change before its files are written. So after a crash, `recover` can tell
    from the disk alone whether it happened.
    """
    wanted, records = gate.ledger.change(held).after, gate.records
    is_gone = not wanted.files and not os.path.lexists(gate.home.place(held.unit.path))
    if not (held.unit in NOTED or is_gone) and held.after != records.digest(held.unit):
        # A draft that was made over unsigned files on disk includes them.
        included = [each for each in records.pending() if each.in_place and each.unit == held.unit]
        known = {held.id, *(each.id for each in included)}
        in_the_way = [c for c in gate.drift() if overlap(c.unit, held.unit) and c.id not in known]
        put_back(gate, in_the_way, "found by approve")
        found = _on_disk(gate.home, gate.survey, held.unit)
        gate.ledger.store.save(found, gate.survey.read)
        records.landing = held.id
        gate.ledger.commit()
        gate.land(found, wanted, at_once=True)
        for each in included:
            if each is not held:
                each.in_place = False
                records.withdraw(each, note=f"{held.id} took its place")
    records.conclude(held)
    gate.ledger.commit()


def recover(gate: Gate) -> None:
    """Settle an approval that was cut short. Unless its files were written, it is still pending."""
    records = gate.records
    if records.landing is None:
        return
    held, records.landing = records.held[records.landing], None
    # The survey has to see the new state as signed, or it would divide the files differently.
    states = gate.ledger.signed_states | {held.unit: gate.ledger.change(held).after}
    signed = {unit: state for unit, state in states.items() if state.files}
    survey = gate.disk.survey(gate.guarded._replace(signed=signed))
    if _on_disk(gate.home, survey, held.unit).digest == held.after:
        records.conclude(held)


def _on_disk(home: Home, survey: Survey, unit: Unit) -> Snapshot:
    if survey.root(unit.path) is None:
        raise UsageError(
            f"{home.place(unit.path)} is in none of the agent's skills folders.",
            "Put that folder back in the agent's settings, or reject the change.",
        )
    return survey.present.get(unit, Snapshot(root_of(unit)))
