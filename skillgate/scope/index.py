"""The files that a word could name, arranged so that looking a word up does not visit them all."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property

from skillgate.core import rulebook
from skillgate.core.globs import fold
from skillgate.core.tree import ancestors, join, parent
from skillgate.scope import kinds
from skillgate.scope.kinds import Language, name_of

_PACKAGE_FILES = rulebook.builtin("units")["package_files"]


class Places:
    """Groups of files, each under a place: a path, or a path less its suffix, or a folder."""

    def __init__(self, entries: Iterable[tuple[str, str]]) -> None:
        self._by_name = defaultdict[str, list[tuple[str, str]]](list)
        for place, path in entries:
            self._by_name[name_of(place)].append((place, path))
        self.names = set(self._by_name)
        self._by_ending: dict[str, dict[str, list[str]]] = {}

    def ending_in(self, ending: str) -> Mapping[str, list[str]]:
        """Return the files of each place with this ending, by the folder that precedes it."""
        if ending in self._by_ending:
            return self._by_ending[ending]
        for place, path in self._by_name.pop(name_of(ending), ()):  # on the first use of a name
            for folder in ancestors(place):
                rest = place.removeprefix(folder).lstrip("/")
                self._by_ending.setdefault(rest, {}).setdefault(folder, []).append(path)
        return self._by_ending.get(ending, {})

    def find(self, ending: str, folders: set[str]) -> list[str]:
        """Return the files that a relative path leads to from any of some folders."""
        found = self.ending_in(ending)
        if found.keys().isdisjoint(folders):
            return []
        return [path for folder in found.keys() & folders for path in found[folder]]


class Index:
    """A set of files, by each kind of name. All that it holds and takes is folded."""

    def __init__(
        self, paths: Collection[str], passages: Iterable[str], installed: set[tuple[str, str]]
    ) -> None:
        self.installed = installed  # each command that a manifest declares, with that manifest
        self.commands = Places(installed)
        self.spellings = defaultdict[str, list[str]](list)
        for path in paths:
            self.spellings[fold(path)].append(path)
        # A path may lead through a link or a submodule as if it were a folder.
        self.passages = {fold(path) for path in passages}
        self.has_spaces = any(" " in path for path in self.spellings)
        self.files = Places((path, path) for path in self.spellings)
        self.under = defaultdict[str, list[str]](list)
        self._by_name = defaultdict[str, list[str]](list)
        for path in self.spellings:
            self._by_name[name_of(path)].append(path)
            for folder in ancestors(path):
                self.under[folder].append(path)
        self.folders = Places((folder, folder) for folder in self.under if folder)
        self.subfolders = defaultdict[str, set[str]](set)
        for folder in filter(None, self.under):
            self.subfolders[parent(folder)].add(name_of(folder))

    @cached_property
    def modules(self) -> Places:
        """Files by their path less its suffix, and a package's own files by its folder."""
        entries = []
        for name, paths in self._by_name.items():
            if (suffix := kinds.suffix_of(name)) and not kinds.is_document(name):
                entries += [(path.removesuffix(suffix), path) for path in paths]
                if name.removesuffix(suffix) in _PACKAGE_FILES:
                    entries += [(parent(path), path) for path in paths if "/" in path]
        return Places(entries)

    @cached_property
    def programs(self) -> Places:
        """Files by each program that reads them unasked, as if that stood beside them."""
        entries = [
            (join(parent(path), program), path)
            for name, paths in self._by_name.items()
            if not kinds.is_document(name)
            for program in kinds.programs_of(name)
            for path in paths
        ]
        for folder, paths in self.under.items():
            for program in kinds.programs_of_folder(name_of(folder)):
                entries += [(join(parent(folder), program), path) for path in paths]
        return Places(entries)

    @cached_property
    def languages(self) -> Mapping[Language | None, list[str]]:
        found = defaultdict[Language | None, list[str]](list)
        for name, paths in self._by_name.items():
            found[kinds.language_of(name)] += paths
        return found
