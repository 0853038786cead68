"""A home that also guards what its agent loads from the projects that it works in."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

from skillgate.agents.ledger.store import PRIVATE
from skillgate.agents.runtimes.coding import checkout
from skillgate.agents.runtimes.coding.reach import Reach
from skillgate.agents.runtimes.interface import Home, read_text
from skillgate.core import atomic
from skillgate.core.errors import SourceError

_FORMAT = 1


class HomeWithProjects(Home):
    def __init__(self, path: Path, projects: Sequence[Path] | None = None) -> None:
        """Stand for a home with these projects, or else with those that it has stored."""
        super().__init__(path)
        listed = self._stored_projects() if projects is None else projects
        # A project that was deleted is not put back.
        self.projects = tuple(project for project in dict.fromkeys(listed) if project.is_dir())
        # What loads only from an unlisted folder, by its real path, each with that folder.
        self._on_entry: list[tuple[Path, Path]] = []
        self._absent: list[tuple[Path, Path]] = []  # what would load so, if it were there

    def _find_folders(self, markers: Iterable[str]) -> None:
        """Find the projects' worktrees, and the subfolders that hold one of these names."""
        self.markers = tuple(markers)
        self._reach = Reach(self.state / "checkouts.json", self.projects, self.markers)
        self.checkouts, self.tops = tuple(self._reach.checkouts), tuple(self._reach.tops)
        self.unlisted = tuple(self._reach.unlisted)
        moves = (file for top in self.checkouts for file in checkout.records_of_moves(top))
        self.inputs = (self._projects_file, *dict.fromkeys(moves))

    def _set_apart(self, loaded: Iterable[Path], always: Iterable[Path]) -> set[Path]:
        """Note which paths load only once their unlisted folder is entered.

        Returns those of them that need no guard, since nothing is there or has been drafted there.
        """
        anywhere, needless = {path.resolve() for path in always}, set()
        for path in loaded:
            folder, real = self._reach.unlisted_around(path), path.resolve()
            if folder is None or not anywhere.isdisjoint((real, *real.parents)):
                continue
            if path.exists() or self._reach.is_drafted_in(folder):
                self._on_entry += {(real, folder), (real, folder.resolve())}
            else:
                needless.add(path)
                self._absent.append((path, folder))
        return needless

    def absent_from(self, folder: Path) -> list[Path]:
        return [path for path, entrance in self._absent if entrance == folder]

    def entrances(self, path: str) -> list[Path]:
        place = self.place(path)
        return [folder for root, folder in self._on_entry if place.is_relative_to(root)]

    def with_projects(self, projects: Iterable[Path]) -> Self:
        return type(self)(self.path, list(projects))

    def save_projects(self) -> None:
        self._reach.remember()
        if self.projects or self._projects_file.exists():
            stored = {"format": _FORMAT, "projects": list(map(str, self.projects))}
            atomic.write_file(self._projects_file, json.dumps(stored, indent=1).encode(), PRIVATE)

    def covering(self, written: Iterable[str] = (), entered: Iterable[str] = ()) -> Self:
        places = map(Path, written), map(Path, entered)
        is_wider = self.state.is_dir() and self._reach.remember(*places)
        return type(self)(self.path, self.projects) if is_wider else self

    def searched(self, projects: Iterable[Path]) -> Self:
        found = (f for top in projects for f in checkout.all_folders_with(top, self.markers))
        if not (unknown := [str(folder) for folder in found if folder not in self.tops]):
            return self
        self.state.mkdir(mode=0o700, exist_ok=True)
        return self.covering(entered=unknown)

    def is_in_project(self, path: str) -> bool:
        return self._checkout_of(path) is not None

    def twins(self, path: str) -> list[str]:
        twins = self._reach.twins(self.place(path)) if self._checkout_of(path) else ()
        return [self.name(twin) for twin in twins]

    def has_left(self, path: str) -> bool:
        place = self.place(path)
        return self._reach.was_in_worktree(place) or bool(self._reach.unlisted_around(place))

    def _checkout_of(self, path: str) -> Path | None:
        """Return the project or worktree that has a unit."""
        return self._reach.checkout_of(self.place(path))

    def _is_reached(self, folder: Path) -> bool:
        """Whether a folder is guarded as a part of a project, and so needs no entry of its own."""
        return folder in self.tops and folder not in self.projects

    @property
    def _projects_file(self) -> Path:
        return self.state / "projects.json"

    def _stored_projects(self) -> list[Path]:
        try:
            stored = json.loads(read_text(self._projects_file) or "null")
            if stored and stored["format"] != _FORMAT:
                raise ValueError(f"it has format {stored['format']}")
            return [Path(project) for project in stored["projects"]] if stored else []
        except (ValueError, KeyError, TypeError) as error:
            raise SourceError(
                f"{self._projects_file} cannot be read: {error}.",
                "Upgrade skillgate, or delete the file and install again with each --project.",
            ) from error
