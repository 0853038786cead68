"""A folder has one ledger. Any other home that loads from it asks that one.

Homes find each other in the runtimes' usual places, and in a list that each install adds to.
"""

import hashlib
import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from skillgate.agents import runtimes
from skillgate.agents.disk.survey import Survey
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.enforce.opening import opened, read_ledger
from skillgate.agents.hook import protocols
from skillgate.agents.hook.watch import STATE_FOLDER, WATCH_FILE
from skillgate.agents.ledger import storage
from skillgate.agents.ledger.ledger import Ledger
from skillgate.agents.ledger.records import Records
from skillgate.agents.ledger.storage import is_installed
from skillgate.agents.ledger.units import NOTED, root_of
from skillgate.agents.runtimes.interface import Home
from skillgate.core.errors import SkillgateError
from skillgate.core.layout import is_under
from skillgate.core.model import Change, Fall, Snapshot, Unit

_LIST = "~/.local/state/skillgate/homes"


def register(home: Home) -> None:
    link = Path(_LIST, hashlib.sha256(os.fsencode(home.path)).hexdigest()[:16]).expanduser()
    with suppress(OSError):  # It is there already, or the usual places have to do.
        link.parent.mkdir(0o700, parents=True, exist_ok=True)
        link.symlink_to(home.path)


def home_at(path: Path) -> Home:
    """Return the home that has a ledger at a path. Raises SourceError if that is damaged."""
    folder = path / STATE_FOLDER
    runtime = storage.runtime_of(folder) or storage.read(folder, ()).runtime
    return runtimes.home_type(runtime)(path)


def owners(home: Home) -> list[Home]:
    """List the homes whose ledgers this one asks."""
    shared = storage.shared_folders(home.state) if is_installed(home.path) else {}
    return [
        home_at(Path(path)) for path in sorted(set(shared.values())) if is_installed(Path(path))
    ]


def revoked_for(borrower: Home, keeper: Gate) -> list[tuple[Change, Fall]]:
    """List what a keeper lets load from a shared folder, and the borrower's ledger has revoked."""
    if borrower.path == keeper.home.path:
        return []
    if not (revocations := read_ledger(borrower, with_past=False).revocations):
        return []
    lent = [keeper.home.name(folder) for folder in storage.shared_folders(borrower.state)]
    return [
        (Change(unit, Snapshot(root_of(unit)), state), fall)
        for unit, state in keeper.survey.present.items()
        if any(is_under(unit.path, folder) for folder in lent) and (fall := revocations.of(state))
        if not keeper.ledger.revoked(unit, state)
    ]


def cure(keeper: Home, change: Change) -> str:
    """Say how to be rid of a version that `revoked_for` lists."""
    command = shlex.join((*keeper.command, "revoke", "--digest", change.after.digest))
    return f"{keeper.path} keeps that folder, so run `{command} --note TEXT`."


def guarded_homes(others: Sequence[Path] = ()) -> list[Path]:
    """List every home that has a ledger: in the usual places, in the list, or among `others`."""
    usual = [Path(protocols.usual_home(name)) for name in protocols.NAMES]
    profiles = (profile for top in usual for profile in top.glob("profiles/*"))
    listed = (*usual, *profiles, *others, *Path(_LIST).expanduser().glob("*"))
    return sorted(filter(is_installed, {path.resolve() for path in listed}))


def neighbours(home: Home) -> list[Path]:
    """List every other home that has a ledger."""
    return [path for path in guarded_homes(home.other_homes()) if path != home.path]


def claims(home: Home, survey: Survey) -> Iterator[tuple[Path, Home]]:
    """Give each folder of a survey that another guard holds, or that part of it, with its home."""
    for path in neighbours(home):
        with suppress(SkillgateError):  # that home's own doctor reports it
            other = home_at(path) if (path / STATE_FOLDER / WATCH_FILE).exists() else None
            for theirs in _held_by(other) if other else ():
                for ours in survey.roots:
                    if other and (ours.is_relative_to(theirs) or theirs.is_relative_to(ours)):
                        yield max(ours, theirs, key=lambda folder: len(folder.parts)), other


def _held_by(home: Home) -> list[Path]:
    """Return the skill folders that this home guards, or none if its hook is not installed."""
    if not Path(home.hook.python()).is_absolute():
        return []
    gate = Gate(home, read_ledger(home, with_past=False))
    return [root for root in gate.survey.roots if home.name(root) in gate.records.roots]


def abandoned(home: Home, records: Records) -> dict[str, str]:
    """Return the folders that a home leaves to a keeper who does not guard them."""
    shared = records.shared.items()
    return {folder: at for folder, at in shared if not _keeps(Path(at), Path(folder), home)}


def _keeps(path: Path, folder: Path, giver: Home) -> bool:
    if path == giver.path or not is_installed(path):
        return False
    try:
        keeper = home_at(path)
        gate = Gate(keeper, read_ledger(keeper, with_past=False))
        if gate.survey.root(keeper.name(folder)):
            return True
    except SkillgateError:
        return True  # Its ledger is damaged, which blocks every call that asks it.
    passed_on = (at for part, at in gate.records.shared.items() if folder.is_relative_to(part))
    return any(Path(at) != giver.path for at in passed_on)


def unsettled(gate: Gate) -> list[tuple[Path, Home]]:
    """List the folders that two guards would fight over, after taking back abandoned ones."""
    taken_back = abandoned(gate.home, gate.records)
    gate.records.shared = {f: at for f, at in gate.records.shared.items() if f not in taken_back}
    _follow_twins(gate)
    return [
        (folder, other)
        for folder, other in claims(gate.home, gate.survey)
        if gate.survey.root(gate.home.name(folder))
        and not any(map(folder.is_relative_to, storage.shared_folders(other.state)))
    ]


def _follow_twins(gate: Gate) -> None:
    """Leave a worktree's folder to the ledger that has the same folder of the project."""
    home, records = gate.home, gate.records
    for folder in list(gate.survey.roots) if records.shared else ():
        twins = (str(home.place(twin)) for twin in home.twins(home.name(folder)))
        keeper = next((records.shared[twin] for twin in twins if twin in records.shared), None)
        if keeper and home.name(folder) not in records.roots and _keeps(Path(keeper), folder, home):
            records.shared = {**records.shared, str(folder): keeper}


def settle(home: Home) -> None:
    """Leave each such folder to the ledger that had the last review there."""
    with opened(home, with_past=False) as gate:
        contested = unsettled(gate)
    for folder, other in contested:
        with ExitStack() as locks:
            in_order = sorted((home, other), key=lambda each: each.path)
            gates = [locks.enter_context(opened(each)) for each in in_order]
            if all(gate.survey.root(gate.home.name(folder)) for gate in gates):
                giver, keeper = sorted(
                    gates, key=lambda gate: _claim(gate.home, gate.records, folder)
                )
                if not _claim(giver.home, giver.records, folder)[0] or _keys(
                    keeper.ledger
                ) <= _keys(giver.ledger):
                    _hand_over(folder, giver, keeper)


def _claim(home: Home, records: Records, folder: Path) -> tuple[bool, str]:
    """Return whether a ledger holds a folder, and when it last had a review there."""
    name = home.name(folder)
    inside = (entry for unit, entry in records.signed.items() if is_under(unit.path, name))
    is_held = any(is_under(name, root) for root in records.roots)
    return is_held, max((entry.event.time for entry in inside if not entry.adopted), default="")


def _keys(ledger: Ledger) -> set[str]:
    """Return the keys of a ledger's reviewers.

    A folder is never left to a reviewer whom its own ledger does not list.
    """
    return {str(signer.key) for signer in ledger.authority.reviewers.signers}


def _hand_over(folder: Path, giver: Gate, keeper: Gate) -> None:
    """Move a folder to the keeper's ledger. Versions that the keeper has not seen wait there."""
    name, records = giver.home.name(folder), giver.records
    units = [unit for unit in records.signed if unit not in NOTED and is_under(unit.path, name)]
    waiting = [held for held in records.pending() if is_under(held.unit.path, name)]
    states = [
        (unit, giver.ledger.signed(unit)) for unit in units if not records.signed[unit].adopted
    ]
    states += [(held.unit, giver.ledger.change(held).after) for held in waiting]
    for unit, state in states:
        theirs = Unit(unit.type, keeper.home.name(giver.home.place(unit.path)))
        past = (held for held in keeper.records.held.values() if held.unit == theirs)
        known = {keeper.records.digest(theirs), *(d for h in past for d in (h.before, h.after))}
        if state.digest not in known:
            keeper.ledger.store.save(
                after := state.moved(root_of(theirs)), giver.ledger.store.chunks
            )
            keeper.hold(
                Change(theirs, keeper.ledger.signed(theirs), after), "drift", str(giver.home.path)
            )
    keeper.ledger.commit()
    for held in waiting:
        held.in_place = False
        records.withdraw(held, note=f"it is for {keeper.home.path} to decide")
    records.roots = [root for root in records.roots if not is_under(root, name)]
    records.shared = {**records.shared, str(folder): str(keeper.home.path)}
    records.record("shared", name, note=f"guarded from {keeper.home.path}")
