"""Guarding a home, and taking the guard off again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from skillgate.agents.enforce.opening import read_ledger
from skillgate.agents.ledger.storage import is_installed
from skillgate.agents.review import adoption, coverage, doctor, open_keys
from skillgate.agents.runtimes import attachment
from skillgate.agents.runtimes.interface import Check, Home
from skillgate.core.approval.ssh import SigningKey
from skillgate.core.errors import UsageError
from skillgate.core.model import Change, Unit

# Gives the reviewer's name and key. It is called only if something has to be signed.
FindSigner = Callable[[], tuple[str, SigningKey]]


@dataclass(frozen=True)
class Request:
    """With no field set, an install in a guarded home only repairs the hook, and signs nothing."""

    names_a_signer: bool = False
    adopt_again: bool = False
    reviewers_file: Path | None = None
    projects: Sequence[Path] = ()


@dataclass(frozen=True)
class Installed:
    home: Home
    adopted: list[Unit]
    changed_the_guard: bool  # so the agent has to restart
    backup: Path | None  # of the settings, if they had to change
    drift: list[Change]
    checks: list[Check]
    has_unadopted: bool

    @property
    def problems(self) -> list[Check]:
        """The faults of what was installed. What was not asked for is left to `doctor`."""
        return [
            check
            for check in self.checks
            if check.state == "problem" and check.name != coverage.NOT_GUARDED
        ]

    @property
    def passed(self) -> bool:
        return not self.problems


def install(home: Home, request: Request, find_signer: FindSigner) -> Installed:
    home = _with_projects(home, request)
    files = attachment.plan(home)
    adopted = _adopt(home, request, find_signer)
    home.save_projects()
    backup = attachment.attach(home, files)
    home = type(home)(home.path)  # with the settings as they are now
    drift = adoption.finish(home)
    has_unadopted = bool(read_ledger(home).records.unadopted)
    checks = [*doctor.examine(home), *doctor.other_agents(home)]
    return Installed(home, list(adopted), bool(files), backup, drift, checks, has_unadopted)


def release_projects(home: Home, projects: Sequence[Path]) -> None:
    """Stop guarding some projects, and go on guarding the rest."""
    if unknown := [project for project in projects if project not in home.projects]:
        raise UsageError(f"{home.path} does not guard {unknown[0]}.", "Name its top folder.")
    home.with_projects(each for each in home.projects if each not in projects).save_projects()


def _with_projects(home: Home, request: Request) -> Home:
    """Return the home with the projects that this install adds.

    An install that only repairs the hook signs nothing, so it takes on no project.
    """
    for project in request.projects:
        if not project.is_dir():
            raise UsageError(f"There is no folder {project}.", "Name a project with --project.")
    signs = request.names_a_signer or request.adopt_again or not is_installed(home.path)
    added = request.projects or (home.projects_here() if signs else [])
    return home.with_projects([*home.projects, *added]) if added else home


def _adopt(home: Home, request: Request, find_signer: FindSigner) -> dict[Unit, str]:
    if is_installed(home.path) and request == Request():
        return {}
    name, key = find_signer()
    open_keys.require_protected(key)
    if not is_installed(home.path):
        return adoption.begin(home.searched(home.projects), name, key, request.reviewers_file)
    adoption.check_reviewer(home, name, key)
    if request.reviewers_file:
        adoption.move_reviewers(home, name, key, request.reviewers_file)
    if request.adopt_again:
        return adoption.again(home.searched(home.projects), name, key)
    earlier = type(home)(home.path).projects
    added = [each for each in home.projects if each not in earlier]
    return adoption.extend(home.searched(added), name, key, added)
