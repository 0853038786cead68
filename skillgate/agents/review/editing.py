"""A reviewer's own edit: a version is copied to a folder, and what comes back is held."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from skillgate.agents.disk.landing import export
from skillgate.agents.disk.survey import BYTECODE, Survey
from skillgate.agents.enforce.drafts import revisions
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.enforce.opening import opened
from skillgate.agents.review import naming
from skillgate.agents.review.desk import HeldCase, LedgerDesk
from skillgate.agents.review.queue import Item
from skillgate.agents.runtimes.interface import Home
from skillgate.core.approval.reviewers import PublicKey
from skillgate.core.errors import SkillgateError, UsageError
from skillgate.core.layout import is_skill_file
from skillgate.core.model import Change, Snapshot
from skillgate.core.scratch import lasting_folder
from skillgate.core.tree import join
from skillgate.repo.sources.folder import FolderTree


@dataclass(frozen=True)
class Edited:
    change: Change
    case: HeldCase | None  # None if the result is the signed state
    unseen: list[str]  # files that the change touches, and that the editor did not open


def edit(
    home: Home, name: str, file: str | None, key: PublicKey, run_editor: Callable[[Path], None]
) -> Edited:
    """Let a reviewer edit one file of a skill or its draft, and hold the result as a draft."""
    desk, folder = LedgerDesk(home), lasting_folder()
    try:
        with opened(home, read_only=True) as gate:
            desk.authority, store = gate.ledger.authority, gate.ledger.store
            author = desk.reviewer(key)
            start, base = _starting_point(gate, name)
            export(store, store.filled(start.after, gate.survey.read), folder)
        file = _file_to_open(start, file)
        place = _place_of(folder, file)
    except SkillgateError:
        shutil.rmtree(folder)
        raise
    try:
        run_editor(place)
        change = replace(start, after=_read_back(folder, start))
        if change.after != change.before:
            with opened(home) as gate:
                wrote = author if change.after != start.after else ""
                revisions.keep_edit(gate, change, base.held if base else None, wrote)
    except SkillgateError as error:
        raise type(error)(error.cause, f"{error.cure} Your edit is in {folder}.") from error
    shutil.rmtree(folder)
    if change.after == change.before:
        return Edited(change, None, [])
    (case,) = desk.cases(naming.named([change.id], past=True))
    unseen = {pair.latest.path for pair in start.pairs} - {join(start.after.root, file)}
    return Edited(change, case, sorted(unseen))


def _starting_point(gate: Gate, name: str) -> tuple[Change, Item | None]:
    """Choose the version to edit, and the held change that it comes from.

    An id means that change. A skill's name means its draft or else its signed state, and for a
    skill that was never signed, its newest held change.
    """
    items = [
        item for item in naming.named([name], past=True)(gate) if _is_editable(gate.survey, item)
    ]
    units = {item.held.unit for item in items}
    units |= {unit for unit in gate.ledger.signed_states if naming.is_path(name, unit.path)}
    if len(units) != 1:
        found = ", ".join(sorted(unit.path for unit in units)) or "no skill and no held change"
        raise UsageError(f"'{name}' names {found}.", "Give one skill's path, or a change's id.")
    (unit,) = units
    draft = gate.records.drafts().get(unit)
    usable = [
        item
        for item in items
        if naming.is_id(name, item.held) or item.on_disk or (draft and item.held.id == draft.id)
    ]
    usable = usable or ([] if unit in gate.ledger.signed_states else items)
    base = next((item for item in reversed(usable) if item.change.after.files), None)
    signed = gate.ledger.signed(unit)
    return Change(unit, signed, base.change.after if base else signed), base


def _is_editable(survey: Survey, item: Item) -> bool:
    return bool(survey.root(item.held.unit.path)) and item.held.kind != "unverified"


def _file_to_open(start: Change, named: str | None) -> str:
    names = sorted(start.after.by_name, key=lambda name: (not is_skill_file(name), len(name)))
    name = os.path.normpath(named) if named else next(iter(names), "SKILL.md")
    single_file = start.after.root != start.unit.path
    if name.startswith(("/", "..")) or (single_file and name not in names):
        raise UsageError(f"{name} is not in {start.unit.path}.", "Give a path inside the skill.")
    return name


def _place_of(folder: Path, name: str) -> Path:
    place = folder / name
    if place.resolve() != folder.resolve() / name:
        raise UsageError(f"{name} is behind a symbolic link.", "Edit the file that it leads to.")
    place.parent.mkdir(parents=True, exist_ok=True)
    return place


def _read_back(folder: Path, start: Change) -> Snapshot:
    root = start.after.root

    def is_leftover(path: str) -> bool:
        new = path not in start.after.by_name
        return new and (
            path.endswith(("~", ".swp", BYTECODE, ".DS_Store")) or root != start.unit.path
        )

    tree = FolderTree(folder, skip=is_leftover)
    files = tree.snapshot("", tree.walk()).files
    return Snapshot.of(root, (replace(file, path=join(root, file.path)) for file in files))
