"""Reading a SQLite database that another process may be using, without touching it.

Even a read-only connection creates and writes the -wal and -shm files, so none is made in place.
A database at rest is opened as immutable. One with a journal is copied, with it, to a private
folder. Either way the read counts only if the files did not change meanwhile.
"""

import shutil
import sqlite3
import stat
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from skillgate.core.errors import HermesError
from skillgate.core.files import reading, real
from skillgate.core.scratch import scratch_folder

T = TypeVar("T")

MAGIC = b"SQLite format 3\0"
_JOURNALS = ("-wal", "-journal")
_ATTEMPTS = 3

_Stamp = dict[str, tuple[int, int]]  # size and time of change, by suffix


def read(path: Path, query: Callable[[sqlite3.Connection], T]) -> T:
    """Run `query` on a database, perhaps more than once, and return its result.

    Raises FileError.
    """
    file = real(path)
    for _ in range(_ATTEMPTS):
        with reading(path):
            before = _stamp(file)
            if len(before) == 1:
                result = _query(path, f"{file.as_uri()}?immutable=1", query)
                if _stamp(file) == before:
                    return result
                continue
            with scratch_folder() as folder:
                copy = Path(folder, "copy.db")
                for suffix in before:
                    shutil.copyfile(f"{file}{suffix}", f"{copy}{suffix}")
                if _stamp(file) == before:
                    return _query(path, copy.as_uri(), query)
    raise HermesError(f"{path} kept changing while it was read.", "Try again when Hermes is idle.")


def matching_rows(connection: sqlite3.Connection, holds: Callable[[str], bool]) -> dict[str, int]:
    """Count the matching rows of each table. A virtual table's rows lie in ordinary ones."""
    counts = {}
    listing = "SELECT name FROM sqlite_master WHERE type='table' AND rootpage > 0"
    for (table,) in connection.execute(listing).fetchall():
        quoted = table.replace('"', '""')
        rows = connection.execute(f'SELECT * FROM "{quoted}"')
        counts[table] = sum(holds("\0".join(map(as_text, row))) for row in rows)
    return counts


def as_text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace")
    return "" if value is None else str(value)


def _query(path: Path, uri: str, query: Callable[[sqlite3.Connection], T]) -> T:
    try:
        with closing(sqlite3.connect(uri, uri=True)) as connection:
            connection.text_factory = as_text
            connection.execute("PRAGMA trusted_schema = OFF")
            return query(connection)
    except sqlite3.Error as error:
        cause = f"{path} is damaged, or has a schema that skillgate does not know ({error})."
        raise HermesError(cause, "Inspect a copy of it with sqlite3.") from error


def _stamp(path: Path) -> _Stamp:
    stamp = {}
    for suffix in ("", *_JOURNALS):
        file = Path(f"{path}{suffix}")
        if suffix and not file.exists():
            continue
        status = file.stat()
        if not stat.S_ISREG(status.st_mode):
            raise HermesError(f"{file} is not a regular file.", "Replace it with one.")
        if status.st_size or not suffix:
            stamp[suffix] = (status.st_size, status.st_mtime_ns)
    return stamp
