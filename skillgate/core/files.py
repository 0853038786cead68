"""Reading an agent's settings files. What is absent is told apart from what could not be seen."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from skillgate.core.errors import FileError
from skillgate.core.limits import MEBIBYTE, SETTINGS_BYTES

_ABSENT = (FileNotFoundError, NotADirectoryError, ValueError)


class Files:
    """Reads files from the disk, following links. A subclass reads a proposed Git tree."""

    def read(self, path: Path) -> bytes | None:
        """Return a file's content, or None if it is absent. Raises FileError if unreadable."""
        with reading(path), suppress(*_ABSENT), open(path, "rb", opener=_without_waiting) as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise FileError(f"{path} is not a regular file.", "Replace it with one.")
            if len(content := file.read(SETTINGS_BYTES + 1)) > SETTINGS_BYTES:
                cause = f"{path} is larger than {SETTINGS_BYTES // MEBIBYTE} MiB."
                raise FileError(cause, "Check that it is the right file.")
            return content
        return None

    def is_dir(self, path: Path) -> bool:
        with reading(path), suppress(*_ABSENT):
            return stat.S_ISDIR(path.stat().st_mode)
        return False


DISK = Files()


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a failure to read a file or folder into a FileError that names it."""
    try:
        yield
    except OSError as error:
        raise FileError(
            f"Could not read {path}: {error.strerror}.",
            "Check the path, and run skillgate as the user who owns it.",
        ) from error


def children(folder: Path) -> list[Path]:
    """Return the entries of a folder in order, or none if it is absent."""
    with reading(folder):
        return sorted(folder.iterdir()) if DISK.is_dir(folder) else []


def real(path: Path) -> Path:
    """Return a path with its links resolved. Unlike Path.resolve, it does not raise on a loop."""
    return Path(os.path.realpath(path))


def _without_waiting(name: str, flags: int) -> int:
    # Opening a FIFO would otherwise wait for a writer.
    return os.open(name, flags | getattr(os, "O_NONBLOCK", 0))
