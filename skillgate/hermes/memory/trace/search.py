"""Looking for a phrase in files, folders, archives and databases.

Whatever cannot be opened or decoded is recorded, so that "absent" means that all of it was read.
"""

import bz2
import codecs
import gzip
import lzma
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from io import BufferedIOBase
from pathlib import Path
from typing import IO

from skillgate.core.errors import FileError
from skillgate.core.limits import MEBIBYTE, TRACE_ARCHIVE_DEPTH, TRACE_UNPACKED_BYTES
from skillgate.core.scratch import scratch_folder
from skillgate.core.text import count, encoding_of
from skillgate.hermes.memory import database, links
from skillgate.hermes.memory.trace.phrase import Phrase

_Stream = IO[bytes] | BufferedIOBase

_HEAD = 512
_OVERLAP = 64 * 1024
_ZIP = b"PK\x03\x04"
_COMPRESSED: dict[bytes, Callable[[Path], _Stream]] = {
    b"\x1f\x8b": gzip.GzipFile,
    **{b"BZh%d" % level: bz2.BZ2File for level in range(1, 10)},
    b"\xfd7zXZ": lzma.LZMAFile,
}
# Text in these is packed or encrypted in a way that is not undone here.
_OPAQUE = (
    *(b"\x28\xb5\x2f\xfd", b"\x04\x22\x4d\x18", b"7z\xbc\xaf", b"Rar!", b"%PDF"),  # zstd, LZ4, ...
    *(b"PACK\0", b"x\x01", b"x\x9c", b"x\xda"),  # Git's objects
    *(b"Salted__", b"age-encryption.org/", b"-----BEGIN AGE ", b"-----BEGIN PGP MESSAGE"),
)
_OPAQUE_SUFFIXES = (".gpg", ".pgp", ".enc", ".br", ".lzma")  # these have no mark of their own
# zipfile raises RuntimeError for a password, and its subclass for an unknown method.
_DAMAGE = (
    *(EOFError, RuntimeError, ValueError, zlib.error, lzma.LZMAError),
    *(tarfile.TarError, zipfile.BadZipFile),
)


class _TooLargeError(Exception):
    """Ends the search of one archive, however deep in it the limit was met."""


@dataclass
class Search:
    """Gathers where a phrase was found, and what could not be searched."""

    phrase: Phrase
    home: Path  # places are named from here
    found: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    _seen: set[tuple[int, int]] = field(default_factory=set)
    _budget: int = 0

    def tree(self, top: Path) -> None:
        """Search a file, or a folder and all under it. Each link is followed once."""
        waiting = [top]
        while waiting:
            path = waiting.pop()
            try:
                status = path.stat()
                if (status.st_dev, status.st_ino) in self._seen:
                    continue
                self._seen.add((status.st_dev, status.st_ino))
                if stat.S_ISDIR(status.st_mode):
                    waiting += sorted(path.iterdir(), reverse=True)
                elif stat.S_ISREG(status.st_mode):
                    self._budget = TRACE_UNPACKED_BYTES
                    self._file(path, self.name(path), depth=0)
            except OSError as error:
                self.failed(path, error)

    def failed(self, path: Path, error: OSError) -> None:
        """Record what stopped the search of a path, unless it simply is not there."""
        if not isinstance(error, FileNotFoundError):
            self.unread.append(f"{self.name(path)}: {error.strerror or 'it is damaged'}")
        elif links.dangles(path):
            self.unread.append(f"{self.name(path)}: a link on the way to it leads nowhere")

    def raw(self, path: Path) -> bool:
        """Whether the bytes of a file hold the phrase, whatever its format. Raises OSError."""
        if not stat.S_ISREG(path.stat().st_mode):
            return False
        with path.open("rb") as stream:
            return self._holds(stream.read(_HEAD), self._chunks(stream, counted=False))

    def name(self, path: Path) -> str:
        return str(path.relative_to(self.home) if path.is_relative_to(self.home) else path)

    def _file(self, path: Path, name: str, depth: int) -> None:
        with path.open("rb") as stream:
            head = stream.read(_HEAD)
        try:
            if head.startswith(database.MAGIC):
                self._database(path, name)
            elif _is_archive(head):
                self._archive(path, head, name, depth)
            elif self.raw(path):
                self.found.append(name)
            elif _is_opaque(head, name):
                self.unread.append(f"{name}: its format is not searched")
        except _TooLargeError:
            if depth:
                raise
            self.unread.append(f"{name}: it unpacks past the limit, in size or depth")
        except FileError as error:
            self.unread.append(error.cause.replace(str(path), name))
        except _DAMAGE:
            self.unread.append(f"{name}: it is damaged or encrypted")

    def _database(self, path: Path, name: str) -> None:
        counts = database.read(path, lambda db: database.matching_rows(db, self.phrase.within))
        rows = [f"{name}: {count(n, 'row')} of {table}" for table, n in counts.items() if n]
        self.found += rows
        if not rows and self.raw(path):
            self.found.append(f"{name}: in freed space, not in a row")

    def _archive(self, path: Path, head: bytes, name: str, depth: int) -> None:
        if depth >= TRACE_ARCHIVE_DEPTH:
            raise _TooLargeError
        for member, stream in _members(path, head):
            inner = f"{name}!{member}" if member else name
            start = stream.read(_HEAD)
            chunks = self._chunks(stream, counted=True)
            if not (
                _is_archive(start) or _is_opaque(start, inner) or start.startswith(database.MAGIC)
            ):
                self.found += [inner] if self._holds(start, chunks) else []
                continue
            with scratch_folder() as folder:
                copy = Path(folder, "member")
                with copy.open("wb") as out:
                    out.write(start)
                    out.writelines(chunks)
                self._file(copy, inner, depth + 1)

    def _chunks(self, stream: _Stream, *, counted: bool) -> Iterator[bytes]:
        while chunk := stream.read(MEBIBYTE):
            self._budget -= len(chunk) if counted else 0
            if counted and self._budget < 0:
                raise _TooLargeError
            yield chunk

    def _holds(self, head: bytes, chunks: Iterator[bytes]) -> bool:
        decoder = codecs.getincrementaldecoder(encoding_of(head))("skillgate-latin-1")
        window = decoder.decode(head)
        for chunk in chunks:
            window = window[-_OVERLAP:] + decoder.decode(chunk)
            if self.phrase.within(window):
                return True
        return self.phrase.within(window[-_OVERLAP:] + decoder.decode(b"", final=True))


def _is_archive(head: bytes) -> bool:
    return head.startswith((_ZIP, *_COMPRESSED)) or head[257:262] == b"ustar"


def _is_opaque(head: bytes, name: str) -> bool:
    return head.startswith(_OPAQUE) or name.endswith(_OPAQUE_SUFFIXES)


def _members(path: Path, head: bytes) -> Iterator[tuple[str, _Stream]]:
    """Give each file of an archive with its name. A compressed file has one, with no name."""
    if head.startswith(_ZIP):
        with zipfile.ZipFile(path) as archive:
            for entry in archive.infolist():
                with archive.open(entry) as stream:
                    yield entry.filename, stream
    elif opener := next((o for magic, o in _COMPRESSED.items() if head.startswith(magic)), None):
        with opener(path) as unpacked:
            yield "", unpacked
    else:
        with tarfile.open(path, "r:") as tar:
            for member in tar:
                if member.isreg() and (content := tar.extractfile(member)):
                    yield member.name, content
