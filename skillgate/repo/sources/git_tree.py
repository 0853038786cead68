"""A stored Git tree. Raw objects are read, which no attribute, filter or setting can alter."""

import re
import stat
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import chain

from skillgate.core.errors import SourceError
from skillgate.core.layout import GATE
from skillgate.core.model import File, Mode
from skillgate.core.text import decode_name
from skillgate.core.tree import Node, Tree, join, mode_of, text_of
from skillgate.repo.sources.git_command import Command
from skillgate.repo.sources.repository import Repository

_RESERVED_NAMES = frozenset({".", "..", ".git"})
_BLOBS = Mode.FILE, Mode.EXECUTABLE, Mode.LINK
_MOST_WORDS = 500  # With more, nearly every file has one.
# What can spell an ASCII word in other bytes: URL escapes, the marks of UTF-16 and UTF-32, and the
# letters that fold to ASCII (long s, the Kelvin sign, sharp s and ligatures).
_DISGUISES = (
    r"%[3-7][0-9a-f]|%2[de]|\xff\xfe|\xfe\xff|\xc5\xbf|\xe2\x84\xaa|\xc3\x9f|\xe1\xba\x9e|\xef\xac"
)


class GitTree(Tree):
    def __init__(self, repository: Repository, object_id: str) -> None:
        """`object_id` is the full id of a tree or a commit."""
        super().__init__()
        self._repository = repository
        self._parsed = repository.parsed_trees
        self._top = f"{object_id}^{{tree}}"
        self._entry = re.compile(rb"([0-7]+) ([^\0/]+)\0(.{%d})" % (len(object_id) // 2), re.DOTALL)

    def _list(self, folder: str) -> Mapping[str, Node]:
        node = self.node(folder) if folder else None
        key = node.key if node else self._top
        self._load({key: folder})
        return self._parsed[key]

    def list_ahead(self, folder: str) -> None:
        below = self.children(folder).items()
        self._load({node.key: join(folder, name) for name, node in below if node.mode is None})

    def _load(self, folders: Mapping[str, str]) -> None:
        unread = [key for key in folders if key not in self._parsed]
        contents = list(map(b"".join, self._repository.objects.read(unread, "tree")))
        for key, stored in zip(unread, contents, strict=True):
            self._parsed[key] = self._parse(stored, folders[key])

    def _parse(self, stored: bytes, folder: str) -> Mapping[str, Node]:
        entries = self._entry.findall(stored)
        listing = {decode_name(name): Node(_mode(bits), key.hex()) for bits, name, key in entries}
        # A hand-made tree can hold one name twice, or a name that a checkout puts elsewhere.
        parsed = sum(map(len, chain.from_iterable(entries))) + 2 * len(entries)
        reserved = not _RESERVED_NAMES.isdisjoint(listing)
        if parsed != len(stored) or len(listing) != len(entries) or reserved:
            raise SourceError(
                f"The Git tree for '{folder or '.'}' has a repeated or forbidden name.",
                "Git does not write such trees. Run `git fsck`, and do not merge this commit.",
            )
        return listing

    def candidates(self, words: Collection[str] = ()) -> Iterable[str]:
        """Start Git's search, which is many times faster than reading. It runs meanwhile."""
        if not 0 < len(words) <= _MOST_WORDS or not all(word and word.isascii() for word in words):
            return super().candidates()
        pattern = f"(?:{'|'.join(map(re.escape, words))})(?![a-z0-9])|{_DISGUISES}"
        search = self._repository.start(
            "grep", "-z", "-l", "-i", "--text", "--no-textconv", "--no-recurse-submodules",
            "--no-color", "-P", "-e", pattern, self._top, "--",
            f":(exclude){GATE}/", GIT_LITERAL_PATHSPECS="0",
        )  # fmt: skip
        return self._found_by(search)

    def _found_by(self, search: Command) -> Iterator[str]:
        status, found, complaint = search.outcome()
        if status not in (0, 1) or complaint:  # This Git cannot search, so any file may match.
            yield from super().candidates()
        else:
            yield from (decode_name(row.partition(b":")[2]) for row in found.split(b"\0")[:-1])

    def files(self) -> Mapping[str, Mode]:
        listing = decode_name(self._repository.run("ls-tree", "-r", "-z", self._top))
        files, gate = {}, f"{GATE}/"
        for row in listing.split("\0")[:-1]:
            path = row.partition("\t")[2]
            if not path.startswith(gate) and (mode := _mode(row[:6])):
                files[path] = mode
        return files

    def texts(self, paths: Sequence[str]) -> Iterator[str]:
        return ("" if chunks is None else text_of(chunks) for chunks in self._blobs(paths))

    def _readers(self, paths: Sequence[str]) -> Iterator[Callable[[int], File | None]]:
        for path, chunks in zip(paths, self._blobs(paths), strict=True):
            if chunks is not None and (mode := self.mode(path)):
                yield partial(File.streamed, path, mode, chunks)
            else:
                yield partial(self.read, path)  # a submodule, which has no content to ask for

    def _blobs(self, paths: Sequence[str]) -> Iterator[Iterator[bytes] | None]:
        """Ask Git for many files at once, which is several times quicker than for each in turn."""
        nodes = [self.node(path) for path in paths]
        keys = [node.key if node and node.mode in _BLOBS else "" for node in nodes]
        contents = self._repository.objects.read(list(filter(None, keys)), "blob")
        return (next(contents) if key else None for key in keys)

    def chunks(self, path: str) -> Iterator[bytes]:
        node = self.node(path)
        assert node is not None
        if node.mode is Mode.SUBMODULE:
            yield node.key.encode()
        else:
            yield from next(self._repository.objects.read([node.key], "blob"))


@cache
def _mode(octal: bytes | str) -> Mode | None:
    bits = int(octal, 8)
    if stat.S_ISDIR(bits):
        return None
    return mode_of(bits) if stat.S_ISREG(bits) or stat.S_ISLNK(bits) else Mode.SUBMODULE
