"""The one view that every source gives of its files. Folders are listed only when asked for."""

import posixpath
import stat
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from skillgate.core import limits
from skillgate.core.errors import SourceError
from skillgate.core.globs import fold
from skillgate.core.layout import GATE
from skillgate.core.model import File, Mode, Snapshot
from skillgate.core.text import decode, decode_name


class Node(NamedTuple):
    mode: Mode | None  # None for a folder
    key: str  # equal keys mean equal content; a folder whose content is not known has ""


def mode_of(bits: int) -> Mode:
    if stat.S_ISLNK(bits):
        return Mode.LINK
    return Mode.EXECUTABLE if bits & stat.S_IXUSR else Mode.FILE


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def ancestors(path: str) -> Iterator[str]:
    """The folders above a path, nearest first, ending with "" for the top of the tree."""
    while path:
        path = parent(path)
        yield path


def resolve(folder: str, relative: str) -> str | None:
    """Where a relative path leads from a folder, or None if it leaves the tree."""
    path = posixpath.normpath(posixpath.join(folder, relative))
    if path.startswith(("/", "../")) or path == "..":
        return None
    return "" if path == "." else path


def text_of(chunks: Iterable[bytes]) -> str:
    """Return the text of some content, or "" if it is binary or too large to read."""
    kept, size = [], 0
    for chunk in chunks:
        if (size := size + len(chunk)) <= limits.FILE_BYTES:
            kept.append(chunk)
    return (decode(b"".join(kept)) or "") if size <= limits.FILE_BYTES else ""


class Tree(ABC):
    """Paths use forward slashes, and "" is the top. No method here follows a link unasked."""

    def __init__(self) -> None:
        self._listings: dict[str, Mapping[str, Node]] = {}
        self._odd_spellings: dict[str, dict[str, list[str]]] = {}  # names that folding changes

    @abstractmethod
    def _list(self, folder: str) -> Mapping[str, Node]:
        """The entries of a folder that is known to exist."""

    @abstractmethod
    def chunks(self, path: str) -> Iterator[bytes]:
        """The content of an entry that is known to exist. Read it to the end."""

    def list_ahead(self, folder: str) -> None:  # noqa: B027 - it is only for speed
        """Prepare to list each subfolder of a folder."""

    def children(self, folder: str) -> Mapping[str, Node]:
        """The entries of a folder, or none if there is no such folder."""
        if folder not in self._listings:
            if folder.count("/") >= limits.FOLDER_DEPTH:
                raise SourceError(
                    f"{folder[:80]}... is more than {limits.FOLDER_DEPTH} folders deep.",
                    "Move its files nearer to the top.",
                )
            node = self.node(folder) if folder else Node(None, "")
            self._listings[folder] = self._list(folder) if node and node.mode is None else {}
        return self._listings[folder]

    def spellings(self, folder: str, name: str) -> list[str]:
        """Return the names in a folder that fold to the same as this one."""
        children = self.children(folder)
        if folder not in self._odd_spellings:
            odd = self._odd_spellings[folder] = {}
            for child in children:
                if (folded := fold(child)) != child:
                    odd.setdefault(folded, []).append(child)
        name = fold(name)
        others = self._odd_spellings[folder].get(name, [])
        return [name, *others] if name in children else others

    def node(self, path: str) -> Node | None:
        folder, _, name = path.rpartition("/")
        return self.children(folder).get(name)

    def mode(self, path: str) -> Mode | None:
        """None unless there is a file at the path."""
        return node.mode if (node := self.node(path)) else None

    def walk(self, path: str = "", enter: Callable[[str], bool] = lambda _: True) -> Iterator[str]:
        """Every file at or under a path, leaving out subfolders that `enter` refuses."""
        if self.mode(path):
            yield path
        pending = [path]
        while pending:
            folder = pending.pop()
            self.list_ahead(folder)
            for name, child in self.children(folder).items():
                below = join(folder, name)
                if child.mode is not None:
                    yield below
                elif enter(below):
                    pending.append(below)

    def candidates(self, words: Collection[str] = ()) -> Iterable[str]:
        """Return the files outside the gate's folder, or at least those with one of `words`.

        A word counts unless a letter or digit follows it. Links are not searched,
        and may be left out if words are given.
        """
        return self.walk("", lambda folder: folder != GATE)

    def files(self) -> Mapping[str, Mode]:
        """Return the mode of every file outside the gate's folder."""
        return {path: mode for path in self.candidates() if (mode := self.mode(path))}

    def read(self, path: str, limit: int = limits.FILE_BYTES) -> File | None:
        """The file at a path, if any. Past `limit` it is hashed, and its content is not kept."""
        mode = self.mode(path)
        return File.streamed(path, mode, self.chunks(path), limit) if mode else None

    def texts(self, paths: Sequence[str]) -> Iterator[str]:
        """Yield the text of each file, or "" if it has none. Take all before reading any more."""
        for path in paths:
            file = self.read(path)
            yield (file and file.text) or ""

    def snapshot(
        self, root: str, paths: Iterable[str], keep: Callable[[File], File] = lambda file: file
    ) -> Snapshot:
        files, room = [], limits.UNIT_BYTES
        for read in self._readers([path for path in paths if self.mode(path)]):
            if file := read(min(limits.FILE_BYTES, room)):
                files.append(keep(file))
                room -= len(file.content or b"")
        return Snapshot.of(root, files)

    def _readers(self, paths: Sequence[str]) -> Iterator[Callable[[int], File | None]]:
        """Yield for each file a function that reads it, up to a limit. Call each in turn."""
        return (partial(self.read, path) for path in paths)

    def follow(self, path: str) -> str | None:
        """The path with its links resolved, or None if they leave the tree or go in a circle."""
        reached, rest, hops = "", path.split("/"), 0
        while rest:
            step = resolve(reached, rest.pop(0))
            if step is None:
                return None
            if self.mode(step) is not Mode.LINK:
                reached = step
                continue
            target = decode_name(b"".join(self.chunks(step)))
            hops += 1
            if target.startswith("/") or hops > limits.LINK_HOPS:
                return None
            rest = target.split("/") + rest
        return reached


class MemoryTree(Tree):
    """Files that are already in memory."""

    def __init__(self, files: Iterable[File] = ()) -> None:
        super().__init__()
        self._files = {file.path: file for file in files}
        self._folders: dict[str, dict[str, Node]] = {"": {}}
        for path, file in self._files.items():
            node = Node(file.mode, file.sha256)
            for folder in ancestors(path):
                self._folders.setdefault(folder, {})[path.rpartition("/")[2]] = node
                path, node = folder, Node(None, "")

    def _list(self, folder: str) -> Mapping[str, Node]:
        return self._folders[folder]

    def chunks(self, path: str) -> Iterator[bytes]:
        content = self._files[path].content
        if content is None:
            raise SourceError(f"{path} is too large to be held in memory.", "Make it smaller.")
        yield content

    def read(self, path: str, limit: int = limits.FILE_BYTES) -> File | None:
        return self._files.get(path)


def changed_paths(before: Tree, after: Tree, folder: str = "") -> list[str]:
    """Every file under a folder that differs, without opening folders known to be equal."""
    changed, pending = [], [folder]
    while pending:
        folder = pending.pop()
        old, new = before.children(folder), after.children(folder)
        unsure = [name for name, node in new.items() if not node.key or old.get(name) != node]
        for name in (*unsure, *(old.keys() - new.keys())):
            sides = old.get(name), new.get(name)
            if any(node and node.mode is None for node in sides):
                pending.append(join(folder, name))
            if any(node and node.mode is not None for node in sides):
                changed.append(join(folder, name))
    return sorted(changed)
