"""The folders that a guarded project loads from besides its own: worktrees and nested ones.

Git lists most of them. A file keeps those that it no longer lists, or does not list yet.
"""

import json
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from skillgate.agents.ledger.store import PRIVATE
from skillgate.agents.runtimes.coding import checkout
from skillgate.agents.runtimes.interface import read_text
from skillgate.core import atomic
from skillgate.core.errors import SourceError

_FORMAT = 1


class Reach:
    def __init__(self, file: Path, projects: Sequence[Path], names: Collection[str]) -> None:
        """Find the folders. `names` are what makes a folder one that the agent loads from."""
        self._file, self._names = file, names
        self._stored = former, self._named = self._read()
        present = {tree: project for project in projects for tree in checkout.worktrees(project)}
        # Each worktree that there has been, with its project.
        self._worktrees = {t: p for t, p in (former | present).items() if p in projects}
        self.checkouts = list(dict.fromkeys((*projects, *present)))
        found = (folder for top in self.checkouts for folder in checkout.folders_with(top, names))
        nested = (f for f in (*found, *self._named) if self.checkout_of(f))
        self.tops = list(dict.fromkeys((*self.checkouts, *nested)))

    def checkout_of(self, place: Path) -> Path | None:
        return _innermost(place, self.checkouts)

    def twins(self, place: Path) -> list[Path]:
        """List the same place in its project and in each worktree that the project has had."""
        top = self.checkout_of(place)
        if top is None or checkout.top_of(top) is None:
            return []
        project = self._worktrees.get(top, top)
        trees = (tree for tree, its in self._worktrees.items() if its in (project, top))
        return [each / place.relative_to(top) for each in dict.fromkeys((top, project, *trees))]

    def was_in_worktree(self, place: Path) -> bool:
        """Whether a path lies in a worktree that has been removed."""
        top = _innermost(place, (*self.checkouts, *self._worktrees))
        return top is not None and top not in self.checkouts

    def remember(self, places: Iterable[Path]) -> bool:
        """Keep the worktrees, and the nested folders that these paths would make.

        Returns whether there is a new one among those folders.
        """
        inside = ((top, place) for place in places if (top := self.checkout_of(place)))
        folders = (checkout.folder_of(top, place, self._names) for top, place in inside)
        new = {folder for folder in folders if folder and folder not in self.tops}
        named = sorted({*self._named, *new})
        if (self._worktrees, named) != self._stored:
            worktrees = {str(tree): str(project) for tree, project in self._worktrees.items()}
            stored = {"format": _FORMAT, "worktrees": worktrees, "nested": list(map(str, named))}
            atomic.write_file(self._file, json.dumps(stored, indent=1).encode(), PRIVATE)
        return bool(new)

    def _read(self) -> tuple[dict[Path, Path], list[Path]]:
        try:
            if not (stored := json.loads(read_text(self._file) or "null")):
                return {}, []
            if stored["format"] != _FORMAT:
                raise ValueError(f"it has format {stored['format']}")
            worktrees = {Path(tree): Path(project) for tree, project in stored["worktrees"].items()}
            return worktrees, list(map(Path, stored["nested"]))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            cause = f"{self._file} cannot be read: {error}."
            raise SourceError(cause, "Upgrade skillgate, or delete the file.") from error


def _innermost(place: Path, folders: Iterable[Path]) -> Path | None:
    around = filter(place.is_relative_to, folders)
    return max(around, key=lambda folder: len(folder.parts), default=None)
