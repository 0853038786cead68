"""Finding the lock files of a folder or of a user, and the copies that they speak of."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from skillgate.core.errors import FileError, SkillgateError
from skillgate.core.files import DISK, children, real
from skillgate.core.installers import claude_code, gh, locks, skills
from skillgate.core.installers.entry import ANY_AGENT, Entry, Installer

# Nearly every agent keeps its skills in .NAME/skills. These keep them one level further down.
_DEEPER = (".codeium", ".config", ".deepagents", ".gemini", ".pi", ".snowflake", ".tabnine")


@dataclass(frozen=True)
class Installed:
    """An entry of a lock file on this machine."""

    entry: Entry
    lock: Path
    top: Path  # the folder that the entry's paths start from
    copies: tuple[Path, ...]  # the folders that exist, with their links resolved
    marketplace: Entry | None = None  # where a plugin is offered
    is_users: bool = False

    def may_read(self, path: Path) -> bool:
        """Return whether a path that the lock file gives stays where that file may speak of."""
        return _Top(self.top, is_users=self.is_users).holds(path)


@dataclass
class Found:
    installed: list[Installed] = field(default_factory=list)
    faults: list[SkillgateError] = field(default_factory=list)  # files that could not be read

    def origin_of(self, path: Path) -> Installed | None:
        """Return what installed a folder, or the nearest folder above it, such as its plugin."""
        place = real(path)
        return next((self._by_copy[p] for p in (place, *place.parents) if p in self._by_copy), None)

    @cached_property
    def _by_copy(self) -> dict[Path, Installed]:
        return {copy: each for each in self.installed for copy in each.copies}


def find(folders: Iterable[Path] = (), *, user_homes: Iterable[Path] | None = None) -> Found:
    """Return the entries of some projects or agents' homes. No link is followed out of one.

    With `user_homes`, the homes of this user's agents, all that the user has installed is added.
    """
    search = _Search()
    if user_homes is not None:
        homes = tuple(user_homes)
        search.look_in(_Top(Path.home(), homes, is_users=True))
        for home in homes:
            search.look_in(_Top(home, is_users=True))
        if state := os.environ.get("XDG_STATE_HOME"):
            top = _Top(Path.home(), homes, is_users=True)
            search.add(top, Path(state, "skills/.skill-lock.json"), skills.read)
    for folder in folders:
        search.look_in(_Top(folder.absolute()))
    return Found(_without_repeats(search.installed), search.faults)


def skills_of_any_agent(folder: Path, *, is_users: bool = False) -> Iterator[Path]:
    """Give the skills in each .NAME/skills of a user or a project, whichever agent that is."""
    top = _Top(folder, is_users=is_users)
    for agent in top.agent_folders:
        for skill in _skill_folders(agent / "skills"):
            is_hidden = any(name.startswith(".") for name in skill.relative_to(agent).parts)
            if not is_hidden and top.holds(skill) and os.path.lexists(skill / "SKILL.md"):
                yield real(skill)


@dataclass(frozen=True)
class _Top:
    """A folder that lock files serve."""

    path: Path
    homes: tuple[Path, ...] = ()  # of agents, wherever they lie
    is_users: bool = False  # its links are then the user's own, and may lead anywhere

    @cached_property
    def agent_folders(self) -> list[Path]:
        hidden = [child for child in _folders_in(self.path) if child.name.startswith(".")]
        deeper = [below for each in hidden if each.name in _DEEPER for below in _folders_in(each)]
        return [*hidden, *deeper, *self.homes]

    def holds(self, path: Path) -> bool:
        return self.is_users or real(path).is_relative_to(real(self.path))

    def installed(self, entry: Entry, lock: Path, marketplace: Entry | None = None) -> Installed:
        return Installed(entry, lock, self.path, self.copies(entry), marketplace, self.is_users)

    def copies(self, entry: Entry) -> tuple[Path, ...]:
        places = []
        for copy in entry.copies:
            first, _, rest = copy.partition("/")
            if first == ANY_AGENT:
                places += [folder / rest for folder in self.agent_folders]
            else:
                places.append(self.path / copy)
        present = (place for place in places if os.path.isdir(place))  # noqa: PTH112 - never raises
        return tuple(dict.fromkeys(real(place) for place in present if self.holds(place)))


class _Search:
    def __init__(self) -> None:
        self.installed: list[Installed] = []
        self.faults: list[SkillgateError] = []
        self._seen: set[Path] = set()

    def look_in(self, top: _Top) -> None:
        for name, reader in locks.LOCKS.items():
            self.add(top, top.path / name, reader)
        for home in filter(top.holds, _homes(top)):
            within = _Top(home, is_users=top.is_users)
            self.add(within, home / "skills/.hub/lock.json")
            self._add_plugins(within)
            for folder in _skill_folders(home / "skills"):
                path = folder.relative_to(home).as_posix()
                if top.holds(folder) and top.holds(folder / "SKILL.md"):
                    place = _Top(home, is_users=True)  # A link within `top` has just been allowed.
                    self.add(place, folder / "SKILL.md", partial(gh.read, folder=path))

    def add(self, top: _Top, lock: Path, reader: locks.Reader | None = None) -> None:
        for entry in self._read(top, lock, reader):
            self.installed.append(top.installed(entry, lock))

    def _add_plugins(self, home: _Top) -> None:
        known = home.path / "plugins/known_marketplaces.json"
        markets = {m.name: m for m in self._read(home, known, claude_code.read_known_marketplaces)}
        offers = {}
        for name, market in markets.items():
            for clone in home.copies(market) if market.url else ():
                for plugin in self._read(home, clone / market.path, claude_code.read_marketplace):
                    offers[f"{plugin.name}@{name}"] = claude_code.located(plugin, market)
        lock = home.path / "plugins/installed_plugins.json"
        for entry in self._read(home, lock, partial(claude_code.read_installed, offers=offers)):
            source = markets.get(entry.name.rpartition("@")[2])
            known_entry = entry
            if source and entry.name not in offers:
                fault = "" if source.obstacle else "its marketplace does not offer it any more"
                known_entry = replace(entry, source=source.source, kind=source.kind, fault=fault)
            self.installed.append(home.installed(known_entry, lock, source))

    def _read(self, top: _Top, lock: Path, reader: locks.Reader | None) -> list[Entry]:
        """Return a file's entries, the first time that it is asked for. A fault is kept."""
        if not os.path.lexists(lock) or real(lock) in self._seen:
            return []
        self._seen.add(real(lock))
        try:
            if not top.holds(lock):
                raise FileError(
                    f"{lock} is a link out of {top.path}.", "Put the file in its place."
                )
            content = DISK.read(lock)
            return [] if content is None else locks.read(lock.as_posix(), content, reader)
        except SkillgateError as error:
            self.faults.append(error)
            return []


def _homes(top: _Top) -> Iterator[Path]:
    """Give each folder that may be an agent's home, with Hermes's profiles."""
    for folder in (top.path, *top.agent_folders):
        yield folder
        yield from _folders_in(folder / "profiles")


def _skill_folders(folder: Path) -> Iterator[Path]:
    """Give the folders in a skills folder, and those in a category or a namespace there."""
    for child in _folders_in(folder):
        yield from [child] if os.path.lexists(child / "SKILL.md") else _folders_in(child)


def _folders_in(folder: Path) -> list[Path]:
    with suppress(FileError):  # No installer of this user has written where they cannot look.
        return list(filter(os.path.isdir, children(folder)))
    return []


def _without_repeats(installed: list[Installed]) -> list[Installed]:
    """Give a copy to the lock file that names its place, before one that only has its name.

    `gh skill` also writes to the user's lock file of `skills`, whatever it installs and wherever.
    """
    exact = [each for each in installed if not _is_by_name(each.entry)]
    taken = {copy for each in exact for copy in each.copies}
    kept = []
    for each in installed:
        left = tuple(copy for copy in each.copies if copy not in taken)
        if not _is_by_name(each.entry):
            kept.append(each)
        elif left or not (each.copies or _is_in(each.entry, exact)):
            kept.append(replace(each, copies=left))
    return kept


def _is_by_name(entry: Entry) -> bool:
    return any(copy.startswith(f"{ANY_AGENT}/") for copy in entry.copies)


def _is_in(entry: Entry, installed: list[Installed]) -> bool:
    others = (each.entry for each in installed if each.entry.installer is Installer.GH)
    return any((other.source, other.path) == (entry.source, entry.path) for other in others)
