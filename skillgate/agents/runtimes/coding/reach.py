"""The folders that a guarded project loads from besides its own: worktrees and nested ones.

Git lists most of them. A file keeps those that it no longer lists, or does not list yet.

Git lists nothing in a folder that it ignores, in another repository, or in a project that has no
repository. A nested folder there is "unlisted", and is found when a conversation enters it.
"""

import json
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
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
        former, self._named, self._entered = self._read()
        present = {tree: project for project in projects for tree in checkout.worktrees(project)}
        # Each worktree that there has been, with its project.
        self._worktrees = {t: p for t, p in (former | present).items() if p in projects}
        self.checkouts = list(dict.fromkeys((*projects, *present)))
        found = [folder for top in self.checkouts for folder in checkout.folders_with(top, names)]
        listed = {*self.checkouts, *found}
        self.unlisted = [f for f in self._entered if f not in listed and self.checkout_of(f)]
        nested = (f for f in (*found, *self._named, *self.unlisted) if self.checkout_of(f))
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

    def unlisted_around(self, place: Path) -> Path | None:
        return _innermost(place, self.unlisted)

    def is_drafted_in(self, folder: Path) -> bool:
        """Whether a file tool has tried to write something that loads from a nested folder."""
        return folder in self._named

    def remember(self, written: Iterable[Path] = (), entered: Iterable[Path] = ()) -> bool:
        """Keep the worktrees, and the nested folders that these paths would make or lie in.

        Returns whether there is a new one among those folders.
        """
        stored = self._read()  # Another process may have added to it.
        named, unlisted = set(stored[1]), {*stored[2], *self._unknown_around(entered)}
        for place in written:
            top = self.checkout_of(place)
            folder = top and checkout.folder_of(top, place, self._names)
            if top and folder and (folder not in self.tops or folder in self.unlisted):
                named.add(folder)
                if checkout.is_ignored(top, folder):
                    unlisted.add(folder)
        folders = sorted(named), sorted(unlisted)
        if (self._worktrees, *folders) != stored:
            wanted = {
                "format": _FORMAT,
                "worktrees": {str(tree): project for tree, project in self._worktrees.items()},
                "nested": sorted(named),
                "unlisted": sorted(unlisted),
            }
            text = json.dumps(wanted, indent=1, default=str)
            atomic.write_file(self._file, text.encode(), PRIVATE)
        return folders != (self._named, self._entered)

    def _unknown_around(self, places: Iterable[Path]) -> Iterator[Path]:
        """Give each folder above these paths that the agent loads from, and that is not known."""
        around = {folder for place in places for folder in (place, *place.parents)}
        for folder in around.difference(self.tops):
            is_marked = (os.path.lexists(folder / name) for name in self._names)
            if self.checkout_of(folder) and any(is_marked):
                yield folder

    def _read(self) -> tuple[dict[Path, Path], list[Path], list[Path]]:
        try:
            if not (stored := json.loads(read_text(self._file) or "null")):
                return {}, [], []
            if stored["format"] != _FORMAT:
                raise ValueError(f"it has format {stored['format']}")
            worktrees = {Path(tree): Path(project) for tree, project in stored["worktrees"].items()}
            nested, unlisted = stored["nested"], stored.get("unlisted", ())
            return worktrees, list(map(Path, nested)), list(map(Path, unlisted))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            cause = f"{self._file} cannot be read: {error}."
            raise SourceError(cause, "Upgrade skillgate, or delete the file.") from error


def _innermost(place: Path, folders: Iterable[Path]) -> Path | None:
    around = filter(place.is_relative_to, folders)
    return max(around, key=lambda folder: len(folder.parts), default=None)
