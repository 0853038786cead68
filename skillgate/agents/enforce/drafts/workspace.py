"""The skills as the agent believes them to be: what is signed, with its own drafts on top."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from skillgate.agents.enforce import names
from skillgate.agents.enforce.drafts import copies
from skillgate.agents.enforce.drafts.merging import merge
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.hook.watch import spellings
from skillgate.agents.ledger.records import Held
from skillgate.agents.ledger.units import meets, overlap, root_of
from skillgate.agents.runtimes import edits
from skillgate.agents.runtimes.edits import Delete, Edit, EditError, Move, Write
from skillgate.core import limits
from skillgate.core.approval.verdict import is_exempt
from skillgate.core.layout import is_skill_file, is_under
from skillgate.core.model import Change, File, Mode, Snapshot, Unit, UnitType
from skillgate.core.text import encode_name
from skillgate.core.tree import ancestors, parent

_LONGEST_NAME = 255


class Workspace:
    """The signed files with the drafts on top. Edits apply in memory until `save`."""

    def __init__(
        self,
        gate: Gate,
        *,
        with_drafts: bool = True,
        session: str = "",
        drafts: Mapping[Unit, Held] | None = None,
    ) -> None:
        """Lay the given `drafts` on top, or else those that the conversation may build on."""
        if drafts is None:
            drafts = gate.records.drafts_for(session) if with_drafts else {}
        self._gate, self._session = gate, session
        self._survey = gate.survey
        self._signed = gate.ledger.signed_states
        self._drafts = {
            unit: held
            for unit, held in drafts.items()
            if self._survey.root(unit.path) and not gate.ledger.conflict(unit)
        }
        self._expected = gate.ledger.expected_states() if with_drafts else dict(self._signed)
        if gate.ledger.authority.policy.gate.exempt_skills:
            for unit, state in self._survey.present.items():
                if self.is_exempt(unit):
                    self._expected[unit] = gate.ledger.store.filled(state, self._survey.read)
        drafted = {unit: gate.ledger.change(held).after for unit, held in self._drafts.items()}
        self._stood = _by_path(self._expected.values())
        self._files = _by_path({**self._expected, **drafted}.values())
        self._copies = {
            str(copies.place_of(gate.home, path, author)): path
            for author in {held.session for held in self._drafts.values()}
            for path in self._files
        }

    def locate(self, path: str, cwd: str, *, follow: bool = True) -> str:
        """Return the ledger's name for a path that a tool was given."""
        if not path or "\0" in path:
            raise EditError("The path is missing or malformed.")
        _, through_folders, through_all = places = spellings(path, cwd)
        if through_folders in self._copies:
            return self._copies[through_folders]
        found = self._gate.home.name(through_all if follow else through_folders)
        if self._survey.root(found) is None:
            for written in map(self._gate.home.name, places):
                if self._survey.root(written) and not self._survey.is_state(written):
                    raise EditError(f"{path} leads out of the skills folders through a link.")
        return found

    def below(self, folder: str, relative: str, *, follow: bool = True) -> str:
        return self.locate(f"./{relative}", str(self._gate.home.place(folder)), follow=follow)

    def new_skill_folder(self, relative: str) -> str:
        return self.locate(relative, str(self._gate.home.new_skills))

    def find_skill(self, name: str) -> str | None:
        """Find a skill by its folder's name, local skills first, or else by any other name."""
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
        """Return the link through which a skill is installed, if it is one that lives elsewhere."""
        place = self._gate.home.place
        links = (file.path for file in self._files.values() if file.mode is Mode.LINK)
        return next((link for link in links if place(link).resolve() == place(folder)), None)

    def is_signed(self, folder: str) -> bool:
        return Unit(UnitType.SKILL, folder) in self._signed

    def exists(self, path: str) -> bool:
        return any(is_under(other, path) for other in self._files)

    def is_gated(self, path: str) -> bool:
        """Whether a write to a path is held. A skill's state and an exempt skill are not."""
        if self._survey.root(path) is None:
            return False
        if self._survey.is_reserved(path):
            return True
        if self._survey.is_state(path) or self._survey.is_cache(path):
            return False
        return not self.is_exempt(self.owner(path))

    def owner(self, path: str) -> Unit:
        return self._survey.owner(path, self._survey.skill_folders(()))

    def is_exempt(self, unit: Unit) -> bool:
        state = self._signed.get(unit, Snapshot())
        return is_exempt(Change(unit, state, state), self._gate.ledger.authority.policy)

    def apply(self, steps: Iterable[Edit]) -> None:
        for edit in steps:
            for path in edits.paths(edit):
                if not (self.is_gated(path) or self.is_exempt(self.owner(path))):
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
                earlier = self._files.get(edit.path)
                self._write(edit.path, edits.encode(edit.text))
                if self._is_anothers(edit.path):  # What it wrote was made from the text on disk.
                    self._take(edit.path, earlier, self._files[edit.path])
            else:
                content = b"".join(self._gate.ledger.store.chunks(self._file(edit.path)))
                self._write(edit.path, edits.replaced(content, edit))

    def changes(self, touched: Sequence[str]) -> list[Change]:
        """List how the units that hold these paths differ from their signed states."""
        states = self.states(touched).items()
        changes = (Change(unit, self._gate.ledger.signed(unit), state) for unit, state in states)
        return [change for change in changes if change.before != change.after]

    def states(self, touched: Sequence[str]) -> dict[Unit, Snapshot]:
        """Return the units that hold these paths, or held them."""
        drafted = [unit.path for unit in self._drafts if meets(unit.path, touched)]
        skills = self._survey.skill_folders(self._files)
        units = {self._survey.owner(path, skills) for path in touched}
        folders = [*touched, *drafted, *(unit.path for unit in units)]
        owned: dict[Unit, list[File]] = {u: [] for u in self._signed if meets(u.path, folders)}
        for path, file in self._files.items():
            if any(is_under(path, folder) for folder in folders):
                owned.setdefault(self._survey.owner(path, skills), []).append(file)
        return {unit: Snapshot.of(root_of(unit), owned[unit]) for unit in sorted(owned)}

    def save(self, origin: str, touched: Sequence[str], found: Sequence[Change] = ()) -> list[Held]:
        """Make the result the next revision of each draft that it touches or that was found."""
        records = self._gate.records
        earlier = [*self._drafts.values(), *(records.held[change.id] for change in found)]
        changes = [c for c in self.changes(touched) if c.after != self._expected.get(c.unit)]
        saved = []
        for change in changes:
            replaced = [held for held in earlier if overlap(held.unit, change.unit)]
            is_drift = found and all(held.kind == "drift" for held in replaced)
            ids, session = [held.id for held in replaced], self._session
            saved.append(
                self._gate.hold(change, "drift" if is_drift else "draft", origin, ids, session)
            )
        for draft in (held for held in earlier if held.status == "pending" and not held.in_place):
            undone = not any(overlap(draft.unit, change.unit) for change in changes)
            if undone and meets(draft.unit.path, touched):
                records.withdraw(draft, origin)
        return saved

    def stack(
        self,
        expected: dict[Unit, Snapshot],
        found: Sequence[Change],
        origin: str,
        *,
        appends: bool = False,
    ) -> list[Held]:
        """Bring the drafts up to what stands now, and add to them what was `found` and put back."""
        gate, drafted = self._gate, [unit.path for unit in self._drafts]
        found = [change for change in found if meets(change.unit.path, drafted)]
        seen = {**expected, **{change.unit: change.after for change in found}}
        now, touched = _by_path(seen.values()), []
        for path in sorted(now.keys() | self._stood.keys()):
            if now.get(path) != self._stood.get(path) and meets(path, drafted):
                self._take(path, self._files.get(path), now.get(path), appends=appends)
                touched.append(path)
        self._survey = gate.survey
        self._signed = gate.ledger.signed_states
        self._expected = expected
        return self.save(origin, touched, found) if touched else []

    def _take(
        self, path: str, earlier: File | None, later: File | None, *, appends: bool = False
    ) -> None:
        """Add to a draft an edit that was made without it."""
        base = self._stood.get(path) or (File.of(path, b"") if appends else None)
        drafts = (held for unit, held in self._drafts.items() if is_under(path, unit.path))
        by_hand = not (self._session or any(held.session for held in drafts))
        merged = merge(self._gate.ledger.store, base, earlier, later, by_hand=by_hand).file
        if merged:
            self._files[path] = merged
        else:
            self._files.pop(path, None)

    def _is_anothers(self, path: str) -> bool:
        drafts = (held for unit, held in self._drafts.items() if is_under(path, unit.path))
        return any(held.session != self._session for held in drafts)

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
        """Whether a path is a guarded folder. A guarded file, such as CLAUDE.md, is not."""
        place = self._survey.place(path)
        is_file = place is not None and bool(place.path.suffix) and not place.path.is_dir()
        return self._survey.root(path) == path and not is_file


def _by_path(states: Iterable[Snapshot]) -> dict[str, File]:
    return {file.path: file for state in states for file in state.files}
