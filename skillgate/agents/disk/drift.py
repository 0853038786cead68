"""Setting drift aside."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from skillgate.agents.disk import watchfile
from skillgate.agents.ledger.guarded import Gate
from skillgate.agents.ledger.records import CRON, POLICY, SOUL, Held
from skillgate.errors import SkillgateError
from skillgate.layout import is_under
from skillgate.model import Change

# Restoring a link can uncover more drift behind it.
_PASSES = 3


@dataclass
class Sweep:
    restored: list[Held] = field(default_factory=list)
    left: list[Change] = field(default_factory=list)  # unsigned and still on disk
    failures: list[str] = field(default_factory=list)


def sweep(gate: Gate, origin: str, *, by_agent: bool = False) -> Sweep:
    """Save all drift, and put back the signed bytes wherever that is allowed."""
    refusing = gate.authority.policy.agent.on_drift == "refuse"

    def may_undo(change: Change) -> bool:
        held = gate.ledger.held.get(change.id)
        new_from_agent = by_agent and not (held and held.in_place)
        return _is_in_known_folder(gate, change) and (new_from_agent or not refusing)

    result = _undo(gate, may_undo, origin)
    for change in (change for change in result.left if gate.survey.is_readable(change.unit)):
        with suppress(SkillgateError):  # it is still on disk, so nothing is lost
            _record_in_place(gate, change, origin)
    left = {change.id for change in result.left}
    for held in gate.ledger.held.values():
        held.in_place = held.id in left
    for root in map(gate.home.name, gate.survey.roots):
        clean = not any(is_under(change.unit.path, root) for change in result.left)
        if clean and root not in gate.ledger.roots:
            gate.ledger.roots.append(root)
    return result


def restore(gate: Gate, chosen: Callable[[str], bool] | None) -> Sweep:
    """At the owner's request. The policy and SOUL.md go back only if they are `chosen`."""
    if chosen is None:
        return _undo(gate, lambda change: _is_in_known_folder(gate, change), "on disk")
    result = _undo(gate, lambda change: chosen(change.unit.path), "on disk")
    result.left = [change for change in result.left if chosen(change.unit.path)]
    for unit, state in gate.noted().items():
        if unit != CRON and chosen(unit.path) and state.digest != gate.ledger.digest(unit):
            if not state.files and unit != POLICY:
                # A runtime's default stands in for a deleted one, and counts as no file.
                gate.home.place(SOUL.path).unlink(missing_ok=True)
            result.restored += gate.restore([Change(unit, gate.signed(unit), state)], "on disk")
    return result


def _undo(gate: Gate, may_undo: Callable[[Change], bool], origin: str) -> Sweep:
    result = Sweep()
    for _ in range(_PASSES):
        gate.clear_litter()
        watchfile.settle(gate)
        # What cannot be read cannot be saved, so it is not overwritten either.
        undo = [c for c in gate.drift() if may_undo(c) and gate.survey.is_readable(c.unit)]
        if not undo or result.failures:
            break
        try:
            result.restored += gate.restore(undo, origin)
        except SkillgateError:
            # One skill that cannot be written must not leave the others unsigned.
            gate.look_again()
            _restore_each(gate, {change.id for change in undo}, origin, result)
    result.left = gate.drift()
    return result


def _is_in_known_folder(gate: Gate, change: Change) -> bool:
    """A folder that has just been added to the settings is not emptied."""
    root = gate.survey.root(change.unit.path)
    return root is not None and (change.status != "added" or root in gate.ledger.roots)


def _restore_each(gate: Gate, ids: set[str], origin: str, result: Sweep) -> None:
    for change in sorted(gate.drift(), key=lambda change: change.status != "added"):
        try:
            result.restored += gate.restore([change] if change.id in ids else [], origin)
        except SkillgateError as error:
            result.failures.append(str(error))


def _record_in_place(gate: Gate, change: Change, origin: str) -> None:
    earlier = [h.id for h in gate.ledger.pending() if h.in_place and h.unit == change.unit]
    gate.hold(change, "drift", origin, replaces=earlier)
