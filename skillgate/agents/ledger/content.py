"""Reading a file that something else may be writing."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from skillgate.core import limits
from skillgate.core.errors import SourceError
from skillgate.core.model import File, Mode


def chunks(place: Path, mode: Mode) -> Iterator[bytes]:
    if mode is Mode.LINK:
        yield os.readlink(os.fsencode(place))  # noqa: PTH115 - Path.readlink tidies the target
        return
    # A file swapped for a link or a FIFO since it was listed is neither followed nor waited on.
    careful = os.O_NOFOLLOW | os.O_NONBLOCK
    with open(place, "rb", opener=lambda name, flags: os.open(name, flags | careful)) as stream:
        while chunk := stream.read(limits.MEBIBYTE):
            yield chunk


def hashed(path: str, place: Path, mode: Mode) -> File:
    return File.streamed(path, mode, chunks(place, mode), limit=-1)


def checked(place: Path, mode: Mode, sha256: str, failure: SourceError) -> Iterator[bytes]:
    """Read it to the end: only then is it known to match its hash."""
    digest = hashlib.sha256()
    try:
        for chunk in chunks(place, mode):
            digest.update(chunk)
            yield chunk
    except OSError as error:
        raise failure from error
    if digest.hexdigest() != sha256:
        raise failure
