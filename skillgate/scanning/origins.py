"""Where a copy on this machine came from: by its installer's lock file, or else by its checkout."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from skillgate.agents.runtimes.coding import checkout
from skillgate.core.errors import SkillgateError
from skillgate.core.files import real
from skillgate.core.installers import addresses
from skillgate.core.model.scan import Origin, Place
from skillgate.core.tree import ancestors
from skillgate.repo.installed import finding
from skillgate.repo.sources.repository import Repository


class Origins:
    def __init__(self, folders: Iterable[Path], user_homes: Iterable[Path] | None = None) -> None:
        """Read the lock files of some projects. With `user_homes`, read the user's own as well."""
        self._found = finding.find(folders, user_homes=user_homes)
        self._checkout = cache(_read_checkout)
        self.copies = [copy for each in self._found.installed for copy in each.copies]
        self.notices = [
            f"Where some skills came from is not known. {fault}" for fault in self._found.faults
        ]

    def added_to(self, place: Place) -> Place:
        return place if place.source else place._replace(origin=self._of(real(Path(place.path))))

    def _of(self, path: Path) -> Origin | None:
        if installed := self._found.origin_of(path):
            entry = installed.entry
            return Origin(str(entry.installer), entry.source, entry.ref or entry.commit)
        if top := checkout.top_of(path):
            origin, tracked = self._checkout(top)
            if path == top or path.relative_to(top).as_posix() in tracked:
                return origin
        return None


def _read_checkout(top: Path) -> tuple[Origin | None, set[str]]:
    """Return what a checkout was cloned from, and the files and folders that it tracks."""
    try:
        with Repository(top) as repository:
            if not (url := repository.setting("remote.origin.url")):
                return None, set()
            head = repository.commit("HEAD")
            files = os.fsdecode(repository.run("ls-files", "-z")).split("\0")
    except SkillgateError:
        return None, set()
    tracked = {path for file in files for path in (file, *ancestors(file))}
    return Origin("git", addresses.without_credentials(url), head), tracked
