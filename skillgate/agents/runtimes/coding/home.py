"""A coding agent's folder, with the projects that it guards as well."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

from skillgate.agents.hook import protocols
from skillgate.agents.ledger.storage import is_installed
from skillgate.agents.runtimes.calls import Args, replacement, text
from skillgate.agents.runtimes.coding import checkout, imports, program, scripts, servers, settings
from skillgate.agents.runtimes.coding.install import MARK
from skillgate.agents.runtimes.coding.servers import Server
from skillgate.agents.runtimes.coding.steering import Steering
from skillgate.agents.runtimes.edits import Edit, Write
from skillgate.agents.runtimes.interface import WRITTEN_BESIDE_CODE, Gap, Part, Place
from skillgate.agents.runtimes.memory import APPROVED, Memory
from skillgate.agents.runtimes.projects import HomeWithProjects
from skillgate.core.errors import UsageError
from skillgate.core.files import DISK

_IMPORT = re.compile(r"(?<!\S)@(\S*\w)")
_MAY_BE_WRITTEN = re.compile(r"[\w./~-]{1,200}\.md", re.ASCII)  # It loads as soon as it is there.
_CODE = re.compile(r"(?s)```.*?```|`[^`\n]*`")
_BEFORE_THE_GUARD = (
    "what a branch's settings and scripts do as the agent starts: their start-up hooks and servers "
    "run beside the guard, and they can switch it off"
)
_BEYOND_HOOKS = (
    "your own settings, other than their hooks",
    "the packages that a hook or an MCP server uses, and files whose names it works out as it runs",
    "an unsigned skill's body, if Git or a program prints it in a command that does not name it",
)


@dataclass(frozen=True)
class Layout:
    """What an agent loads from one folder."""

    skills: tuple[str, ...] = ()
    held: tuple[str, ...] = ()
    hand_edited: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    memory: tuple[str, ...] = ()  # folders of notes that the agent writes for itself
    unguarded: tuple[str, ...] = ()  # patterns, mostly of what the agent's program writes itself


class CodingHome(HomeWithProjects):
    is_attended = sees_skills_load = True
    package: ClassVar[str]  # on npm
    own: ClassVar[Layout]  # in the user's folder, and in a project's of the same name
    only_here: ClassVar[Layout] = Layout()  # in the user's folder alone
    in_user: ClassVar[Layout] = Layout()  # in ~
    in_project: ClassVar[Layout]
    above_project: ClassVar[tuple[str, ...]] = ()  # instructions in any folder above a project
    servers_key: ClassVar[str] = "mcpServers"
    command_keys: ClassVar[tuple[str, ...]] = ("hooks",)  # the settings that name commands to run
    has_imports: ClassVar[bool] = True  # an instruction file can take in another, as @path

    def __init__(self, path: Path, projects: Sequence[Path] | None = None) -> None:
        self.path = path.resolve()
        usual = self.path == self.usual().resolve() or self.path.name != self.folder_name()
        self.user = Path.home() if usual else self.path.parent
        self.is_project = not usual and self._belongs_to_project()
        if self.is_project:
            self.user, projects = Path.home(), [self.path.parent]
        super().__init__(path, projects)
        own_folders = (Path(name).parts[0] for name in self.in_project.skills)
        self._find_folders((self.folder_name(), *own_folders, *self.instruction_names()))
        self.tops = tuple(top for top in self.tops if top != self.user.resolve())
        self.settings_files = tuple(
            top / name for top, part in self._layouts(self.tops) for name in part.settings
        )
        listed = [top for top in self.tops if top not in self.unlisted]
        self.memory = Memory(
            tuple(top / name for top, part in self._layouts(self.tops) for name in part.memory)
        )
        self.folders, self.places = self._loaded_from(listed)
        if self.unlisted:
            always = self.loaded()
            self.folders, self.places = self._loaded_from(self.tops)
            needless = self._set_apart([*self.loaded(), *self.memory.folders], always)
            self.folders = tuple(folder for folder in self.folders if folder not in needless)
            self.places = tuple(place for place in self.places if place.path not in needless)

    def _loaded_from(self, tops: Sequence[Path]) -> tuple[tuple[Path, ...], tuple[Place, ...]]:
        """Return the skills folders and the other places, of the user and of these folders."""
        folders = (top / name for top, part in self._layouts(tops) for name in part.skills)
        places = [*self._places(tops), Place(self.path / APPROVED)]
        by_path: dict[Path, Place] = {}
        for place in (*places, *self._imported(places)):
            by_path.setdefault(place.path, place)
        return tuple(folders), tuple(by_path.values())

    @classmethod
    def usual(cls) -> Path:
        return Path(protocols.usual_home(cls.runtime))

    @classmethod
    def folder_name(cls) -> str:
        return Path(protocols.protocol(cls.runtime).FOLDER).name

    @classmethod
    def find(cls, path: Path | None, profile: str | None) -> Self:
        if profile:
            raise UsageError(f"{cls.title} has no profiles.", "Name its folder with --home.")
        if not (folder := path or cls.usual()).is_dir():
            raise UsageError(
                f"There is no {cls.title} folder at {folder}.",
                f"Start {cls.title} once, or name its {cls.folder_name()} folder with --home.",
            )
        return cls(folder)

    @classmethod
    def nearby_homes(cls) -> Iterator[Path]:
        folders = (cls.usual(), *(top / cls.folder_name() for top in checkout.around(Path.cwd())))
        return filter(is_installed, folders)

    def with_projects(self, projects: Iterable[Path]) -> Self:
        if self.is_project:
            raise UsageError(f"{self.path} is one project's folder.", "Leave out --project.")
        return super().with_projects(projects)

    def save_projects(self) -> None:
        if self.is_project:
            self._reach.remember()
        else:
            super().save_projects()

    def projects_here(self) -> list[Path]:
        if self.is_project:
            return []
        tops = (top for top in checkout.around(Path.cwd()) if not self._is_reached(top))
        return [top for top in tops if top != self.user.resolve() and self._loads_from(top)]

    def loads(self, path: str, folders: Iterable[str]) -> bool:
        if self.entrances(path):
            return super().loads(path, folders)
        top, places = self._checkout_of(path), list(map(Path, folders))
        return not (top and places) or any(place.is_relative_to(top) for place in places)

    def newly_guarded(self) -> list[Path]:
        tops = [top for top in self.tops if top not in self.projects]
        further = (path for path in self.loaded() if any(map(path.is_relative_to, tops)))
        return [*super().newly_guarded(), *filter(Path.exists, further)]

    def _checkout_of(self, path: str) -> Path | None:
        """Return the project or worktree that has a unit. The user's own folder is in none."""
        place = self.place(path)
        own = () if self.is_project else (self.path, *(self.user / s for s in self.in_user.skills))
        if any(place.is_relative_to(folder.resolve()) for folder in own):
            return None
        return self._reach.checkout_of(place)

    def version(self) -> str | None:
        return program.installed(self.program, self.package)

    def left_out(self) -> Iterator[Path]:
        whole, held = self._with_all_here()
        for path in dict.fromkeys(whole.loaded()):
            has_files = path.is_file() or any(each.is_file() for each in path.rglob("*"))
            if has_files and not any(map(path.resolve().is_relative_to, held)):
                yield path

    def gaps(self) -> Iterator[Gap]:
        listed = [top for top in self.tops if top not in self.unlisted]
        return servers.gaps(self._servers(listed), self.loaded())

    def unguarded(self) -> Iterator[str]:
        whole, held = self._with_all_here()
        for path in dict.fromkeys(whole.beyond_reach()):
            if path.exists() and not any(map(path.resolve().is_relative_to, held)):
                yield str(path)
        yield from (str(path) for name in self.bookkeeping for path in self.folders[0].glob(name))
        yield from _BEYOND_HOOKS
        if self.projects:
            yield _BEFORE_THE_GUARD

    def _with_all_here(self) -> tuple[Self, list[Path]]:
        """Return the home as a session in the present folder sees it, and what some guard holds."""
        user = type(self)(self.usual()) if self.is_project else self
        whole = type(self)(user.path, [*user.projects, *self.projects, *user.projects_here()])
        guarding = (self, *map(type(self), self.nearby_homes()))
        return whole, [path.resolve() for home in guarding for path in home.loaded()]

    def loaded(self) -> list[Path]:
        return [*self.folders, *(place.path for place in self.places)]

    def beyond_reach(self) -> Iterator[Path]:
        """Give what loads, and cannot be held without getting in the way of ordinary work."""
        for top, layout in self._layouts(self.tops):
            yield from (path for pattern in layout.unguarded for path in sorted(top.glob(pattern)))

    def instruction_names(self) -> Iterable[str]:
        return (name for name in self.in_project.hand_edited if name.endswith(".md"))

    def _layouts(self, tops: Sequence[Path]) -> Iterator[tuple[Path, Layout]]:
        if not self.is_project:
            yield from (
                (self.path, self.own),
                (self.path, self.only_here),
                (self.user, self.in_user),
            )
        for project in tops:
            yield from ((project / self.folder_name(), self.own), (project, self.in_project))

    def _places(self, tops: Sequence[Path]) -> Iterator[Place]:
        for top, layout in self._layouts(tops):
            yield from (Place(top / name) for name in layout.held)
            yield from (Place(top / name, hand_edited=True) for name in layout.hand_edited)
            if layout is self.own:
                yield Place(top / "hooks", hand_edited=True, bookkeeping=WRITTEN_BESIDE_CODE)
                run = list(self._scripts(top))
                yield from (Place(script, hand_edited=True) for script in run)
                yield from self._code(run, self.checkouts if top == self.path else (top.parent,))
            if layout is self.own and top == self.path and not self.is_project:
                yield from self._own_commands()
            elif layout is self.own:
                # A project's settings come with each branch, and name hooks and servers to run.
                for file in (top / name for name in layout.settings):
                    yield Place(file, hand_edited=True, is_new=True, part=self._guarded_part(file))
        served = [script for server in self._servers(tops) for script in server.scripts]
        yield from self._code(served, self.checkouts)
        above = (folder for top in self.projects for folder in top.parents if not self.is_project)
        for file in (folder / name for folder in above for name in self.above_project):
            yield Place(file, hand_edited=True, is_new=True)

    def _code(self, run: Iterable[Path], starts: Sequence[Path]) -> Iterator[Place]:
        """Give some scripts, and what they import or start."""
        own = (self.path, self.user, *self.checkouts)
        for script in imports.with_imports(run, starts, self.user, own):
            yield Place(script, hand_edited=True, is_new=True)

    def _own_commands(self) -> Iterator[Place]:
        """Give the part of the user's own settings that names commands to run.

        A file with a typo is left to its owner and to `doctor`, since to put that part back would
        replace all of their other settings.
        """
        part = Steering(only=self.command_keys, has_guard=True)
        for file in (self.path / name for name in self.own.settings if name.endswith(".json")):
            content = (DISK.read(file) if file.is_file() else None) or b""
            if part.can_split(content):
                yield Place(file, hand_edited=True, is_new=True, part=part)

    def _guarded_part(self, file: Path) -> Part | None:
        """Return the share of a project's settings file that is guarded, or None for all of it."""
        return None

    def _servers(self, tops: Sequence[Path]) -> Iterator[Server]:
        """Give the MCP servers of the user and of these folders."""
        own = () if self.is_project else ((self.path, self.checkouts),)
        for folder, starts in (*own, *((top / self.folder_name(), (top,)) for top in tops)):
            for layer in self._settings_in(folder):
                yield from servers.named_in(layer.get(self.servers_key), folder, starts, self.user)

    def _can_hold(self, script: Path) -> bool:
        return scripts.can_be_held(script, (self.path, self.user, *self.checkouts))

    def _imported(self, places: Sequence[Place]) -> Iterator[Place]:
        """Give the files that the instructions take in, and those that these take in."""
        own = (place.path for place in places if place.hand_edited and self.has_imports)
        pending = [file for path in own for file in (path, *sorted(path.glob("**/*.md")))]
        seen = set(pending)
        while pending:
            if not ((file := pending.pop()).suffix == ".md" and file.is_file()):
                continue
            for name in _IMPORT.findall(_CODE.sub("", os.fsdecode(DISK.read(file) or b""))):
                path = Path(os.path.normpath(file.parent / os.path.expanduser(name)))  # noqa: PTH111
                is_file = os.path.isfile(path)  # noqa: PTH113 - it may be too long
                if path not in seen and (is_file or _MAY_BE_WRITTEN.fullmatch(name)):
                    seen.add(path)
                    pending.append(path)
                    yield Place(path, hand_edited=True, is_new=True)

    def _scripts(self, folder: Path) -> Iterator[Path]:
        """Give the scripts that a folder's hooks run.

        A hook of the user's runs in every project.
        """
        layers = self._settings_in(folder)
        hooks = [layer.get(key) for layer in layers for key in self.command_keys]
        tops = self.checkouts if folder == self.path else (folder.parent,)
        for command in dict.fromkeys(settings.values(hooks, "command")):
            if not MARK.search(command):
                yield from filter(self._can_hold, scripts.found(command, tops, self.user))

    def _settings_in(self, folder: Path) -> Iterator[dict[str, object]]:
        return (settings.read(folder / name) for name in self.own.settings)

    def _loads_from(self, project: Path) -> bool:
        names = (self.folder_name(), *self.in_project.skills, *self.in_project.hand_edited)
        own_ledger = is_installed(project / self.folder_name())
        has_own = any((project / name).exists() for name in names)
        return not own_ledger and (has_own or checkout.has_nested(project, self.markers))

    def _belongs_to_project(self) -> bool:
        """Whether this folder, which has the usual name and is not the user's, is a project's."""
        if (self.path.parent / ".git").exists():
            raise UsageError(
                f"{self.path} is a project's, and its settings are shared with every clone.",
                f"Run `skillgate agent --runtime {self.runtime} install` in the project instead.",
            )
        return False


def replacing(path: str, args: Args) -> Edit:
    """Read a call that replaces text. With nothing to replace, it makes the file."""
    return (
        replacement(path, args) if args.get("old_string") else Write(path, text(args, "new_string"))
    )
