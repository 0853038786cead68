"""Telling the guard what a clean home looks like."""

import json
from pathlib import Path

import skillgate
from skillgate.agents.enforce import names, reloading
from skillgate.agents.enforce.drafts import copies
from skillgate.agents.enforce.drift import leaves_edits
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.enforce.memory import files as memory_files
from skillgate.agents.hook import watch
from skillgate.agents.ledger import lapses, storage
from skillgate.agents.ledger.store import PRIVATE
from skillgate.core import atomic


def publish(gate: Gate) -> None:
    """Write what the guard reads. Drift that has yet to be dealt with keeps it asking."""
    home, survey, drift = gate.home, gate.survey, gate.drift()
    refused = [change for change in gate.refused() if not gate.waits_for_entry(change)]
    gate.note_permissions()
    memory_files.adopt(gate)
    gate.ledger.commit()
    owners = set(gate.records.shared.values())
    settings = [*home.settings_files, *home.others_settings(), home.path / watch.DRAFTS_FOLDER]
    inputs = [*home.settings_files, home.state / storage.FILE, *home.queue_folders, *home.inputs]
    inputs += home.memory.watched()
    inputs += gate.pull_signs()
    # A deleted import is no longer among the roots, and another file could take its name.
    inputs += (home.place(c.unit.path) for c in drift if not survey.root(c.unit.path))
    inputs += map(Path, filter(None, [gate.records.reviewers_file]))
    unsigned = {change.unit for change in drift}
    usable = (s for unit, s in survey.present.items() if unit not in unsigned)
    tolerated = {id for id, held in gate.records.held.items() if held.in_place}
    settled = {change.id for change in drift} <= tolerated and survey.is_settled
    settled = settled and all(map(_is_current, owners))
    in_use = (gate.records.held[change.id] for change in drift if gate.is_in_use(change))
    jobs = home.standing_instructions().items()
    has_new_jobs = any(state.digest != gate.records.digest(unit) for unit, state in jobs)
    refusing = bool(refused or owners or survey.problems or survey.litter)
    # The next approval may be in a checkout already, or in a source on this machine.
    settled = settled and not (refused and gate.ledger.authority.policy.trusted_by_agent)
    entries = [*watch.glance(map(str, inputs)), *survey.entries]
    settled = settled and not gate.has_new_pull() and memory_files.is_known(gate)
    drafted = copies.drafted(gate.ledger, gate.records.open_drafts())
    stored = {
        "format": watch.FORMAT,
        "home": home.path,
        "roots": [*survey.roots, *survey.borrowed],
        "leads": {str(folder): real for folder, real in survey.leads.items()},
        "checkouts": home.checkouts,
        "tops": [top for top in home.tops if top not in home.unlisted],
        "cleared": {} if refusing else _cleared(gate),
        "markers": home.markers,
        "private": _with_real_paths(private(gate)),
        "settings": _with_real_paths(settings),
        "loadable": sorted({name for state in usable for name in names.of(gate, state)}),
        "refusing": refusing,
        "asks_at_turn": refusing or has_new_jobs or any(not held.mentioned for held in in_use),
        "has_drift": bool(drift or refused),
        "caching": list(gate.records.cached),
        "leaves_drift": bool(drift or owners or any(p.hand_edited for p in home.places))
        or leaves_edits(gate),
        "drafted": [home.place(path) for path in drafted],
        **reloading.for_watch(gate.records),
        "memory": home.memory.with_real_paths().pattern(),
        "kept": survey.kept,
        "inputs": inputs,
        "expires": lapses.next_turning_point(gate.ledger.authority.reviewers),
        "fingerprint": watch.fingerprint(entries) if settled and not survey.litter else None,
    }
    content = json.dumps(stored, default=str).encode()
    atomic.write_file(home.state / watch.WATCH_FILE, content, PRIVATE)


def _cleared(gate: Gate) -> dict[str, list[Path]]:
    """Return each unlisted folder that loads nothing unsigned, with what must not appear there."""
    home = gate.home
    closed = {folder for change in gate.refused() for folder in home.entrances(change.unit.path)}
    return {str(top): home.absent_from(top) for top in home.unlisted if top not in closed}


def private(gate: Gate) -> list[Path]:
    """List the gate's own files: the ledgers, the guard's code and the reviewer list."""
    home = gate.home
    homes = [home.path, *home.other_homes()]
    paths = [path / name for path in homes for name in (watch.STATE_FOLDER, *home.plugins)]
    paths += (Path(owner, watch.STATE_FOLDER) for owner in gate.records.shared.values())
    paths.append(Path(skillgate.__file__).parent)
    paths += map(Path, filter(None, [gate.records.reviewers_file]))
    return paths


def _is_current(home: str) -> bool:
    try:
        return watch.Watch(home).is_current()
    except (OSError, ValueError, KeyError, TypeError):
        return False


def _with_real_paths(places: list[Path]) -> list[str]:
    return sorted({str(path) for place in places for path in (place, place.resolve())})
