"""A coding agent's folder, with the projects that it guards as well."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

from skillgate.agents.hook import protocols
from skillgate.agents.ledger.storage import is_installed
from skillgate.agents.ledger.store import PRIVATE
from skillgate.agents.runtimes.calls import Args, replacement, text
from skillgate.agents.runtimes.coding import checkout, program, scripts, settings
from skillgate.agents.runtimes.coding.install import MARK
from skillgate.agents.runtimes.edits import Edit, Write
from skillgate.agents.runtimes.interface import Home, Place, read_text
from skillgate.core import atomic
from skillgate.core.errors import SourceError, UsageError
from skillgate.core.files import DISK

_PROJECTS_FORMAT = 1
# What a hook writes or installs beside itself.
_HOOK_DATA = ("*.log", "*.jsonl", "logs", "node_modules", ".venv")


@dataclass(frozen=True)
class Layout:
    """What an agent loads from one folder."""

    skills: tuple[str, ...] = ()
    held: tuple[str, ...] = ()
    hand_edited: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    unguarded: tuple[str, ...] = ()  # patterns, mostly of what the agent's program writes itself


class CodingHome(Home):
    is_attended = sees_skills_load = True
    program: ClassVar[str]
    package: ClassVar[str]  # on npm
    own: ClassVar[Layout]  # in the user's folder, and in a project's of the same name
    only_here: ClassVar[Layout] = Layout()  # in the user's folder alone
    in_user: ClassVar[Layout] = Layout()  # in ~
    in_project: ClassVar[Layout]

    def __init__(self, path: Path, projects: Sequence[Path] | None = None) -> None:
        super().__init__(path)
        usual = self.path == self.usual().resolve() or self.path.name != self.folder_name()
        self.user = Path.home() if usual else self.path.parent
        self.is_project = not usual and self._belongs_to_project()
        if self.is_project:
            self.user, projects = Path.home(), [self.path.parent]
        listed = self._stored_projects() if projects is None else projects
        # A project that was deleted is not put back.
        self.projects = tuple(project for project in dict.fromkeys(listed) if project.is_dir())
        self.folders = tuple(top / name for top, part in self._layouts() for name in part.skills)
        self.settings_files = tuple(
            top / name for top, part in self._layouts() for name in part.settings
        )
        self.places = tuple(dict.fromkeys(self._places()))
        self.inputs = (self._projects_file,)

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
        return type(self)(self.path, list(projects))

    def save_projects(self) -> None:
        if not self.is_project and (self.projects or self._projects_file.exists()):
            stored = {"format": _PROJECTS_FORMAT, "projects": list(map(str, self.projects))}
            atomic.write_file(self._projects_file, json.dumps(stored, indent=1).encode(), PRIVATE)

    def projects_here(self) -> list[Path]:
        if self.is_project:
            return []
        tops = checkout.around(Path.cwd())
        return [top for top in tops if top != self.user.resolve() and self._loads_from(top)]

    def loads(self, path: str, folders: Iterable[str]) -> bool:
        project, places = self._project_of(path), list(map(Path, folders))
        return not (project and places) or any(place.is_relative_to(project) for place in places)

    def twins(self, path: str) -> list[str]:
        project = self._project_of(path)
        return [path] if project and checkout.top_of(project) else []

    def _project_of(self, path: str) -> Path | None:
        """Return the innermost project that has a unit. What the user's folder has is in none."""
        place = self.place(path)
        own = () if self.is_project else (self.path, *(self.user / s for s in self.in_user.skills))
        if any(place.is_relative_to(folder.resolve()) for folder in own):
            return None
        around = filter(place.is_relative_to, self.projects)
        return max(around, key=lambda project: len(project.parts), default=None)

    def version(self) -> str | None:
        return program.installed(self.program, self.package)

    def unguarded(self) -> Iterator[str]:
        """Give what a session in the present folder would load, and no guard holds."""
        user = type(self)(self.usual()) if self.is_project else self
        whole = type(self)(user.path, [*user.projects, *self.projects, *user.projects_here()])
        guarding = (self, *map(type(self), self.nearby_homes()))
        held = [path.resolve() for home in guarding for path in home.loaded()]
        for path in dict.fromkeys((*whole.loaded(), *whole.beyond_reach())):
            if path.exists() and not any(map(path.resolve().is_relative_to, held)):
                yield str(path)
        yield from (str(path) for name in self.bookkeeping for path in self.folders[0].glob(name))

    def loaded(self) -> list[Path]:
        return [*self.folders, *(place.path for place in self.places)]

    def beyond_reach(self) -> Iterator[Path]:
        """Give what loads, and cannot be held without getting in the way of ordinary work."""
        for top, layout in self._layouts():
            yield from (path for pattern in layout.unguarded for path in sorted(top.glob(pattern)))
        for top in self.projects:
            yield from checkout.files_named(top, (*self.instruction_names(), self.folder_name()))
        for file in (p.path for p in self.places if p.hand_edited and p.path.is_file()):
            named = re.findall(r"(?<!\S)@(\S*\w)", os.fsdecode(DISK.read(file) or b""))
            imports = (file.parent / os.path.expanduser(name) for name in named)  # noqa: PTH111
            yield from filter(os.path.isfile, imports) if file.suffix == ".md" else ()

    def instruction_names(self) -> Iterable[str]:
        return (name for name in self.in_project.hand_edited if name.endswith(".md"))

    def _layouts(self) -> Iterator[tuple[Path, Layout]]:
        if not self.is_project:
            yield from (
                (self.path, self.own),
                (self.path, self.only_here),
                (self.user, self.in_user),
            )
        for project in self.projects:
            yield from ((project / self.folder_name(), self.own), (project, self.in_project))

    def _places(self) -> Iterator[Place]:
        for top, layout in self._layouts():
            yield from (Place(top / name) for name in layout.held)
            yield from (Place(top / name, hand_edited=True) for name in layout.hand_edited)
            if layout is self.own:
                yield Place(top / "hooks", hand_edited=True, bookkeeping=_HOOK_DATA)
                yield from (Place(script, hand_edited=True) for script in self._scripts(top))

    def _scripts(self, folder: Path) -> Iterator[Path]:
        """Give the scripts that a folder's hooks run.

        A hook of the user's runs in every project.
        """
        layers = self._settings_in(folder)
        hooks = [layer.get(key) for layer in layers for key in ("hooks", "statusLine")]
        tops = self.projects if folder == self.path else (folder.parent,)
        for command in dict.fromkeys(settings.values(hooks, "command")):
            for script in scripts.run_by(command, self.user) if not MARK.search(command) else ():
                starts = (self.user,) if script.is_absolute() else tops
                for path in (Path(os.path.normpath(start / script)) for start in starts):
                    ours = any(map(path.is_relative_to, (self.path, self.user, *self.projects)))
                    if ours and not path.is_dir():
                        yield path

    def _settings_in(self, folder: Path) -> Iterator[dict[str, object]]:
        return (settings.read(folder / name) for name in self.own.settings)

    def _loads_from(self, project: Path) -> bool:
        names = (self.folder_name(), *self.in_project.skills, *self.in_project.hand_edited)
        own_ledger = is_installed(project / self.folder_name())
        return not own_ledger and any((project / name).exists() for name in names)

    def _belongs_to_project(self) -> bool:
        """Whether this folder, which has the usual name and is not the user's, is a project's."""
        if (self.path.parent / ".git").exists():
            raise UsageError(
                f"{self.path} is a project's, and its settings are shared with every clone.",
                f"Run `skillgate agent --runtime {self.runtime} install` in the project instead.",
            )
        return False

    @property
    def _projects_file(self) -> Path:
        return self.state / "projects.json"

    def _stored_projects(self) -> list[Path]:
        try:
            stored = json.loads(read_text(self._projects_file) or "null")
            if stored and stored["format"] != _PROJECTS_FORMAT:
                raise ValueError(f"it has format {stored['format']}")
            return [Path(project) for project in stored["projects"]] if stored else []
        except (ValueError, KeyError, TypeError) as error:
            raise SourceError(
                f"{self._projects_file} cannot be read: {error}.",
                "Upgrade skillgate, or delete the file and install again with each --project.",
            ) from error


def replacing(path: str, args: Args) -> Edit:
    """Read a call that replaces text. With nothing to replace, it makes the file."""
    return (
        replacement(path, args) if args.get("old_string") else Write(path, text(args, "new_string"))
    )
