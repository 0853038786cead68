"""An installed copy on disk, and whether it is still what its lock file says."""

from collections.abc import Collection, Iterable
from pathlib import Path

from skillgate.core import limits
from skillgate.core.errors import SourceError
from skillgate.core.installers import hashes
from skillgate.core.installers.entry import Entry
from skillgate.core.model import File, Mode
from skillgate.core.tree import ancestors
from skillgate.repo.installed.fetching import Fetched
from skillgate.repo.sources.folder import FolderTree

# What using a skill leaves in its folder, and the marks that Claude Code and apm put there.
_LEFTOVERS = frozenset(
    {".DS_Store", ".apm-pin", ".git", ".in_use", ".orphaned_at", ".venv", "__pycache__"}
    | {"node_modules"}
)


def read(folder: Path, shipped: Iterable[File] = ()) -> list[File]:
    """Return a copy's files. Leftovers count only where the source has `shipped` the same paths."""
    wanted = {path for file in shipped for path in (file.path, *ancestors(file.path))}
    tree = FolderTree(folder, lambda path: path not in wanted and _is_leftover(path))
    files, room = [], limits.ARCHIVE_EXPANDED_BYTES
    for path in tree.walk():
        if (file := tree.read(path, room)) is None or file.content is None:
            raise SourceError(f"{folder} is too large to compare.", "Review it by other means.")
        files.append(file)
        room -= file.size
    return files


def _is_leftover(path: str) -> bool:
    return not _LEFTOVERS.isdisjoint(path.split("/"))


def are_same(one: Iterable[File], other: Iterable[File]) -> bool:
    """Return whether two sets of files have the same names and content. No lock has modes."""

    def contents(files: Iterable[File]) -> set[tuple[str, str, bool]]:
        return {(file.path, file.sha256, file.mode is Mode.LINK) for file in files}

    return contents(one) == contents(other)


def has_hash(entry: Entry, copy: Collection[File], newest: Fetched | None) -> bool | None:
    """Return whether a copy has its entry's hash, or None if a copy cannot be told by that.

    A hash may cover the source's folder, of which the installer leaves out or changes some files.
    """
    if hashes.matches(entry, list(copy)):
        return True
    if not entry.hash or (entry.hashes_its_source and newest is None):
        return None
    if not (newest and entry.hashes_its_source) or {*newest.files} == {*newest.in_source}:
        return False
    written, stored = {*newest.files}, {*newest.in_source}
    altered = {file.path for file in written ^ stored}
    restored = [*(file for file in copy if file.path not in altered), *(stored - written)]
    # The files that were put back may be the ones that have changed since.
    return True if hashes.matches(entry, restored) and written - stored <= {*copy} else None


def differs_only_beyond_the_hash(folder: Path, newest: Fetched) -> bool:
    """Return whether a copy of `skills` differs from its source only in what no lock records.

    That is modes, node_modules, and what links lead to. There the source can move unnoticed.
    """
    hashed = {file.path for file in newest.in_source if hashes.is_hashed_by_skills(file)}
    beyond = {file.path for file in newest.files} - hashed
    copy = read(folder, newest.files)
    sides = ([file for file in side if file.path not in beyond] for side in (copy, newest.files))
    return {*copy} != {*newest.files} and are_same(*sides)
