"""A scan from start to end. What cannot be read is named, and the rest goes on."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from skillgate.agents.runtimes.coding import checkout
from skillgate.analysis.analyser import ANALYSER
from skillgate.core.errors import SkillgateError
from skillgate.core.model.scan import Agent, Scan, Unread
from skillgate.core.rulebook import Rulebook
from skillgate.repo.installed.finding import skills_of_any_agent
from skillgate.repo.sources import remote
from skillgate.scanning import sources
from skillgate.scanning.analysing import Analysis, Progress
from skillgate.scanning.collection import Collection
from skillgate.scanning.origins import Origins


def scan_sources(names: Sequence[str], rules: Rulebook, progress: Progress) -> Scan:
    """Scan some folders, archives and Git URLs, one after another."""
    results = _Results(rules, progress)
    labels = []
    for name in dict.fromkeys(names):
        shown = remote.shown(name)
        progress(f"Reading {shown}", 0, 0)
        try:
            collections = sources.of_source(name)
            for collection in collections:
                results.add(collection)
            labels.append(collections[0].label)
        except SkillgateError as error:
            results.unread.append(Unread(shown, str(error)))
        except Exception as error:  # Even a fault of ours in one source must leave the others.
            reason = f"Could not read {shown} ({type(error).__name__}: {error}). Check the path."
            results.unread.append(Unread(shown, remote.shown(reason)))
    folders = [folder for name in names if (folder := sources.folder_of(name))]
    return replace(results.scan(Origins(_with_projects(folders))), sources=tuple(labels))


def scan_machine(rules: Rulebook, progress: Progress) -> Scan:
    """Scan all that this user's agents load, here and in the projects that they guard."""
    from skillgate.scanning.machine import Machine

    machine, results = Machine(), _Results(rules, progress)
    projects = [project for home in machine.homes.values() for project in home.checkouts]
    here = _with_projects([Path.cwd()])
    origins = Origins([*projects, *here], machine.homes)
    installed = [*origins.copies, *skills_of_any_agent(Path.home(), is_users=True)]
    installed += (skill for project in here for skill in skills_of_any_agent(project))
    for collection in machine.collections(installed):
        results.add(collection)
    results.unread += machine.unread
    return replace(results.scan(origins, machine.agents), is_of_machine=True)


def _with_projects(folders: Sequence[Path]) -> list[Path]:
    """List the folders whose lock files may name what lies in these ones."""
    found = []
    for folder in (folder.absolute() for folder in folders):
        around = (folder, *folder.parents)
        found += [folder, *checkout.around(folder)]
        # For PROJECT/.claude/skills, the lock file lies in PROJECT.
        found += [above.parent for above in around if above.name.startswith(".")][:1]
    return list(dict.fromkeys(found))


class _Results:
    def __init__(self, rules: Rulebook, progress: Progress) -> None:
        self._analysis = Analysis(ANALYSER, rules, progress)
        self._notices: list[str] = []
        self.unread: list[Unread] = []

    def add(self, collection: Collection) -> None:
        self._analysis.add(collection)
        self.unread += collection.unread
        self._notices += collection.notices

    def scan(self, origins: Origins, agents: Sequence[Agent] = ()) -> Scan:
        units = (
            replace(unit, places=tuple(map(origins.added_to, unit.places)))
            for unit in self._analysis.units
        )
        # Several agents may stumble over one folder.
        unread = {each.reason: each for each in self.unread}
        notices = dict.fromkeys((*self._notices, *origins.notices))
        return Scan(tuple(units), (), tuple(agents), tuple(unread.values()), tuple(notices))
