"""The units that this user's agents load. Each runtime says where it looks, as for its guard."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from skillgate.agents import runtimes
from skillgate.agents.enforce import sharing
from skillgate.agents.hook import protocols
from skillgate.agents.ledger.storage import is_installed
from skillgate.agents.runtimes.interface import Home
from skillgate.core.errors import SkillgateError
from skillgate.core.files import real
from skillgate.core.model.scan import Agent, Form, Unread
from skillgate.scanning import sources
from skillgate.scanning.collection import Collection
from skillgate.scanning.ledgers import Ledgers, hook_faults, weaknesses
from skillgate.scanning.loaded import Loaded


class Machine:
    """The agents of the present user. One that cannot be read is noted in `unread`."""

    def __init__(self) -> None:
        self.unread: list[Unread] = []
        self.homes: dict[Path, Home] = {}
        self.agents: list[Agent] = []
        self._absent: list[str] = []  # the runtimes that have no home here
        self._ledgers = Ledgers()
        self._listed: set[Path] = set()
        self._find_homes()
        for home in self.homes.values():
            if is_installed(home.path):
                with self._noting(f"the ledger of {home.path}"):
                    self._ledgers.read(home)

    def collections(self, installed: list[Path]) -> Iterator[Collection]:
        """Give what each agent loads, and then the skills that are there for some other agent.

        `installed` lists the folders that lock files name, and the skills in any agent's folder.
        """
        for home in self.homes.values():
            with self._noting(str(home.path)):
                yield from map(self._noted, self._loaded_by(home))
        for runtime in self._absent:
            # Several agents read a folder such as ~/.agents/skills, so it may well be in use.
            with suppress(SkillgateError, OSError, RuntimeError):
                home = runtimes.home_type(runtime)(Path(protocols.usual_home(runtime)))
                yield self._only_new(Loaded(_with_projects_here(home), None, self._ledgers).read())
        for folder in installed:
            if self._listed.isdisjoint((folder, *folder.parents)):
                with self._noting(str(folder)):
                    yield from map(self._only_new, sources.of_folder(folder))

    def _find_homes(self) -> None:
        for runtime in protocols.NAMES:
            kind, usual = runtimes.home_type(runtime), protocols.usual_home(runtime)
            others: list[Path] = []
            with self._noting(usual):
                others += kind.nearby_homes()
                if os.path.lexists(usual):
                    active = kind.find(None, None)
                    self.homes.setdefault(active.path, active)
                    others += active.other_homes()
                else:
                    self._absent.append(runtime)
            for path in map(real, others):
                if path not in self.homes:
                    with self._noting(str(path)):
                        self.homes[path] = kind(path)
        for path in sharing.guarded_homes():
            if path not in self.homes:
                with self._noting(str(path)):
                    self.homes[path] = sharing.home_at(path)

    def _loaded_by(self, home: Home) -> Iterator[Collection]:
        whole = _with_projects_here(home)
        agent = self._agent(home, whole)
        self.agents.append(agent)
        collection = Loaded(whole, agent, self._ledgers).read()
        if agent.is_guarded:
            collection.notices += weaknesses(home)
        yield collection
        # Some of what the guard cannot hold is skills too, such as those that an agent ships.
        for folder in map(Path, whole.unguarded()):
            if folder.is_absolute() and os.path.isdir(folder):  # noqa: PTH112 - it may be too long
                for found in sources.of_folder(folder):
                    yield _loaded_unguarded(found, agent)

    def _agent(self, home: Home, whole: Home) -> Agent:
        has_ledger = is_installed(home.path)
        agent = Agent(home.runtime, home.title, str(home.path), home.command, has_ledger)
        if home.other_homes():
            agent = agent._replace(title=f"{home.title} ({home.profile})")
        if has_ledger and home.path not in self._ledgers.gates:
            return agent._replace(faults=("Its ledger cannot be read.",))
        left_out = (str(project) for project in whole.projects if project not in home.projects)
        return agent._replace(
            faults=hook_faults(home) if has_ledger else (), projects_left_out=tuple(left_out)
        )

    def _noted(self, collection: Collection) -> Collection:
        self._listed.update(real(Path(each.places[0].path)) for each in collection.candidates)
        return collection

    def _only_new(self, collection: Collection) -> Collection:
        """Keep only the skills and plugins that no agent was seen to load."""
        new = [
            each
            for each in collection.candidates
            if each.form is not Form.FILE and real(Path(each.places[0].path)) not in self._listed
        ]
        return self._noted(replace(collection, candidates=new, notices=[]))

    @contextmanager
    def _noting(self, name: str) -> Iterator[None]:
        try:
            yield
        except SkillgateError as error:
            self.unread.append(Unread(name, str(error)))
        except (OSError, RuntimeError) as error:  # Python 3.11 raises the second for a link loop.
            self.unread.append(Unread(name, f"Could not read {name}: {error}. Correct that."))


def _with_projects_here(home: Home) -> Home:
    """Return a home as a session in the present folder would see it, guarded there or not."""
    here = [project for project in home.projects_here() if project not in home.projects]
    return home.with_projects([*home.projects, *here]) if here else home


def _loaded_unguarded(found: Collection, agent: Agent) -> Collection:
    candidates = [
        replace(each, places=[place._replace(agent=agent) for place in each.places])
        for each in found.candidates
        if each.form is not Form.FILE
    ]
    return replace(found, candidates=candidates, notices=[])
