"""Writes that leave either the old file or the new one."""

import os
from collections.abc import Iterable
from pathlib import Path

from skillgate.core.errors import StorageError


def write_file(path: Path, content: bytes | Iterable[bytes], mode: int = 0o666) -> None:
    """Replace `path` with `content`, making its folders. The umask narrows `mode`."""
    partial = path.with_name(f".{os.urandom(8).hex()}.skillgate-partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            write_durably(partial, [content] if isinstance(content, bytes) else content, mode)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise StorageError(
            f"Could not write {path}: {error.strerror}.",
            "Nothing there was changed. Check the folder's permissions and free space.",
        ) from error


def write_durably(path: Path, chunks: Iterable[bytes], mode: int) -> None:
    """Write a new file, and return only once the bytes are on disk."""
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as out:
        out.writelines(chunks)
        out.flush()
        os.fsync(out.fileno())
