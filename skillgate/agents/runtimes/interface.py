"""What the gate needs of a runtime: one agent's home, and the hook that calls the guard from it."""

import os
import shlex
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import ClassVar, Literal, Protocol, Self

from skillgate.agents.hook.watch import STATE_FOLDER
from skillgate.agents.runtimes.edits import Edit
from skillgate.agents.runtimes.memory import Memory
from skillgate.core.files import DISK
from skillgate.core.layout import is_under
from skillgate.core.model import EnvironmentCheck, Snapshot, Unit
from skillgate.core.policy import Policy
from skillgate.core.text import decode_name, encode_name

_EXTERNAL = "external"
# What a hook or a plugin writes or installs beside itself.
WRITTEN_BESIDE_CODE = ("*.log", "*.jsonl", "logs", "node_modules", ".venv")


@dataclass(frozen=True)
class Check:
    name: str
    state: Literal["ok", "warning", "problem"]  # only a problem makes the exit status 1
    detail: str
    fix: str = ""
    items: tuple[str, ...] = ()  # a list that the detail introduces


@dataclass(frozen=True)
class Gap:
    """Something that the agent loads as it is set up now, and that no signature can cover."""

    name: str  # by which the policy can accept it
    description: str


class Part(Protocol):
    """The share of a file that is guarded. The ledger holds that share as if it were the file."""

    def of(self, content: bytes) -> bytes:
        """Return the share of a file's content. It is empty if the file has none."""

    def put(self, part: bytes, content: bytes) -> bytes:
        """Return the content with this share in the place of its own."""


@dataclass(frozen=True)
class Place:
    """A file or folder, besides the skills, that steers the agent. It need not exist yet."""

    path: Path
    depth: int | None = None  # each folder this far down is one unit; by default each file is
    hand_edited: bool = False  # held against the agent, and only reported if a person changed it
    bookkeeping: tuple[str, ...] = ()  # names, at any depth, that the runtime keeps there
    is_new: bool = False  # the releases with ledger format 1 did not guard it
    is_link_held: bool = False  # if it is a link, that is the unit, as among the skills
    part: Part | None = None  # by default all of a file is guarded

    def is_present(self) -> bool:
        """Whether anything that is guarded is there now."""
        if self.part and self.path.is_file():
            return bool(self.part.of(DISK.read(self.path) or b""))
        return self.path.exists()


class Skills(Protocol):
    """The skills as the agent sees them. A runtime asks this what a tool call's paths mean."""

    def locate(self, path: str, cwd: str, *, follow: bool = True) -> str:
        """Return the ledger's name for a path that a tool was given."""

    def below(self, folder: str, relative: str, *, follow: bool = True) -> str:
        """Do the same for a path inside a skill's folder."""

    def new_skill_folder(self, relative: str) -> str:
        """Return the folder that a new skill of this name would get."""

    def find_skill(self, name: str) -> str | None:
        """Return the folder of the skill that answers to a name."""

    def link_to(self, folder: str) -> str | None:
        """Return the link through which a skill is installed, if it lives elsewhere."""

    def is_signed(self, folder: str) -> bool:
        """Whether the ledger has a signed skill in this folder."""


class StagedCall(Protocol):
    """A write that waits in the runtime's own queue, as one file."""

    @property
    def id(self) -> str: ...
    @property
    def path(self) -> Path: ...
    @property
    def content(self) -> bytes: ...
    @property
    def created(self) -> float: ...
    @property
    def tool(self) -> str: ...

    @property
    def payload(self) -> Mapping[str, object]:
        """The tool's arguments."""

    @property
    def fault(self) -> str:
        """Why there is no payload, if there is none."""

    @property
    def skills(self) -> list[str]:
        """The names of the skills that it says it changes."""


class Hook(Protocol):
    settings: Path
    turns_on: str  # what attaching does to the settings, in words

    def attached(self, text: str) -> str:
        """Return the settings with the guard switched on.

        Raises ValueError if they cannot be edited.
        """

    def detached(self, text: str, original: str | None) -> str:
        """Return the settings without the guard, given what they were before it was attached."""

    def files(self) -> dict[Path, bytes]:
        """Return what the runtime needs besides its settings."""

    def faults(self) -> Iterator[str]:
        """Give each reason why the runtime would not call the guard."""

    def python(self) -> str:
        """Return the interpreter that the installed guard would start."""

    def companions(self, text: str) -> dict[Path, str]:
        """Return other settings files, as they have to be once the settings are `text`."""
        return {}

    def trial(self) -> Iterable[str]:
        """Give the faults that only show when the hook is run."""
        return ()


class Home(ABC):
    runtime: ClassVar[str]
    title: ClassVar[str]
    program: ClassVar[str]  # the command that starts it
    tested: ClassVar[str]  # the newest version of the runtime that the tests drive
    bookkeeping: ClassVar[tuple[str, ...]] = ()  # what the runtime keeps among the skills
    plugins: ClassVar[tuple[str, ...]] = ()  # folders of a home that hold a copy of the guard
    written_if_absent: ClassVar[tuple[str, ...]] = ()  # guarded files that it cannot run without
    is_attended: ClassVar[bool] = False  # a person is there to answer a refused turn
    sees_skills_load: ClassVar[bool] = False  # a skill's body loads only after a hook has run
    staging_tools: ClassVar[tuple[str, ...]] = ()  # whose writes go to the runtime's own queue

    profile: str | None = None
    folders: tuple[Path, ...]  # where skills load from; the first has the bookkeeping
    places: tuple[Place, ...] = ()
    settings_files: tuple[Path, ...]  # these can switch the gate off
    inputs: tuple[Path, ...] = ()  # other files that decide the above, or the standing instructions
    memory: Memory = Memory()
    queue_folders: tuple[Path, ...] = ()  # where it stages writes by itself
    projects: tuple[Path, ...] = ()  # whose own skills and instructions this home guards too
    checkouts: tuple[Path, ...] = ()  # the projects and their worktrees
    tops: tuple[Path, ...] = ()  # those, and their subfolders that are known to be loaded from
    unlisted: tuple[Path, ...] = ()  # those of the subfolders that Git does not list
    markers: tuple[str, ...] = ()  # the names that load from any subfolder of a checkout
    aliases: Mapping[str, Path] = MappingProxyType({})  # lasting names for folders that move

    def __init__(self, path: Path) -> None:
        """Stand for exactly this home, whichever profile is active."""
        self.path = path.resolve()
        self.state = self.path / STATE_FOLDER

    @classmethod
    @abstractmethod
    def find(cls, path: Path | None, profile: str | None) -> Self:
        """Return the home that the runtime would use."""

    @classmethod
    def has_signs(cls, path: Path) -> bool:
        """Whether a folder, whatever its name, holds something that only this runtime keeps."""
        return False

    @classmethod
    def nearby_homes(cls) -> Iterable[Path]:
        """Give the guarded homes that a session in the present folder would use."""
        return ()

    @property
    @abstractmethod
    def hook(self) -> Hook: ...

    @staticmethod
    @abstractmethod
    def edits(tool: str, args: Mapping[str, object], cwd: str, skills: Skills) -> Iterable[Edit]:
        """Give what a call would do, with paths as the ledger names them. Raises EditError."""

    @property
    def command(self) -> tuple[str, ...]:
        """The start of a command line that acts on this home."""
        return ("skillgate", "agent", "--runtime", self.runtime, "--home", str(self.path))

    @property
    def label(self) -> str:
        """What tells it from other homes in a list."""
        return f"Profile {self.profile}" if self.profile else self.title

    @property
    def new_skills(self) -> Path:
        """The folder that a new skill goes in."""
        return self.folders[0]

    @property
    def install_command(self) -> str:
        return f"{shlex.join(self.command)} install --reviewer EMAIL --key FILE"

    def projects_here(self) -> list[Path]:
        """List the projects that a session in the present folder would load from."""
        return []

    @abstractmethod
    def with_projects(self, projects: Iterable[Path]) -> Self:
        """Return the same home with other projects. Nothing is kept until `save_projects`."""

    @abstractmethod
    def save_projects(self) -> None: ...

    def covering(self, written: Iterable[str] = (), entered: Iterable[str] = ()) -> Self:
        """Return the home with each folder that it loads from once a call reaches these paths."""
        return self

    def searched(self, projects: Iterable[Path]) -> Self:
        """Return the home with every folder of these projects that it can load from. It is slow."""
        return self

    def entrances(self, path: str) -> list[Path]:
        """List the unlisted folders of which a conversation has to enter one to load a unit.

        Most units have none. One that has is some installer's, so the guard never puts it back.
        """
        return []

    def absent_from(self, folder: Path) -> list[Path]:
        """List what would load from an unlisted folder, and is unguarded since it is not there."""
        return []

    def newly_guarded(self) -> list[Path]:
        """List what is there, and was not guarded by the releases with ledger format 1."""
        return [place.path for place in self.places if place.is_new and place.is_present()]

    def has_left(self, path: str) -> bool:
        """Whether a unit went with its worktree or its package, which is no change to review."""
        return False

    def is_default(self, state: Snapshot) -> bool:
        """Whether a state is nothing, or what the runtime writes by itself in the place of that."""
        return not state.files

    def pause_jobs(self, signed: Snapshot) -> None:
        """Pause the jobs that are not as `signed`, and resume those that now are."""
        return

    def unsigned_job(self, signed: Snapshot, called: str) -> str | None:
        """Return the id of an unsigned job, given its id, its name or the conversation it began."""
        return None

    def is_in_project(self, path: str) -> bool:
        return False

    def loads(self, path: str, folders: Iterable[str]) -> bool:
        """Whether a conversation that works in these folders loads the unit at a path."""
        entrances = self.entrances(path)
        is_inside = (Path(f).is_relative_to(entrance) for f in folders for entrance in entrances)
        return not entrances or any(is_inside)

    def twins(self, path: str) -> list[str]:
        """List the paths that a unit of a checkout has in each worktree, its own among them."""
        return []

    def reads_again(self, path: str) -> bool:
        """Whether the runtime reads a unit anew once the guard has seen a conversation start."""
        return False

    def other_homes(self) -> list[Path]:
        """List the other profiles of the same installation."""
        return []

    def others_settings(self) -> list[Path]:
        """List what this agent must not write in the other profiles."""
        return []

    def standing_instructions(self) -> dict[Unit, Snapshot]:
        """Return the scheduled jobs. A change to one is not undone: the job is paused."""
        return {}

    def staged(self) -> Sequence[StagedCall]:
        """Return the calls that wait in the runtime's own queue."""
        return ()

    def checks(self) -> Iterable[Check]:
        """Give what `doctor` says of its settings."""
        return ()

    def left_out(self) -> Iterable[Path]:
        """Give what a session in the present folder would load, and `install` could guard."""
        return ()

    def gaps(self) -> Iterable[Gap]:
        """Give what this agent is set up to load, and the guard cannot hold."""
        return ()

    def unguarded(self) -> Iterable[str]:
        """Give the limits of the guard in this agent, each as a path or a phrase."""
        return ()

    def sandbox_cure(self, arguments: Sequence[str]) -> str | None:
        """Return how to switch its own sandbox off, if a start here would have that on."""
        return None

    def version(self) -> str | None:
        """Return the version of the runtime that is installed, if that can be told."""
        return None

    def environment(self, *, required: bool = False) -> tuple[EnvironmentCheck, ...]:
        """Check the runtime's own settings that every report speaks of."""
        return ()

    def memory_refusal(self, args: Mapping[str, object], policy: Policy) -> str | None:
        """Return why a call of the runtime's memory tool must not run, if it must not."""
        return None

    def memory_writes(self, args: Mapping[str, object]) -> list[tuple[Path, str, str]]:
        """List what a call of the runtime's memory tool stores.

        Each item is a file, an entry, and a part of the entry that it replaces, if there is one.
        """
        return []

    def name(self, place: Path | str) -> str:
        """Return the ledger's name for a place: its path from the home, or external/FULL/PATH."""
        full = os.fspath(place)
        inside = full.removeprefix(f"{self.path}/")
        if inside == full or any(is_under(inside, name) for name in (_EXTERNAL, *self.aliases)):
            inside = _EXTERNAL + full
        for name, folder in self.aliases.items():
            if is_under(full, start := os.fspath(folder)):
                inside = name + full.removeprefix(start)
        return decode_name(os.fsencode(inside))

    def place(self, name: str) -> Path:
        """Return the path for one of the ledger's names. This is the inverse of `name`."""
        path = os.fsdecode(encode_name(name))
        for alias, folder in self.aliases.items():
            if is_under(path, alias):
                return folder / path[len(alias) + 1 :]
        first, _, rest = path.partition("/")
        return Path("/", rest) if first == _EXTERNAL else self.path / first / rest


def read_text(path: Path) -> str:
    return (DISK.read(path) or b"").decode()
