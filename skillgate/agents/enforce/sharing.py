"""A folder has one ledger. Any other home that loads from it asks that one.

Homes find each other in the runtimes' usual places, and in a list that each install adds to.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from skillgate.agents import runtimes
from skillgate.agents.disk.survey import Survey, root_of
from skillgate.agents.enforce.gate import Gate, is_installed, opened
from skillgate.agents.hook.watch import STATE_FOLDER, WATCH_FILE
from skillgate.agents.ledger.records import NOTED, Ledger
from skillgate.agents.runtimes.interface import Home
from skillgate.core.errors import SkillgateError
from skillgate.core.layout import is_under
from skillgate.core.model import Change, Unit

_LIST = "~/.local/state/skillgate/homes"


def register(home: Home) -> None:
    link = Path(_LIST, hashlib.sha256(os.fsencode(home.path)).hexdigest()[:16]).expanduser()
    with suppress(OSError):  # It is there already, or the usual places have to do.
        link.parent.mkdir(0o700, parents=True, exist_ok=True)
        link.symlink_to(home.path)


def home_at(path: Path) -> Home:
    runtime = Ledger.read(path / STATE_FOLDER).runtime or runtimes.by_folder(path.name)
    return runtimes.home_type(runtime)(path)


def owners(home: Home) -> list[Home]:
    """The homes whose ledgers this one asks."""
    shared = Ledger.read(home.state).shared if is_installed(home.path) else {}
    return [
        home_at(Path(path)) for path in sorted(set(shared.values())) if is_installed(Path(path))
    ]


def neighbours(home: Home) -> list[Path]:
    """Every other home that has a ledger."""
    usual = [Path(runtimes.usual_home(name)) for name in runtimes.NAMES]
    profiles = (profile for top in usual for profile in top.glob("profiles/*"))
    listed = (*usual, *profiles, *home.other_homes(), *Path(_LIST).expanduser().glob("*"))
    return sorted(filter(is_installed, {path.resolve() for path in listed} - {home.path}))


def claims(home: Home, survey: Survey) -> Iterator[tuple[Path, Home]]:
    """Each folder of a survey that another guard holds, or that part of it, with its home."""
    for path in neighbours(home):
        with suppress(SkillgateError):  # that home's own doctor reports it
            other = home_at(path) if (path / STATE_FOLDER / WATCH_FILE).exists() else None
            for theirs in _held_by(other) if other else ():
                for ours in survey.roots:
                    if other and (ours.is_relative_to(theirs) or theirs.is_relative_to(ours)):
                        yield max(ours, theirs, key=lambda folder: len(folder.parts)), other


def _held_by(home: Home) -> list[Path]:
    """As far as its guard is attached, and its agent still loads from there."""
    if not Path(home.hook.python()).is_absolute():
        return []
    gate = Gate(home, Ledger.read(home.state))
    return [root for root in gate.survey.roots if home.name(root) in gate.ledger.roots]


def unsettled(gate: Gate) -> list[tuple[Path, Home]]:
    """Folders that two guards would fight over. A home whose ledger is gone gives its own back."""
    shared = gate.ledger.shared
    gate.ledger.shared = {folder: at for folder, at in shared.items() if is_installed(Path(at))}
    if gate.ledger.shared != shared:
        gate.look_again()
    return [
        (folder, other)
        for folder, other in claims(gate.home, gate.survey)
        if gate.survey.root(gate.home.name(folder))
        and not any(map(folder.is_relative_to, Ledger.read(other.state).shared))
    ]


def settle(home: Home) -> None:
    """Leave each such folder to the ledger that had the last review there."""
    with opened(home) as gate:
        contested = unsettled(gate)
    for folder, other in contested:
        with ExitStack() as locks:
            in_order = sorted((home, other), key=lambda each: each.path)
            gates = [locks.enter_context(opened(each)) for each in in_order]
            if all(gate.survey.root(gate.home.name(folder)) for gate in gates):
                giver, keeper = sorted(gates, key=lambda gate: _standing(gate, folder))
                if not _standing(giver, folder)[0] or _keys(keeper) <= _keys(giver):
                    _hand_over(folder, giver, keeper)


def _standing(gate: Gate, folder: Path) -> tuple[bool, str]:
    """Whether it holds the folder at all, and when it last had a review there."""
    name = gate.home.name(folder)
    inside = (entry for unit, entry in gate.ledger.signed.items() if is_under(unit.path, name))
    is_held = any(is_under(name, root) for root in gate.ledger.roots)
    return is_held, max((entry.time for entry in inside if not entry.adopted), default="")


def _keys(gate: Gate) -> set[str]:
    """A folder is never left to a reviewer whom its own ledger does not list."""
    return {str(signer.key) for signer in gate.authority.reviewers.signers}


def _hand_over(folder: Path, giver: Gate, keeper: Gate) -> None:
    """What was reviewed or waits in one ledger, and is news to the other, waits there."""
    name, book = giver.home.name(folder), giver.ledger
    units = [unit for unit in book.signed if unit not in NOTED and is_under(unit.path, name)]
    waiting = [held for held in book.pending() if is_under(held.unit.path, name)]
    states = [(unit, giver.signed(unit)) for unit in units if not book.signed[unit].adopted]
    states += [(held.unit, giver.change(held).after) for held in waiting]
    for unit, state in states:
        theirs = Unit(unit.type, keeper.home.name(giver.home.place(unit.path)))
        past = (held for held in keeper.ledger.held.values() if held.unit == theirs)
        known = {keeper.ledger.digest(theirs), *(d for h in past for d in (h.before, h.after))}
        if state.digest not in known:
            keeper.store.save(after := state.moved(root_of(theirs)), giver.store.chunks)
            keeper.hold(Change(theirs, keeper.signed(theirs), after), "drift", str(giver.home.path))
    keeper.commit()
    for held in waiting:
        held.in_place = False
        book.withdraw(held, note=f"it is for {keeper.home.path} to decide")
    for unit in units:
        del book.signed[unit]
    book.roots = [root for root in book.roots if not is_under(root, name)]
    book.shared = {**book.shared, str(folder): str(keeper.home.path)}
    book.record("shared", name, note=f"guarded from {keeper.home.path}")
    giver.look_again()
