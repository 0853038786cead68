"""Tar archives, plain or compressed with gzip."""

import gzip
import io
import stat
import tarfile
from contextlib import suppress

from skillgate.core import limits
from skillgate.core.model import Mode
from skillgate.core.regex import regex
from skillgate.core.text import encode_name
from skillgate.core.tree import mode_of
from skillgate.repo.sources.archive.members import Members, RefusedError, too_large

_GZIP_MARK = b"\x1f\x8b"
_TAR_MARK, _TAR_MARK_AT = b"ustar", 257
_TAR_TYPE = slice(156, 157)
_PAX_TYPES = (tarfile.XHDTYPE, tarfile.XGLTYPE, tarfile.SOLARIS_XHDTYPE)
_GNU_TYPES = (tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_LONGLINK, tarfile.GNUTYPE_SPARSE)
_PAX_RECORD = regex(rb"(\d{1,9}) [^=]+=")
_LONG_NUMBER = regex(rb"(?<!\d)\d{100}")
_GLOBAL_HEADER_BYTES = 256


def is_tar(content: bytes) -> bool:
    return content.startswith(_GZIP_MARK) or content.startswith(_TAR_MARK, _TAR_MARK_AT)


def read_tar(content: bytes, members: Members) -> None:
    plain = _gunzip(content, members.limit) if content.startswith(_GZIP_MARK) else content
    if not plain.startswith(_TAR_MARK, _TAR_MARK_AT) and any(plain[: tarfile.BLOCKSIZE]):
        raise RefusedError("it is compressed, but is not a tar archive")
    with tarfile.TarFile(fileobj=_TarBytes(plain), encoding="utf-8") as archive:
        for entry in archive:
            if entry.isdir():
                members.add_folder(entry.name)
            elif entry.issym():
                members.add_file(entry.name, Mode.LINK, io.BytesIO(encode_name(entry.linkname)))
            elif entry.islnk():
                members.add_hard_link(entry.name, entry.linkname)
            elif entry.isreg() and (stream := archive.extractfile(entry)):
                members.add_file(entry.name, mode_of(stat.S_IMODE(entry.mode)), stream)
            else:
                raise RefusedError("is a device, FIFO or other special file", entry.name)
        # tarfile stops without a word at a bad header, where tar looks for the next good one.
        if plain.count(0, archive.offset) < len(plain) - archive.offset:
            raise RefusedError("it holds data after its last readable member")


class _TarBytes(io.BytesIO):
    """An archive's bytes, which vet each extended header before tarfile parses it unbounded."""

    _header_bytes = _global_bytes = 0

    def read(self, size: int | None = -1, /) -> bytes:
        block = super().read(size)
        kind = block[_TAR_TYPE]
        if len(block) == tarfile.BLOCKSIZE and kind in (*_PAX_TYPES, *_GNU_TYPES):
            with suppress(tarfile.TarError):  # It was a file's content.
                self._vet(kind, tarfile.TarInfo.frombuf(block, "utf-8", "surrogateescape").size)
        return block

    def _vet(self, kind: bytes, size: int) -> None:
        self._header_bytes += abs(size)
        # A global header is copied into every member. Git's, which names the commit, is one line.
        if kind == tarfile.XGLTYPE:
            self._global_bytes += abs(size)
        if self._header_bytes > limits.FILE_BYTES or self._global_bytes > _GLOBAL_HEADER_BYTES:
            raise RefusedError("its headers are too large")
        start = self.tell()
        header = super().read(size + -size % tarfile.BLOCKSIZE)
        self.seek(start)
        if kind == tarfile.GNUTYPE_SPARSE or b" GNU.sparse." in header:
            raise RefusedError("it holds a sparse file")
        if size < 0 or (kind in _PAX_TYPES and not _is_plain_pax(header.rstrip(b"\0"))):
            raise RefusedError("it has a malformed header")


def _is_plain_pax(header: bytes) -> bool:
    """Return whether a pax header is safe to parse.

    Before Python 3.11.10, overlapping records or a long number take quadratic time.
    """
    at = 0
    while (record := _PAX_RECORD.match(header, at)) and at + int(record[1]) > record.end():
        at += int(record[1])
    return at == len(header) and not _LONG_NUMBER.search(header)


def _gunzip(content: bytes, limit: int) -> bytes:
    with gzip.GzipFile(fileobj=io.BytesIO(content)) as stream:
        if len(plain := stream.read(limit + 1)) > limit:
            raise too_large(limit)
    return plain
