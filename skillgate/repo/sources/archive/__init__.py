"""A zip or tar archive as a tree. It is read in memory, within bounds, and never extracted.

What a reviewer reads must be what an installer would unpack. An archive that two unpackers could
read differently is therefore refused, not interpreted.
"""

import struct
import tarfile
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

from skillgate.core import limits
from skillgate.core.errors import SourceError
from skillgate.core.layout import is_sample_hook
from skillgate.core.model import File
from skillgate.core.text import visible
from skillgate.core.tree import MemoryTree, Tree
from skillgate.repo.sources.archive.members import Members, RefusedError
from skillgate.repo.sources.archive.tars import is_tar, read_tar
from skillgate.repo.sources.archive.zips import is_zip, read_zip
from skillgate.repo.sources.folder import read_bounded

_CURE = "Ask its author for a plain .zip or .tar.gz of the skill's folder."
_APPLE_DOUBLE = b"\x00\x05\x16\x07"
_DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, struct.error),
    *(OSError, EOFError, ValueError, OverflowError, IndexError, RuntimeError),
)


def open_archive(path: Path) -> Tree:
    """Return the files of a .zip, .skill or .tar.gz, without a folder that wraps them all."""
    content = read_bounded(path, limits.ARCHIVE_BYTES)
    files = (file for file in read_archive(content, str(path)) if not _is_mac_metadata(file))
    return MemoryTree(_unwrap([file for file in files if not is_sample_hook(file.path)]))


def _is_mac_metadata(file: File) -> bool:
    """Return whether a member holds another file's attributes. A Mac unpacks no file from it."""
    return file.name.startswith("._") and (file.content or b"").startswith(_APPLE_DOUBLE)


def is_archive(content: bytes) -> bool:
    """Return whether bytes begin as a zip, tar or gzip file does, whatever their name."""
    return is_zip(content) or is_tar(content)


def read_archive(
    content: bytes, name: str, *, limit: int = limits.ARCHIVE_EXPANDED_BYTES
) -> list[File]:
    """Return the members of an archive, by their paths in it. `name` is for messages.

    A member past `limits.FILE_BYTES` is hashed and has no content. An archive within the archive
    is a member like any other. Raises SourceError, as soon as `limit` bytes have been expanded.
    """
    members = Members(limit)
    try:
        if len(content) > limits.ARCHIVE_BYTES:
            raise RefusedError(f"it is larger than {limits.ARCHIVE_BYTES // limits.MEBIBYTE} MiB")
        if not is_archive(content):
            raise RefusedError("it is not a zip or tar archive")
        if is_zip(content):
            read_zip(content, members)
        else:
            read_tar(content, members)
        return members.finish()
    except RefusedError as error:
        raise SourceError(f"{name} cannot be reviewed: {error}.", _CURE) from None
    except _DAMAGE as error:
        raise SourceError(f"{name} is damaged: {visible(str(error))[:200]}.", _CURE) from error


def _unwrap(files: list[File]) -> list[File]:
    tops = {file.path.partition("/")[:2] for file in files}
    if len(tops) != 1:
        return files
    ((top, slash),) = tops
    # A folder such as .claude gives its files their meaning, so it is no wrapper.
    if not slash or top.startswith("."):
        return files
    return [replace(file, path=file.path.partition("/")[2]) for file in files]
