"""What a signature covers: a unit, and its exact content before and after."""

import hashlib
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Literal, NamedTuple, Self

from skillgate.core.layout import SKILL_FILE
from skillgate.core.model.pins import FetchedPin
from skillgate.core.model.renames import pair_renames, sample
from skillgate.core.text import decode, encode_name


class Mode(StrEnum):
    FILE = "file"
    EXECUTABLE = "executable"
    LINK = "link"
    SUBMODULE = "submodule"

    @property
    def is_regular(self) -> bool:
        return self in (Mode.FILE, Mode.EXECUTABLE)


class UnitType(StrEnum):
    POLICY = "policy"
    SKILL = "skill"
    SUPPORT = "support"


@dataclass(frozen=True, order=True)
class Unit:
    """A type and a path from the top of the tree, which is "." for a skill at the root."""

    type: UnitType
    path: str


@dataclass(frozen=True)
class File:
    """One entry of a tree. A link's content is its target; a submodule's is its commit id."""

    path: str  # from the top of the tree, with forward slashes
    mode: Mode
    sha256: str
    size: int
    stored: bytes | Callable[[], bytes] | None = field(repr=False, compare=False)

    @classmethod
    def of(cls, path: str, content: bytes, mode: Mode = Mode.FILE) -> Self:
        return cls(path, mode, hashlib.sha256(content).hexdigest(), len(content), content)

    @classmethod
    def streamed(cls, path: str, mode: Mode, chunks: Iterable[bytes], limit: int) -> Self:
        """Make a file from chunks. Past `limit` it is hashed, and its content is not kept."""
        digest, size, kept = hashlib.sha256(), 0, []
        for chunk in chunks:
            digest.update(chunk)
            size += len(chunk)
            if size <= limit:
                kept.append(chunk)
        return cls(path, mode, digest.hexdigest(), size, b"".join(kept) if size <= limit else None)

    @property
    def content(self) -> bytes | None:
        """The bytes, or None past a size limit. They may be fetched anew at each use."""
        return self.stored() if callable(self.stored) else self.stored

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def text(self) -> str | None:
        """The decoded content, or None if it is binary or too large. Not cached."""
        return None if (content := self.content) is None else decode(content)

    @cached_property
    def text_bytes(self) -> int:
        """The file's size if it is probably text, and otherwise 0. Nothing is decoded."""
        return self.size if (content := self.content) and b"\0" not in content[:1024] else 0

    @property
    def distinct_lines(self) -> frozenset[int]:
        """Checksums of a sample of the lines, by which a renamed file is recognised."""
        lines = map(bytes.strip, (self.content or b"").splitlines())
        return sample(map(zlib.crc32, filter(None, lines)))


class FileVersion(NamedTuple):
    """A file without its content."""

    path: str
    mode: Mode
    sha256: str

    @classmethod
    def of(cls, file: File) -> Self:
        return cls(file.path, file.mode, file.sha256)


class Edit(NamedTuple):
    """A file before and after a change. A side is None where the file was absent."""

    old: FileVersion | None
    new: FileVersion | None


@dataclass(frozen=True)
class Snapshot:
    """The files of a unit in one tree. With none, the unit is absent."""

    root: str = ""  # the folder that the digest names files from; "" is the top of the tree
    files: tuple[File, ...] = ()
    # A publisher signs a whole folder. So a skill with such a signature also has here the files
    # in its folder that belong to other units. They have no part in the digest.
    nested: tuple[File, ...] = field(default=(), compare=False)

    @classmethod
    def of(cls, root: str, files: Iterable[File]) -> Self:
        return cls(root, tuple(sorted(files, key=lambda file: encode_name(file.path))))

    def relative(self, path: str) -> str:
        return path[len(self.root) + 1 :] if self.root else path

    def moved(self, root: str) -> "Snapshot":
        """Return the same files, and so the same digest, in another folder."""
        start = f"{root}/" if root else ""
        return self.of(root, (replace(f, path=start + name) for name, f in self.by_name.items()))

    @cached_property
    def by_name(self) -> dict[str, File]:
        """The files by their path from `root`."""
        return {self.relative(file.path): file for file in self.files}

    @property
    def has_skill_file(self) -> bool:
        return SKILL_FILE in map(str.lower, self.by_name)

    @cached_property
    def digest(self) -> str:
        """The hash of every name, mode and content, as docs/approval-format.md defines it."""
        entries = sorted((encode_name(name), file) for name, file in self.by_name.items())
        fields = (
            part
            for name, file in entries
            for part in (name, file.mode.encode(), file.sha256.encode())
        )
        return f"sha256:{_hash_fields(fields)}"


@dataclass(frozen=True)
class FilePair:
    """A file that differs: in content, mode or name, or by being on one side only."""

    old: File | None
    new: File | None

    @property
    def latest(self) -> File:
        file = self.new or self.old
        assert file is not None
        return file

    @property
    def status(self) -> Literal["added", "removed", "renamed", "modified"]:
        if self.old is None:
            return "added"
        if self.new is None:
            return "removed"
        return "modified" if self.old.path == self.new.path else "renamed"

    @property
    def same_content(self) -> bool:
        return self.old is not None and self.new is not None and self.old.sha256 == self.new.sha256


@dataclass(frozen=True)
class Change:
    """A unit before and after.

    A renamed skill is two changes, a removal and an addition. `moved_to` and `moved_from` tie
    them together for analysis and display, and have no part in what is signed.
    """

    unit: Unit
    before: Snapshot
    after: Snapshot
    moved_from: Snapshot | None = None
    moved_to: str | None = None
    unseen: frozenset[str] = frozenset()  # files that were not under review before: shown as added
    gated_because: str = ""  # a sentence, for a support unit
    alias_of: str | None = None  # the unit is only a link to this, which is reviewed by that name
    # The unchanged skills around this unit whose publishers have signed their whole folders.
    signed_around: tuple["Change", ...] = ()
    # Of a change that `exempt_paths` names: whether it can be exempt, or else a clause on why not.
    may_be_exempt: bool = False
    not_exempt_because: str = ""
    fetched: tuple[FetchedPin, ...] = ()  # the content behind its pins that is shown with it

    @cached_property
    def id(self) -> str:
        return change_id(self.unit, self.before.digest, self.after.digest, self.fetched)

    @property
    def status(self) -> Literal["added", "removed", "modified"]:
        if not self.before.files:
            return "added"
        return "modified" if self.after.files else "removed"

    @cached_property
    def baseline(self) -> Snapshot:
        """The files that `after` is compared with, for analysis and display."""
        seen = tuple(file for file in self.before.files if file.path not in self.unseen)
        return self.moved_from or Snapshot(self.before.root, seen)

    @cached_property
    def pairs(self) -> tuple[FilePair, ...]:
        """Every file that differs from the baseline. A moved skill's are under its new name."""
        if self.moved_to is not None:
            return ()
        old, new = self.baseline.by_name, self.after.by_name
        pairs = [FilePair(old[name], new[name]) for name in new if name in old]
        pairs = [pair for pair in pairs if pair.old != pair.new]
        removed = [file for name, file in old.items() if name not in new]
        added = [file for name, file in new.items() if name not in old]
        renames = pair_renames(removed, added, lambda f: f.sha256, lambda f: f.distinct_lines)
        for index, file in enumerate(added):
            pairs.append(FilePair(removed[renames[index]] if index in renames else None, file))
        renamed = set(renames.values())
        pairs += [
            FilePair(file, None) for index, file in enumerate(removed) if index not in renamed
        ]
        return tuple(sorted(pairs, key=lambda pair: pair.latest.path))

    @property
    def edits(self) -> tuple[Edit, ...]:
        """The pairs without their content. A skill that moved away loses all of its files."""
        pairs = self.pairs
        if self.moved_to:
            pairs = tuple(FilePair(file, None) for file in self.before.files)
        return tuple(
            Edit(*(FileVersion.of(file) if file else None for file in (pair.old, pair.new)))
            for pair in pairs
        )

    @cached_property
    def text_bytes(self) -> int:
        """Roughly how much text the differing files hold, on both sides."""
        return sum(f.text_bytes for pair in self.pairs for f in (pair.old, pair.new) if f)


def change_id(unit: Unit, before: str, after: str, fetched: Iterable[FetchedPin] = ()) -> str:
    """Return the id by which a reviewer names the change of a unit between two digests.

    Fetched content is part of it, so that an id cannot sign content that its report did not show.
    """
    shown = (text for each in fetched for text in (each.pin, each.before, each.digest))
    return hash_texts(unit.type, unit.path, before, after, *shown)


def hash_texts(*texts: str) -> str:
    """Return a short id for a list of texts."""
    return _hash_fields(map(encode_name, texts))[:32]


def _hash_fields(fields: Iterable[bytes]) -> str:
    # A length before each field leaves no two lists with the same bytes.
    return hashlib.sha256(b"".join(b"%d:%b," % (len(part), part) for part in fields)).hexdigest()


ABSENT = Snapshot().digest
