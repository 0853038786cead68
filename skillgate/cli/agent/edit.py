"""skillgate agent edit"""

import argparse
import os
import shlex
import shutil
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

from skillgate.agents.disk.landing import export
from skillgate.agents.disk.survey import BYTECODE
from skillgate.agents.enforce.drafts import revisions
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.enforce.opening import opened
from skillgate.agents.review.desk import LedgerDesk
from skillgate.agents.review.queue import Item
from skillgate.cli import deciding, options
from skillgate.cli.agent import choosing, decisions
from skillgate.cli.messages import on_terminal, say
from skillgate.cli.status import Done, Result
from skillgate.core.approval.desk import Choice
from skillgate.core.errors import SkillgateError, UsageError
from skillgate.core.layout import is_skill_file
from skillgate.core.model import Change, Decision, Snapshot
from skillgate.core.tree import join
from skillgate.repo.sources.folder import FolderTree


def edit_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="SKILL_OR_ID")
    parser.add_argument("--file", metavar="PATH", help="a file of the skill (default: SKILL.md)")
    options.add_key(parser)
    parser.add_argument("--note", metavar="TEXT", default="", help="kept with the approval")


def edit(args: argparse.Namespace) -> Result:
    home, key = choosing.active(args), choosing.key(args)
    desk, folder = LedgerDesk(home), Path(tempfile.mkdtemp("-skillgate"))
    try:
        with opened(home, read_only=True) as gate:
            desk.authority = gate.ledger.authority
            author = desk.reviewer(key.public)
            start, base = _starting_point(gate, args.name)
            export(
                gate.ledger.store, gate.ledger.store.filled(start.after, gate.survey.read), folder
            )
        opened_file = _file_to_open(start, args.file)
    except SkillgateError:
        shutil.rmtree(folder)
        raise
    try:
        _run_editor(folder, opened_file)
        change = replace(start, after=_read_back(folder, start))
        if change.after != change.before:
            with opened(home) as gate:
                wrote = author if change.after != start.after else ""
                revisions.keep_edit(gate, change, base.held if base else None, wrote)
    except SkillgateError as error:
        raise type(error)(error.cause, f"{error.cure} Your edit is in {folder}.") from error
    shutil.rmtree(folder)
    if change.after == change.before:
        say(f"{change.unit.path} is as it was signed. Nothing was changed.")
        return Done()

    (case,) = desk.cases(choosing.named([change.id], past=True))
    if on_terminal():
        return Done(decisions.ask([case], key, args))
    # With no terminal to show the change on, the editor has shown one file of it.
    unseen = {pair.latest.path for pair in start.pairs} - {join(start.after.root, opened_file)}
    if unseen:
        say(f"Kept as draft {change.id}, unsigned: it also changes {', '.join(sorted(unseen))}.")
        return Done(passed=False)
    deciding.sign([Choice(case, Decision.APPROVE)], key, args.note)
    return Done()


def _starting_point(gate: Gate, name: str) -> tuple[Change, Item | None]:
    """A held change by its id; else a skill's draft, its newest held change or its signed state."""
    items = [item for item in choosing.named([name], past=True)(gate) if _is_editable(gate, item)]
    units = {item.held.unit for item in items}
    units |= {unit for unit in gate.ledger.signed_states if choosing.is_path(name, unit.path)}
    if len(units) != 1:
        found = ", ".join(sorted(unit.path for unit in units)) or "no skill and no held change"
        raise UsageError(f"'{name}' names {found}.", "Give one skill's path, or a change's id.")
    (unit,) = units
    draft = gate.records.drafts().get(unit)
    usable = [
        item
        for item in items
        if choosing.is_id(name, item.held) or item.on_disk or (draft and item.held.id == draft.id)
    ]
    usable = usable or ([] if unit in gate.ledger.signed_states else items)
    base = next((item for item in reversed(usable) if item.change.after.files), None)
    return Change(
        unit, gate.ledger.signed(unit), base.change.after if base else gate.ledger.signed(unit)
    ), base


def _is_editable(gate: Gate, item: Item) -> bool:
    return bool(gate.survey.root(item.held.unit.path)) and item.held.kind != "unverified"


def _file_to_open(start: Change, named: str | None) -> str:
    names = sorted(start.after.by_name, key=lambda name: (not is_skill_file(name), len(name)))
    name = os.path.normpath(named) if named else next(iter(names), "SKILL.md")
    single_file = start.after.root != start.unit.path
    if name.startswith(("/", "..")) or (single_file and name not in names):
        raise UsageError(f"{name} is not in {start.unit.path}.", "Give a path inside the skill.")
    return name


def _run_editor(folder: Path, name: str) -> None:
    file = folder / name
    if file.resolve() != folder.resolve() / name:
        raise UsageError(f"{name} is behind a symbolic link.", "Edit the file that it leads to.")
    file.parent.mkdir(parents=True, exist_ok=True)
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    if status := subprocess.run(f"{editor} {shlex.quote(str(file))}", shell=True).returncode:
        raise UsageError(f"The editor, {editor}, exited with {status}.", "Nothing was changed.")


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
