"""Where the content of a comparison waits, so that memory does not grow with its units."""

import mmap
import tempfile
import weakref
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import IO

from skillgate.core import limits
from skillgate.core.model import File


class Spool:
    """Holds each content once: the first in memory, and the rest in a file with no name."""

    def __init__(self) -> None:
        self._held: dict[str, bytes | Callable[[], bytes]] = {}
        self._size = 0

    def keep(self, file: File) -> File:
        if not (content := file.content):
            return file
        if file.sha256 not in self._held:
            self._size += file.size
            fits = self._size <= limits.HELD_BYTES
            self._held[file.sha256] = content if fits else self._write(content)
        return replace(file, stored=self._held[file.sha256])

    @cached_property
    def _disk(self) -> IO[bytes]:
        disk = tempfile.TemporaryFile()  # noqa: SIM115 - a report outlives its repository
        weakref.finalize(self, disk.close)
        return disk

    def _write(self, content: bytes) -> Callable[[], bytes]:
        start = self._disk.tell()
        self._disk.write(content)
        self._disk.flush()
        return partial(self._read, slice(start, start + len(content)))

    def _read(self, place: slice) -> bytes:
        # Forked workers share the file's position, and a map does not use it.
        with mmap.mmap(self._disk.fileno(), 0, access=mmap.ACCESS_READ) as view:
            return view[place]
