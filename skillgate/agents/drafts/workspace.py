"""The skills as the agent believes them to be: what is signed, with its drafts on top."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from skillgate import limits
from skillgate.agents.disk import names
from skillgate.agents.disk.survey import meets, overlap, root_of
from skillgate.agents.drafts import edits
from skillgate.agents.drafts.edits import Delete, Edit, EditError, Move, Write
from skillgate.agents.guard.watch import spellings
from skillgate.agents.ledger.guarded import Gate
from skillgate.agents.ledger.records import Held
from skillgate.approval.verdict import is_exempt
from skillgate.layout import is_skill_file, is_under
from skillgate.model import Change, File, Mode, Snapshot, Unit, UnitType
from skillgate.sources.tree import ancestors, parent
from skillgate.text import encode_name

_LONGEST_NAME = 255


class Workspace:
    """Edits apply in memory. Nothing is kept until `save`."""

    def __init__(self, gate: Gate, *, with_drafts: bool = True) -> None:
        self._gate = gate
        self._survey = gate.survey
        self._signed = gate.signed_states
        self._drafts = {
            unit: held
            for unit, held in (gate.ledger.drafts() if with_drafts else {}).items()
            if self._survey.root(unit.path) and not gate.conflict(unit)
        }
        drafted = {unit: gate.change(held).after for unit, held in self._drafts.items()}
        states = {**self._signed, **drafted}.values()
        self._files = {file.path: file for state in states for file in state.files}

    def locate(self, path: str, cwd: str, *, follow: bool = True) -> str:
        """The ledger's name for a path that a tool was given."""
        if not path or "\0" in path:
            raise EditError("The path is missing or malformed.")
        _, through_folders, through_all = places = spellings(path, cwd)
        found = self._gate.home.name(through_all if follow else through_folders)
        if self._survey.root(found) is None:
            for written in map(self._gate.home.name, places):
                if self._survey.root(written) and not self._survey.is_state(written):
                    raise EditError(f"{path} leads out of the skills folders through a link.")
        return found

    def below(self, folder: str, relative: str, *, follow: bool = True) -> str:
        return self.locate(f"./{relative}", str(self._gate.home.place(folder)), follow=follow)

    def new_skill_folder(self, relative: str) -> str:
        return self.locate(relative, str(self._gate.home.folders[0]))

    def find_skill(self, name: str) -> str | None:
        """By its folder's name, local skills first; else by any name that would load it."""
        folders = [parent(path) for path in self._files if is_skill_file(path)]
        local = self._gate.home.name(self._gate.home.folders[0])
        folders = sorted(
            filter(self._survey.root, folders), key=lambda f: (not is_under(f, local), f)
        )
        if found := next((f for f in folders if f.rpartition("/")[2] == name), None):
            return found
        for unit, state in self._signed.items():
            if self._survey.root(unit.path) and name in names.of(self._gate, state):
                target = self._gate.home.name(self._gate.home.place(unit.path).resolve())
                if target in folders:
                    return target
        return None

    def link_to(self, folder: str) -> str | None:
        """The link through which a skill is installed, if it is one that lives elsewhere."""
        place = self._gate.home.place
        links = (file.path for file in self._files.values() if file.mode is Mode.LINK)
        return next((link for link in links if place(link).resolve() == place(folder)), None)

    def is_signed(self, folder: str) -> bool:
        return Unit(UnitType.SKILL, folder) in self._signed

    def exists(self, path: str) -> bool:
        return any(is_under(other, path) for other in self._files)

    def is_gated(self, path: str) -> bool:
        """False outside the skills folders, for a skill's state, and in an exempt skill."""
        if self._survey.root(path) is None:
            return False
        if self._survey.is_reserved(path):
            return True
        unit = self._survey.owner(path, self._survey.skill_folders(()))
        state = self._signed.get(unit, Snapshot())
        exempt = is_exempt(Change(unit, state, state), self._gate.authority.policy)
        return not (exempt or self._survey.is_state(path))

    def apply(self, steps: Iterable[Edit]) -> None:
        for edit in steps:
            for path in edits.paths(edit):
                if not self.is_gated(path):
                    raise EditError(f"{path} is not part of a skill. Change it in a separate call.")
                if self._survey.is_reserved(path):
                    raise EditError(f"{path} is kept by a program, and is no part of a skill.")
            if isinstance(edit, Delete):
                self._delete(edit.path)
            elif isinstance(edit, Move):
                if self.exists(edit.to):
                    raise EditError(f"{edit.to} exists already.")
                self._put(replace(self._file(edit.path), path=edit.to))
                del self._files[edit.path]
            elif isinstance(edit, Write):
                self._write(edit.path, edits.encode(edit.text))
            else:
                content = b"".join(self._gate.store.chunks(self._file(edit.path)))
                self._write(edit.path, edits.replaced(content, edit))

    def changes(self, touched: Sequence[str]) -> list[Change]:
        """How the units that hold these paths, or held them, differ from their signed states."""
        drafted = [unit.path for unit in self._drafts if meets(unit.path, touched)]
        skills = self._survey.skill_folders(self._files)
        units = {self._survey.owner(path, skills) for path in touched}
        folders = [*touched, *drafted, *(unit.path for unit in units)]
        owned: dict[Unit, list[File]] = {u: [] for u in self._signed if meets(u.path, folders)}
        for path, file in self._files.items():
            if any(is_under(path, folder) for folder in folders):
                owned.setdefault(self._survey.owner(path, skills), []).append(file)
        changes = (
            Change(unit, self._gate.signed(unit), Snapshot.of(root_of(unit), owned[unit]))
            for unit in sorted(owned)
        )
        return [change for change in changes if change.before != change.after]

    def save(self, origin: str, touched: Sequence[str]) -> list[Held]:
        """Make the result the next revision of each draft that it touches."""
        changes = self.changes(touched)
        saved = []
        for change in changes:
            earlier = [held.id for unit, held in self._drafts.items() if overlap(unit, change.unit)]
            saved.append(self._gate.hold(change, "draft", origin, earlier))
        for draft in self._drafts.values():
            undone = not any(overlap(draft.unit, change.unit) for change in changes)
            if undone and meets(draft.unit.path, touched):
                self._gate.ledger.withdraw(draft, origin)
        return saved

    def _file(self, path: str) -> File:
        if path not in self._files:
            raise EditError(f"There is no file {path}.")
        return self._files[path]

    def _write(self, path: str, content: bytes) -> None:
        if len(content) > limits.FILE_BYTES:
            raise EditError(f"{path} would be over {limits.FILE_BYTES // limits.MEBIBYTE} MiB.")
        old = self._files.get(path)
        self._put(File.of(path, content, old.mode if old and old.mode.is_regular else Mode.FILE))

    def _put(self, file: File) -> None:
        path, steps = file.path, encode_name(file.path).split(b"/")
        if len(steps) > limits.FOLDER_DEPTH or max(map(len, steps)) > _LONGEST_NAME:
            raise EditError("The path is too long.")
        is_folder = path not in self._files and (self.exists(path) or self._is_root(path))
        if is_folder or any(folder in self._files for folder in ancestors(path)):
            raise EditError(f"{path} is a folder, or lies under a file.")
        self._files[path] = file

    def _delete(self, path: str) -> None:
        if not self.exists(path):
            raise EditError(f"There is no file {path}.")
        self._files = {p: file for p, file in self._files.items() if not is_under(p, path)}

    def _is_root(self, path: str) -> bool:
        return self._survey.root(path) == path
