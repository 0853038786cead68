"""Zip archives, which .skill files are too."""

import io
import stat
import struct
import zipfile
from collections.abc import Iterator

from skillgate.core import limits
from skillgate.core.text import decode_name
from skillgate.core.tree import mode_of
from skillgate.repo.sources.archive.members import Members, RefusedError, too_many

_MEMBER_MARK, _LISTING_MARK, _END_MARK = b"PK\x03\x04", b"PK\x01\x02", b"PK\x05\x06"
_ENCRYPTED, _UTF_8 = 0x1, 0x800
_SECOND_NAME = 0x7075


def is_zip(content: bytes) -> bool:
    return content.startswith((_MEMBER_MARK, _END_MARK))


def read_zip(content: bytes, members: Members) -> None:
    # zipfile builds its whole listing before it shows any of it.
    if content.count(_LISTING_MARK) > limits.ARCHIVE_MEMBERS:
        raise too_many()
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        entries = archive.infolist()
        if content.startswith(_MEMBER_MARK) and all(entry.header_offset for entry in entries):
            raise RefusedError("it begins with a member that its listing leaves out")
        for entry in entries:
            name, bits = _name(entry), entry.external_attr >> 16
            if entry.flag_bits & _ENCRYPTED:
                raise RefusedError("is encrypted", name)
            # zipfile puts no bound on what one read of bzip2 or LZMA expands to.
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise RefusedError("is compressed with something other than deflate", name)
            if name.endswith("/"):
                members.add_folder(name)
            elif stat.S_IFMT(bits) in (0, stat.S_IFREG, stat.S_IFLNK):
                with archive.open(entry) as stream:
                    members.add_file(name, mode_of(bits), stream)
            else:
                raise RefusedError("is a device, FIFO or other special file", name)


def _name(entry: zipfile.ZipInfo) -> str:
    # Without the UTF-8 flag a name is bytes, which zipfile has read as code page 437.
    raw = entry.orig_filename.encode("utf-8" if entry.flag_bits & _UTF_8 else "cp437")
    name = decode_name(raw)
    for kind, field in _extra_fields(entry.extra):
        if kind == _SECOND_NAME and decode_name(field[5:]) not in (name, entry.orig_filename):
            raise RefusedError("has two different names", name)
    return name.replace("\\", "/")


def _extra_fields(extra: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at + 4 <= len(extra):
        kind, size = struct.unpack_from("<HH", extra, at)
        yield kind, extra[at + 4 : at + 4 + size]
        at += 4 + size
