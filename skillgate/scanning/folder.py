"""A folder as a tree that notes what it cannot read, and goes on with the rest."""

import os
import stat
from collections.abc import Mapping
from pathlib import Path

from skillgate.core import limits
from skillgate.core.layout import is_sample_hook, is_skill_file
from skillgate.core.text import decode_name
from skillgate.core.tree import Node, ancestors, join, mode_of
from skillgate.repo.sources.folder import FolderTree


class LenientFolder(FolderTree):
    def __init__(self, top: Path) -> None:
        super().__init__(top)
        self.unreadable: dict[str, str] = {}  # a clause for each path, which says why
        self._skills: set[str] = set()

    def _list(self, folder: str) -> Mapping[str, Node]:
        try:
            entries = list(self._place(folder).iterdir())
        except OSError as error:
            self.unreadable[folder] = f"it cannot be listed: {error.strerror}"
            return {}
        names = [decode_name(os.fsencode(entry.name)) for entry in entries]
        if any(map(is_skill_file, names)):
            self._skills.add(folder)
        nodes = {}
        for name in names:
            path = join(folder, name)
            if not self._is_gits_own(folder, name) and (node := self._readable_node(path)):
                nodes[name] = node
        return nodes

    def _is_gits_own(self, folder: str, name: str) -> bool:
        """Whether an entry is the data of a clone. A repository deep in a skill is its content."""
        if name == ".git":
            return self._skills.isdisjoint(ancestors(folder))
        return is_sample_hook(join(folder, name))

    def _readable_node(self, path: str) -> Node | None:
        place = self._place(path)
        try:
            status = place.lstat()
        except OSError as error:
            self.unreadable[path] = f"it cannot be read: {error.strerror}"
            return None
        if stat.S_ISDIR(status.st_mode):
            if path.count("/") < limits.FOLDER_DEPTH:
                return Node(None, "")
            self.unreadable[path] = f"it is more than {limits.FOLDER_DEPTH} folders deep"
        elif not (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
            self.unreadable[path] = "it is a FIFO, socket or device"
        elif stat.S_ISREG(status.st_mode) and not os.access(place, os.R_OK):
            self.unreadable[path] = "you have no permission to read it"
        else:
            # Nothing is compared, so a file that no unit claims need not be hashed.
            return Node(mode_of(status.st_mode), path)
        return None
