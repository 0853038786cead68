"""A stored Git tree. Raw objects are read, which no attribute, filter or setting can alter."""

import re
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from itertools import chain

from skillgate.core.errors import SourceError
from skillgate.core.layout import GATE
from skillgate.core.model import Mode
from skillgate.core.regex import regex
from skillgate.core.text import decode_name
from skillgate.core.tree import Node, Tree, join, mode_of
from skillgate.repo.sources.repository import Repository

_RESERVED_NAMES = frozenset({".", "..", ".git"})
_LINK = regex(rb"\x00120000 blob \w+\t([^\0]+)")
_MOST_WORDS = 50  # With more, nearly every file has one.
# What can spell an ASCII word in other bytes: URL escapes, the marks of UTF-16 and UTF-32, and the
# letters that fold to ASCII (long s, the Kelvin sign, sharp s and ligatures).
_DISGUISES = (
    r"%[3-7][0-9a-f]|\xff\xfe|\xfe\xff|\xc5\xbf|\xe2\x84\xaa|\xc3\x9f|\xe1\xba\x9e|\xef\xac"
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
        """Git searches many times faster than we can read. If it cannot, every file is given."""
        if not 0 < len(words) <= _MOST_WORDS or not all(w.isascii() and w.isalnum() for w in words):
            return super().candidates()
        listing = self._repository.start("ls-tree", "-r", "-z", self._top)  # grep skips links
        status, found, complaint = self._repository.attempt(
            "grep", "-z", "-l", "-i", "--text", "--no-textconv", "--no-recurse-submodules",
            "--no-color", "-P", "-e", "|".join((*words, _DISGUISES)), self._top, "--",
            f":(exclude){GATE}/", GIT_LITERAL_PATHSPECS="0",
        )  # fmt: skip
        links = _LINK.findall(b"\0" + listing.output())
        if status not in (0, 1) or complaint:
            return super().candidates()
        names = (row.partition(b":")[2] for row in found.split(b"\0")[:-1])
        return map(decode_name, (*names, *links))

    def chunks(self, path: str) -> Iterator[bytes]:
        node = self.node(path)
        assert node is not None
        if node.mode is Mode.SUBMODULE:
            yield node.key.encode()
        else:
            yield from next(self._repository.objects.read([node.key], "blob"))


@cache
def _mode(octal: bytes) -> Mode | None:
    bits = int(octal, 8)
    if stat.S_ISDIR(bits):
        return None
    return mode_of(bits) if stat.S_ISREG(bits) or stat.S_ISLNK(bits) else Mode.SUBMODULE
