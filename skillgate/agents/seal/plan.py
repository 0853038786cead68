"""What a run seals. The places are the guard's, and this only sorts them."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from skillgate.agents.disk import under_seal
from skillgate.agents.disk.caches import FOLDERS as CACHE_FOLDERS
from skillgate.agents.enforce import sharing, watchfile
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.enforce.opening import read_ledger
from skillgate.agents.hook.watch import (
    DRAFTS_FOLDER,
    STATE_FOLDER,
    WATCH_FILE,
    is_stand_in,
    is_within,
)
from skillgate.agents.ledger import storage
from skillgate.agents.review import open_keys
from skillgate.agents.runtimes.coding import checkout
from skillgate.agents.runtimes.interface import Home
from skillgate.agents.seal import keys, programs
from skillgate.core.errors import SkillgateError
from skillgate.core.layout import is_skill_file, is_under

# The hook reads none of these. They hold a copy of whatever a link has led the guard to.
_HIDDEN_IN_LEDGER = ("objects", "states", "serve")
_MOST_LINKS = 40


@dataclass
class Plan:
    """Paths with no link on their way, except that one of `pinned` may be a link itself."""

    read_only: dict[Path, bool] = field(default_factory=dict)  # with whether each is a file
    writable: set[Path] = field(default_factory=set)  # state, inside what is read-only
    hidden: set[Path] = field(default_factory=set)
    pinned: set[Path] = field(default_factory=set)  # these cannot be renamed or removed

    def seal(self, path: Path, *, is_file: bool = False) -> Path:
        """Make where a path leads read-only, and return that."""
        real = self.pin(path)
        self.read_only.setdefault(real, is_file)
        return real

    def hide(self, path: Path) -> None:
        self.hidden.add(self.pin(path))

    def pin(self, path: Path) -> Path:
        """Pin each folder and link on a path's way, and return where it leads."""
        here, steps, links = Path("/"), list(path.absolute().parts[1:]), 0
        while steps:
            name = steps.pop(0)
            step = here.parent if name == ".." else here / name
            self.pinned.add(step)
            if os.path.islink(step) and not is_stand_in(str(step)) and links < _MOST_LINKS:  # noqa: PTH114
                steps[:0] = (here / step.readlink()).parts[1:]
                here, links = Path("/"), links + 1
            else:
                here = step
        return here

    def covers(self, path: Path) -> bool:
        return any(each in self.read_only for each in (path, *path.parents))


class Planner:
    """Works a run's plan out, and again when the guard's places may have changed.

    It covers every guarded home of the user, or one agent could write another's skills.
    """

    def __init__(self, served: Sequence[Home], environment: Mapping[str, str]) -> None:
        self.homes = list(served)
        self._agent_socket = environment.get("SSH_AUTH_SOCK")
        known = [path for home in served for path in (home.path, *home.other_homes())]
        self._ledgers = sharing.guarded_homes(known)
        for path in self._ledgers:
            if all(path != home.path for home in served):
                with suppress(SkillgateError):  # Its ledger is sealed, and its own hooks block.
                    self.homes.append(sharing.home_at(path))
        checkouts = [top for home in self.homes for top in home.checkouts]
        self.search_path = programs.search_path(environment, checkouts)
        self._programs = list(self._each_program())
        self._tool_settings = list(programs.tool_settings())
        self._git_key = open_keys.gits_key()
        # Decided once, or a folder that one checkout empties would be sealed against the next.
        self._sealed_in_projects: dict[Path, set[Path]] = {}
        self._key_files: set[Path] = set()
        self.signs: list[Path] = []  # one of these changes when the plan may have
        self.sealed: dict[Path, bool] = {}  # the guarded places, with whether each is a file
        self.left_to_hooks: set[Path] = set()
        self.linked_files: list[Path] = []  # sealed, and with a second name
        self.state_folders: set[Path] = set()  # made for a skill that has yet to write there

    def plan(self, *, afresh: bool = False) -> Plan:
        """Return the plan. With `afresh`, the homes' settings are read again first."""
        if afresh:
            self.homes = [type(home)(home.path) for home in self.homes]
        plan, gates = Plan(), list(self._gates())
        self._key_files |= {Path(file) for gate in gates for file in gate.records.key_files}
        self._seal_the_guard(plan, gates)
        own = Plan(dict(plan.read_only))
        self.signs, self.linked_files = [], []
        for gate in gates:
            self._seal_places(plan, gate)
        plan.read_only = {
            path: is_file
            for path, is_file in plan.read_only.items()
            if not plan.covers(path.parent) and path != path.parent
        }
        for gate in gates:
            named = list(_state_folders(gate))
            state = (path for path in (*named, *_state(gate)) if _can_be_opened(path, gate, plan))
            plan.writable.update(path for path in state if not own.covers(path))
            self.state_folders.update(named)
            self._note_files(plan, gate)
        self.linked_files += filter(_has_second_name, plan.read_only)
        for secret in self.secrets():
            plan.hide(secret)
        return plan

    def secrets(self) -> list[Path]:
        return keys.secrets([*self._key_files, *self._git_key], self._agent_socket)

    def _gates(self) -> Iterator[Gate]:
        for home in self.homes:
            with suppress(SkillgateError):  # The run's own homes have been checked.
                yield Gate(home, read_ledger(home, with_past=False))

    def _each_program(self) -> Iterator[Path]:
        pythons = {sys.executable, *(home.hook.python() for home in self.homes)}
        for python in (python for python in pythons if os.access(python, os.X_OK)):
            yield from (Path(python), *programs.python_folders(python))
        yield from self.search_path
        yield from programs.tools(self.search_path, {home.program for home in self.homes})

    def _seal_the_guard(self, plan: Plan, gates: Sequence[Gate]) -> None:
        for path in self._programs:
            plan.seal(path)
        for path in self._tool_settings:
            plan.seal(path, is_file=True)
        plan.seal(under_seal.folder().parent)  # It also lists the guarded homes.
        plan.hide(under_seal.folder())
        for path in self._ledgers:
            state = plan.seal(path / STATE_FOLDER)
            plan.hidden.update(state / name for name in _HIDDEN_IN_LEDGER)
        for gate in gates:
            for path in watchfile.private(gate):
                plan.seal(path)

    def _seal_places(self, plan: Plan, gate: Gate) -> None:
        home, survey = gate.home, gate.survey
        places = _places(gate)
        in_projects = {path: is_file for path, is_file in places.items() if _is_in_work(home, path)}
        if home.path not in self._sealed_in_projects:
            self._sealed_in_projects[home.path] = set(_beyond_git(gate, in_projects))
        left = in_projects.keys() - self._sealed_in_projects[home.path] - {home.hook.settings}
        for path in places.keys() - left:
            self.sealed[plan.seal(path, is_file=places[path])] = places[path]
        self.left_to_hooks |= left
        for folder in home.memory.folders:  # The worker writes there, so it must not be led away.
            if "*" not in folder.parts and not _is_in_work(home, folder):
                plan.pin(folder)
        self.signs += (home.state / storage.FILE, home.state / WATCH_FILE)
        self.signs += (Path(path).parent for path, _ in survey.entries if is_skill_file(path))

    def _note_files(self, plan: Plan, gate: Gate) -> None:
        """Note the sealed files that have a second name, through which they could be written."""
        linked = (Path(path) for path, status in gate.survey.entries if status.st_nlink > 1)
        own = (gate.home.state, *(gate.home.path / name for name in gate.home.plugins))
        files = (file for folder in own for file in (*folder.glob("*"), *folder.glob("hook/*")))
        self.linked_files += filter(_has_second_name, files)
        state = list(map(str, plan.writable))
        self.linked_files += (p for p in linked if plan.covers(p) and not is_within(str(p), state))


def _places(gate: Gate) -> dict[Path, bool]:
    """Return each place that a guard protects, by the name that the runtime uses for it.

    The value says whether it is a file. That matters only for a place that does not exist.
    """
    home, survey = gate.home, gate.survey
    steering = (*(place.path for place in home.places), *home.others_settings())
    folders = (*survey.leads, home.path / DRAFTS_FOLDER)
    places = dict.fromkeys(folders, False)
    places |= {path: "." in path.name for path in steering if path not in home.folders}
    places |= dict.fromkeys(home.settings_files, True)
    # A new plugin beside the guard's own would be a place too.
    places |= {(home.path / plugin).parent: False for plugin in home.plugins}
    reached = {path.resolve() for path in places}
    return places | {root: False for root in survey.roots if root not in reached}


def _is_in_work(home: Home, path: Path) -> bool:
    """Whether a path lies in a project, and not in the agent's own folders, which may be there."""
    if path.is_relative_to(home.path) and not home.is_in_project(home.name(path)):
        return False
    tops = (top for top in home.checkouts if path.is_relative_to(top))
    return any(not Path.home().resolve().is_relative_to(top) for top in tops)


def _beyond_git(gate: Gate, places: Mapping[Path, bool]) -> Iterator[Path]:
    """Give the places of the projects that no checkout, installer or runtime has to write.

    They are those that Git ignores, and those that are there and were never added to Git.
    """
    home = gate.home
    shared = {place.path for place in home.places if place.part}
    with_files = {
        folder
        for path, _ in gate.survey.entries
        if "/__pycache__/" not in path and is_within(path, map(str, home.projects))
        for folder in (Path(path), *Path(path).parents)
    }
    for project in home.projects:
        inner = [top for top in (*home.checkouts, *home.unlisted) if project in top.parents]
        own = [
            path
            for path in places
            if path.is_relative_to(project) and not any(map(path.is_relative_to, inner))
            if path not in shared and path.resolve() == path
        ]
        if own and checkout.top_of(project):
            tracked = _tracked(project, own)
            ignored = _ignored(project, {path: places[path] for path in own})
            own = [path for path in own if path not in tracked and path in ignored | with_files]
        yield from own


def _tracked(project: Path, paths: Iterable[Path]) -> set[Path]:
    names = checkout.git(project, "ls-files", "-z", "--", *(f":(literal){path}" for path in paths))
    files = (project / name for name in names.split("\0") if name)
    return {path for file in files for path in (file, *file.parents)}


def _ignored(project: Path, places: Mapping[Path, bool]) -> set[Path]:
    names = (str(path) if is_file else f"{path}/" for path, is_file in places.items())
    listed = checkout.git(project, "-c", "core.quotePath=false", "check-ignore", "--", *names)
    return set(map(Path, listed.splitlines()))


def _state(gate: Gate) -> Iterator[Path]:
    """Give what is there for a running skill to write: its state, and its cache folders."""
    home, survey = gate.home, gate.survey
    yield from (Path(path) for path in survey.kept if survey.is_state(home.name(path)))
    skills = (Path(path).parent for path, _ in survey.entries if is_skill_file(path))
    caches = (skill / name for skill in skills for name in CACHE_FOLDERS)
    yield from (c for c in caches if c.is_dir() and survey.is_cache(home.name(c / "any.json")))


def _state_folders(gate: Gate) -> Iterator[Path]:
    """Give the folders that the policy names as state, whether or not they exist."""
    for name in gate.ledger.authority.policy.agent.state_paths:
        place = gate.home.place(name.rstrip("/*"))
        is_one_folder = not (place.suffix or any(sign in name.rstrip("/*") for sign in "*?["))
        inside = gate.home.name(place / "any")
        if is_one_folder and gate.survey.is_state(inside) and not _has_signed(gate, place):
            yield place


def _has_signed(gate: Gate, folder: Path) -> bool:
    """Whether a folder holds a signed file that is not the skill's data."""
    files = (file.path for state in gate.ledger.signed_states.values() for file in state.files)
    name = gate.home.name(folder)
    return any(is_under(path, name) and path not in gate.survey.data for path in files)


def _can_be_opened(path: Path, gate: Gate, plan: Plan) -> bool:
    """Whether a path lies in a sealed place, and is no other name for something else."""
    is_linked = path.resolve() != path or _has_second_name(path)
    is_inside = gate.survey.root(gate.home.name(path.parent)) and plan.covers(path.parent)
    return bool(is_inside) and not is_linked


def _has_second_name(path: Path) -> bool:
    with suppress(OSError):
        return path.is_file() and path.stat().st_nlink > 1
    return False
