"""Fetching what an entry of a lock file names. Nothing is installed, and none of it runs."""

from contextlib import ExitStack
from dataclasses import dataclass

from skillgate.core import limits
from skillgate.core.errors import SourceError
from skillgate.core.installers import hashes
from skillgate.core.installers.entry import Entry, Installer
from skillgate.core.model import File
from skillgate.core.tree import MemoryTree, Tree
from skillgate.repo.installed.commits import Source
from skillgate.repo.installed.copying import CLONING, as_installed


@dataclass(frozen=True)
class Fetched:
    commit: str
    files: tuple[File, ...]  # as the installer would write them, by their paths in its copy
    has_locked_hash: bool | None  # None if the entry gives no hash that can tell
    in_source: tuple[File, ...] = ()  # as the source has them

    @property
    def tree(self) -> Tree:
        return WholeFiles(self.files)


class Fetcher(ExitStack):
    """Fetches entries. A commit that several share is fetched once, and kept until `close`."""

    def __init__(self) -> None:
        super().__init__()
        self._sources: dict[str, Source] = {}

    def fetch(self, entry: Entry) -> Fetched:
        """Fetch an entry at its commit, or else at its ref. Raises SourceError if it cannot.

        Only `entry.host` is asked, or the mirror that the user's Git settings give for it.
        """
        source = self.source(entry)
        id = source.fetch(entry.commit or source.full_name(entry.ref))
        with source.open(id, as_checked_out=entry.installer in CLONING) as commit:
            folder_id = commit.folder_id(entry.path)
            stored = commit.files(entry.path)
            files = as_installed(entry, commit, stored)
            hashed = stored if entry.installer is Installer.SKILLS else files
            matches = hashes.matches(entry, hashed, folder_id)
        if entry.installer is Installer.APM and not matches:
            matches = None  # Its hash also covers files that apm itself adds to some packages.
        return Fetched(id, tuple(files), matches, tuple(stored))

    def source(self, entry: Entry) -> Source:
        if entry.obstacle:
            raise SourceError(
                f"It cannot be fetched: {entry.obstacle}.", "Review it by other means."
            )
        if entry.url not in self._sources:
            self._sources[entry.url] = self.enter_context(Source(entry.url))
        return self._sources[entry.url]


class WholeFiles(MemoryTree):
    """Files of any size, of which a reader gets no more than it asks for."""

    def read(self, path: str, limit: int = limits.FILE_BYTES) -> File | None:
        return Tree.read(self, path, limit)
