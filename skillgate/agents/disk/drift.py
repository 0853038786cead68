"""Setting drift aside, and telling the guard what a clean home looks like."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import skillgate
from skillgate import atomic
from skillgate.agents.disk import names
from skillgate.agents.guard import watch
from skillgate.agents.ledger import records
from skillgate.agents.ledger.guarded import Gate
from skillgate.agents.ledger.records import Held
from skillgate.agents.ledger.store import PRIVATE
from skillgate.agents.runtimes.interface import CRON, PLUGIN, SOUL
from skillgate.errors import SkillgateError
from skillgate.hermes import pending
from skillgate.layout import is_under
from skillgate.model import Change

# Restoring a link can uncover more drift behind it.
_PASSES = 3
_SECOND = 10**9
_CLOCK_TICK = _SECOND // 50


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
    for root in map(gate.site.name, gate.survey.roots):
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
            if unit == SOUL and not state.files:
                # Hermes's default stands in for a deleted one, and counts as no file.
                gate.site.place(SOUL.path).unlink(missing_ok=True)
            result.restored += gate.restore([Change(unit, gate.signed(unit), state)], "on disk")
    return result


def _undo(gate: Gate, may_undo: Callable[[Change], bool], origin: str) -> Sweep:
    result = Sweep()
    for _ in range(_PASSES):
        gate.clear_litter()
        _settle(gate)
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


def publish(gate: Gate) -> None:
    """Write what the guard reads. Drift that has yet to be dealt with keeps it asking."""
    site, survey, drift = gate.site, gate.survey, gate.drift()
    gate.commit()
    homes = [site.home, *site.other_homes()]
    private = [home / name for home in homes for name in (watch.STATE_FOLDER, PLUGIN)]
    private.append(Path(skillgate.__file__).parent)
    private += map(Path, filter(None, [gate.ledger.reviewers_file]))
    settings = [*site.settings_files]
    settings += [home / name for home in homes[1:] for name in ("config.yaml", ".env", "skills")]
    inputs = [*site.settings_files, site.state / records.FILE, pending.folder(site.home)]
    unsigned = {change.unit for change in drift}
    usable = (s for unit, s in survey.present.items() if unit not in unsigned)
    tolerated = {id for id, held in gate.ledger.held.items() if held.in_place}
    settled = {change.id for change in drift} <= tolerated and _is_settled(gate)
    entries = [*watch.glance(map(str, inputs)), *survey.entries]
    stored = {
        "format": watch.FORMAT,
        "home": site.home,
        "roots": survey.roots,
        "leads": {str(folder): real for folder, real in survey.leads.items()},
        "private": _with_real_paths(private),
        "settings": _with_real_paths(settings),
        "loadable": sorted({name for state in usable for name in names.of(gate, state)}),
        "refusing": bool(drift or survey.problems or survey.litter),
        "leaves_drift": gate.authority.policy.agent.on_drift == "refuse",
        "checks_memory": gate.authority.policy.memory.refuse_procedures,
        "kept": survey.kept,
        "inputs": inputs,
        "fingerprint": watch.fingerprint(entries) if settled and not survey.litter else None,
    }
    content = json.dumps(stored, default=str).encode()
    atomic.write_file(site.state / watch.WATCH_FILE, content, PRIVATE)


def _with_real_paths(places: list[Path]) -> list[str]:
    return sorted({str(path) for place in places for path in (place, place.resolve())})


def _is_settled(gate: Gate) -> bool:
    """Whether any write after the survey has to show in a file's ctime.

    Two writes within one tick of the file system's clock leave the same time, so a survey that
    began within a tick of the last write is no basis for skipping the next one.
    """
    newest = max((status.st_ctime_ns for _, status in gate.survey.entries), default=0)
    tick = _CLOCK_TICK if newest % _SECOND else 2 * _SECOND
    return abs(gate.survey.began - newest) > tick


def _settle(gate: Gate) -> None:
    if not _is_settled(gate):
        time.sleep(_CLOCK_TICK / _SECOND)
        gate.look_again()
