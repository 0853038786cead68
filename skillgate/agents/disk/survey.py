"""What is in the skills folders now, and which unit each file belongs to.

A unit here is a whole folder or a single file, and no two overlap, so each can be replaced in one
step. A skill inside another is therefore part of the outer one.
"""

import os
import stat
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from skillgate.agents.disk.caches import Caches
from skillgate.agents.disk.data import is_data
from skillgate.agents.hook import watch
from skillgate.agents.ledger import content
from skillgate.agents.ledger.units import meets, root_of
from skillgate.agents.runtimes.interface import Home, Part, Place
from skillgate.core import globs
from skillgate.core.errors import SourceError
from skillgate.core.layout import GATE, is_skill_file, is_under
from skillgate.core.model import File, Mode, Snapshot, Unit, UnitType
from skillgate.core.policy.agent import AgentPolicy
from skillgate.core.regex import regex
from skillgate.core.tree import ancestors, mode_of, parent

BYTECODE = "__pycache__"
CLOCK_TICK_SECONDS = 0.02
_NANOSECONDS = 10**9
_COARSE_TICK_SECONDS = 2  # of a file system that stores no fraction of a second
_BYTECODE_NAME = regex(r"/__pycache__(?:/[^/]+\.py[co](?:\.\d+)?)?$")
_NEVER_CONTENT = (".git", ".DS_Store")
# What Vim and Emacs keep beside a file that is open. No runtime loads a file with such a name.
_EDITORS_FILE = regex(r"\..+\.sw[a-p]|.+~|#.+#")
_INSTALLED = ("node_modules", ".venv")
# Every Markdown file in a folder of this name loads, however deep it lies.
PROMPT_FOLDERS = ("agents", "commands", "output-styles", "prompts", "rules")


class Survey:
    """One look at the guarded folders. Files are read only when `present` is asked for."""

    def __init__(
        self,
        home: Home,
        policy: AgentPolicy,
        signed: Mapping[Unit, Snapshot] | None,
        places: Sequence[Place] = (),
        shared: Sequence[Path] = (),
        left_out: Sequence[Path] = (),
    ) -> None:
        """List the guarded folders.

        With no `signed` states, as at install, every link to a skill is followed.
        """
        self._home = home
        self._signed = signed or {}
        self._adopting = signed is None
        self._signed_files = {f.path: f for state in self._signed.values() for f in state.files}
        self._signed_paths = {p for path in self._signed_files for p in (path, *ancestors(path))}
        self._state_paths = (*policy.state_paths, *self._in_worktrees(policy.state_paths))
        self.data = _signed_data(self._signed, policy.state_paths)
        extra = [home.path / Path(folder).expanduser() for folder in policy.extra_folders]
        folders = (folder for folder in (*home.folders, *extra) if folder not in left_out)
        self.leads = {folder: folder.resolve() for folder in folders}
        self._local = self.leads[home.folders[0]]
        self._shared = [home.name(folder) for folder in shared]
        self._places: dict[str, Place] = {}  # by the name of the root that each is

        self.began = time.time_ns()
        self.roots: list[Path] = []
        self._root_names: list[str] = []
        self.entries: list[watch.Entry] = []
        self.kept: list[str] = []  # state and bookkeeping, which are left alone
        self.litter: list[Path] = []  # bytecode, and special files that could load
        self.installed: list[str] = []  # packages in a skill, which the policy has yet to name
        self.borrowed: list[Path] = []  # whole folders that another ledger has
        self._problems: dict[str, str] = {}
        self._files: dict[str, os.stat_result] = {}
        self._shares: dict[str, bytes] = {}  # of the files that are guarded in part
        pending = sorted(set(self.leads.values()), key=lambda root: len(root.parts))
        while pending:
            pending += self._add_root(pending.pop(0))
        self.leads |= {p.path: p.path.resolve() for p in places if not p.is_link_held}
        reals = {place: self.leads.get(place.path, place.path) for place in places}
        for place, real in sorted(reals.items(), key=lambda pair: len(pair[1].parts)):
            if not any(map(real.is_relative_to, self.roots)):
                self._places[home.name(real)] = place
                behind = self._add_root(real)
                for target in behind if place.is_link_held else ():
                    self._places[home.name(target)] = place
                    self._add_root(target)
        self._caches: Caches
        self._leave_out_caches()

    def root(self, path: str) -> str | None:
        """Return the guarded folder that a path lies in."""
        if self.is_shared(path):
            return None
        return next((root for root in self._root_names if is_under(path, root)), None)

    def is_shared(self, path: str) -> bool:
        return any(is_under(path, folder) for folder in self._shared)

    def place(self, path: str) -> Place | None:
        """Return the guarded place that a path lies in, or None if it is in a skills folder."""
        return self._places.get(self.root(path) or "")

    def part(self, path: str) -> Part | None:
        """Return the share of a file that is guarded, or None if all of it is."""
        return place.part if (place := self._places.get(path)) else None

    def is_hand_edited(self, path: str) -> bool:
        return bool((place := self.place(path)) and place.hand_edited)

    def is_state(self, path: str) -> bool:
        """Whether running a skill may change this path. Of the signed files, only data can be."""
        if path in self._signed_paths:
            return path in self.data
        place = self.place(path) if self._places else None
        steps = path.removeprefix(self.root(path) or "").split("/") if place else ()
        is_own = place and any(fnmatchcase(s, name) for s in steps for name in place.bookkeeping)
        return bool(is_own or globs.matches(path, self._state_paths)) and not is_skill_file(path)

    def is_cache(self, path: str) -> bool:
        """Whether a plain file at this path is a skill's cache, whatever the policy says."""
        root = self.root(path) if "cache/" in path else None
        return root is not None and root not in self._places and self._caches.covers(path, root)

    def is_reserved(self, path: str) -> bool:
        """Whether a path lies in bytecode, Git's data or the runtime's own bookkeeping."""
        steps = path[len(self.root(path) or "") :].split("/")
        return not {BYTECODE, *_NEVER_CONTENT}.isdisjoint(steps) or any(
            self._is_bookkeeping(self._home.place(step))
            or self._is_a_gate(step)
            or step in self.installed
            for step in (path, *ancestors(path))
        )

    def skill_folders(self, paths: Iterable[str]) -> set[str]:
        """Return the skill folders among these files: the signed ones, then the outermost."""
        folders = {unit.path for unit in self._signed if unit.type is UnitType.SKILL}
        paths = list(paths)
        for root, place in self._places.items():
            if place.depth is not None:
                depth = root.count("/") + 1 + place.depth
                inside = (path.split("/") for path in paths if is_under(path, root))
                folders.update("/".join(parts[:depth]) for parts in inside if len(parts) > depth)
        for folder in sorted(parent(path) for path in paths if is_skill_file(path)):
            taken = folder in self._signed_paths or not folders.isdisjoint(ancestors(folder))
            if not taken and self.root(folder) and self._home.place(folder) != self._local:
                folders.add(folder)
        return folders

    @staticmethod
    def owner(path: str, skills: Collection[str]) -> Unit:
        folder = next((folder for folder in ancestors(path) if folder in skills), None)
        return Unit(UnitType.SKILL, folder) if folder else Unit(UnitType.SUPPORT, path)

    @cached_property
    def present(self) -> dict[Unit, Snapshot]:
        """Each unit that has files on disk. They are hashed, and their content is not kept."""
        skills = self.skill_folders(self._files)
        found: dict[Unit, list[File]] = {}
        for path, status in self._files.items():
            try:
                if (file := self._hashed(path, status)).size or not self.part(path):
                    found.setdefault(self.owner(path, skills), []).append(file)
            except OSError as error:
                self._problems[path] = f"It cannot be read: {error.strerror}."
        for path, file in self.data.items():  # It counts as signed, whatever it has become.
            found.get(self.owner(path, skills), []).append(file)
        return {unit: Snapshot.of(root_of(unit), files) for unit, files in found.items() if files}

    @property
    def problems(self) -> dict[str, str]:
        """What could not be checked, and why."""
        _ = self.present  # some show only as the files are read
        return self._problems

    @property
    def is_settled(self) -> bool:
        """Whether any write after this survey has to show in a file's ctime.

        Two writes within one tick of the file system's clock leave the same time. So a survey that
        began within a tick of the last write is no basis for skipping the next one.
        """
        newest = max((status.st_ctime_ns for _, status in self.entries), default=0)
        tick = CLOCK_TICK_SECONDS if newest % _NANOSECONDS else _COARSE_TICK_SECONDS
        return abs(self.began - newest) > tick * _NANOSECONDS

    def is_readable(self, unit: Unit) -> bool:
        return not meets(unit.path, self.problems)

    def modified(self, snapshot: Snapshot) -> float | None:
        times = (self._files[f.path].st_ctime for f in snapshot.files if f.path in self._files)
        return max(times, default=None)

    def permissions(self) -> dict[str, int]:
        """Return the mode of each file, and of each guarded folder that holds one."""
        modes = {path: status.st_mode for path, status in self._files.items()}
        for folder in filter(self.root, {f for path in self._files for f in ancestors(path)}):
            with suppress(OSError):
                modes[folder] = self._home.place(folder).stat().st_mode
        return {path: stat.S_IMODE(mode) for path, mode in modes.items()}

    def read(self, file: File) -> Iterator[bytes]:
        """Give the content of a file in `present`.

        Read it to the end: it may have changed since.
        """
        if file.path in self._shares:
            return iter([self._shares[file.path]])
        place = self._home.place(file.path)
        changed = SourceError(f"{place} changed while it was being read.", "Try again.")
        return content.checked(place, file.mode, file.sha256, changed)

    def _leave_out_caches(self) -> None:
        """Take the caches out of the files. They stay among the entries, since one may turn bad."""
        modes = {path: mode_of(status.st_mode) for path, status in self._files.items()}
        regular = [path for path, mode in modes.items() if mode.is_regular]

        def find(signed_files: Collection[str]) -> set[str]:
            self._caches = Caches(self._home, regular, signed_files, self._is_signed_skill)
            return {path for path in regular if modes[path] is Mode.FILE and self.is_cache(path)}

        found = find(self._signed_files)
        if self._adopting:  # All the rest is about to be signed.
            found = find(modes.keys() - found)
        for path in found:
            del self._files[path]

    def _is_signed_skill(self, folder: str) -> bool:
        units = (Unit(UnitType.SKILL, path) for path in (folder, *self._home.twins(folder)))
        return self._adopting or any(unit in self._signed for unit in units)

    def _in_worktrees(self, state_paths: Sequence[str]) -> Iterator[str]:
        """Give the same state in each worktree of its project.

        A path that covers a signed file is left out: a worktree's copy is known only by its files.
        """
        has_worktrees = len(self._home.checkouts) > len(self._home.projects)
        for path in state_paths if has_worktrees else ():
            if not any(globs.matches(signed, [path]) for signed in self._signed_files):
                yield from self._home.twins(path)

    def _add_root(self, root: Path) -> list[Path]:
        """List a folder, and give the places that its links add."""
        if any(root.is_relative_to(known) for known in (*self.roots, *self.borrowed)):
            return []
        if self.is_shared(self._home.name(root)):
            self.borrowed.append(root)
            self.entries += watch.walk(str(root), self._is_kept)
            return []
        if any(inner.is_relative_to(root) for inner in (self._home.state, *self.roots)):
            self._problems[self._home.name(root)] = (
                "It contains the ledger or another skills folder, so it cannot be guarded. "
                "Point the agent at the folder that holds only the skills."
            )
            return []
        self.roots.append(root)
        self._root_names.append(self._home.name(root))
        links = []
        for place, status in watch.walk(str(root), self._is_kept):
            self.entries.append((place, status))
            path = self._home.name(place)
            if self._shared and self.is_shared(path):
                continue
            if stat.S_ISDIR(status.st_mode):
                self._problems[path] = "It cannot be listed."
            elif _is_channel(status) and not self._could_load(path):
                continue
            elif _is_litter(place, status):
                self.litter.append(Path(place))
            else:
                self._files[path] = status
                links += [path] if stat.S_ISLNK(status.st_mode) else []
        return [target for link in links if (target := self._skill_behind(link))]

    def _could_load(self, path: str) -> bool:
        """Whether an agent would read whatever stands at a path, with nobody asking it to."""
        return path in self._signed_paths or path.lower().endswith(".md") or bool(self.place(path))

    def _skill_behind(self, link: str) -> Path | None:
        """Return where a link leads, if it is signed and stands for a skill or for a SKILL.md."""
        place, signed = self._home.place(link), self._signed_files.get(link)
        if not self._adopting and signed != self._hashed(link, self._files[link]):
            return None
        target = Path(os.path.realpath(place))
        if target.is_dir():
            folders = {parent(path) for path in self._files if is_skill_file(path)}
            return target if folders.isdisjoint(ancestors(link)) else None
        return target if link.lower().endswith(".md") and not target.is_symlink() else None

    def _is_kept(self, place: str) -> bool:
        name = place.rpartition("/")[2]
        kept = name in _NEVER_CONTENT or (name[0] == "." and self._is_bookkeeping(Path(place)))
        if not kept and (self._state_paths or self._places) and not _BYTECODE_NAME.search(place):
            kept = self.is_state(self._home.name(place))
        if not kept and _is_an_editors(place, name):
            kept = self._home.name(place) not in self._signed_paths
        if not kept and name == GATE:
            kept = self._is_a_gate(self._home.name(place))
        if not kept and name in _INSTALLED and self._is_installed(path := self._home.name(place)):
            kept = True
            if not self.is_shared(path):
                self.installed.append(path)
        if kept:
            self.kept.append(place)
        return kept

    def _is_a_gate(self, path: str) -> bool:
        """Whether a path is a checkout's .skillgate folder, and no part of a signed skill."""
        skills = (state for unit, state in self._signed.items() if unit.type is UnitType.SKILL)
        files = (file for state in skills for file in state.files)
        return path.endswith(f"/{GATE}") and not any(is_under(file.path, path) for file in files)

    def _is_installed(self, path: str) -> bool:
        """Whether a folder such as node_modules holds packages, and could not load as a skill."""
        root = self.root(path) or ""
        could_load = root.endswith(PROMPT_FOLDERS) or (
            parent(path) == root and not self.place(path)
        )
        return not could_load and path not in self._signed_paths

    def _is_bookkeeping(self, place: Path) -> bool:
        # Hermes writes each of them through a temporary file with one more dot in front.
        names = (place.name, place.name[1:])
        return place.parent == self._local and any(
            fnmatchcase(name, pattern) for name in names for pattern in self._home.bookkeeping
        )

    def _hashed(self, path: str, status: os.stat_result) -> File:
        place, mode = self._home.place(path), mode_of(status.st_mode)
        if not (part := self.part(path)):
            return content.hashed(path, place, mode)
        share = self._shares[path] = part.of(b"".join(content.chunks(place, mode)))
        return File.streamed(path, Mode.FILE, [share], limit=-1)


def _signed_data(signed: Mapping[Unit, Snapshot], state_paths: Sequence[str]) -> dict[str, File]:
    """Return the signed data files that the policy calls state, by a path with no wildcard."""
    return {
        file.path: file
        for unit, state in signed.items()
        for named in state_paths
        if named.startswith(f"{unit.path}/")
        for file in state.files
        if is_under(file.path, named.rstrip("/")) and is_data(file, named)
    }


def _is_channel(status: os.stat_result) -> bool:
    return stat.S_ISFIFO(status.st_mode) or stat.S_ISSOCK(status.st_mode)


def _is_an_editors(place: str, name: str) -> bool:
    if name.startswith(".#"):  # Emacs's lock is a link that leads nowhere.
        return not Path(place).exists()
    return bool(_EDITORS_FILE.fullmatch(name)) and not Path(place).is_dir()


def _is_litter(place: str, status: os.stat_result) -> bool:
    if not stat.S_ISREG(status.st_mode):
        return not stat.S_ISLNK(status.st_mode)
    if not _BYTECODE_NAME.search(place):
        return False
    with suppress(OSError):
        # Every Python's magic number ends so.
        return next(content.chunks(Path(place), Mode.FILE), b"00\r\n")[2:4] == b"\r\n"
    return True
