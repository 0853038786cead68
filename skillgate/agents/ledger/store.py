"""Content by its hash, lists of files by their digest, and signed statements."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from skillgate.agents.ledger.content import checked, hashed
from skillgate.core import atomic, limits
from skillgate.core.approval.envelope import Envelope
from skillgate.core.errors import SourceError
from skillgate.core.files import DISK
from skillgate.core.model import ABSENT, File, Mode, Snapshot
from skillgate.core.tree import join

FORMAT = 1
PRIVATE = 0o600

Reader = Callable[[File], Iterable[bytes]]


class Store:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.snapshot = cache(self._snapshot)

    def save(self, snapshot: Snapshot, read: Reader | None = None) -> None:
        """Keep a snapshot. `read` gives the content that is neither in memory nor here yet."""
        for file in snapshot.files:
            if not self.is_intact(file):
                self.keep(file, read if read and file.content is None else self.chunks)
        files = [[name, f.mode, f.sha256, f.size] for name, f in snapshot.by_name.items()]
        content = json.dumps({"format": FORMAT, "files": files}).encode()
        if DISK.read(listing := self._listing(snapshot.digest)) != content:
            atomic.write_file(listing, content, PRIVATE)

    def _snapshot(self, root: str, digest: str) -> Snapshot:
        """Return the list of files, without their content."""
        if digest == ABSENT:
            return Snapshot(root)
        try:
            listed = json.loads(self._listing(digest).read_bytes())["files"]
            files = (File(join(root, n), Mode(m), sha, size, None) for n, m, sha, size in listed)
            found = Snapshot.of(root, files)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise _damaged(self._listing(digest)) from error
        if found.digest != digest:
            raise _damaged(self._listing(digest))
        return found

    def filled(self, snapshot: Snapshot, read: Reader | None = None) -> Snapshot:
        """Return the snapshot with its content in memory, as far as the limits allow."""
        files, room = [], limits.UNIT_BYTES
        for file in snapshot.files:
            if file.content is None and file.size <= min(limits.FILE_BYTES, room):
                source = read if read and not self.has(file) else self.chunks
                file = replace(file, stored=b"".join(source(file)))
                room -= file.size
            files.append(file)
        return Snapshot(snapshot.root, tuple(files))

    def has(self, file: File) -> bool:
        return self._object(file.sha256).exists()

    def is_intact(self, file: File) -> bool:
        with suppress(OSError):
            return hashed(file.path, self._object(file.sha256), Mode.FILE).sha256 == file.sha256
        return False

    def chunks(self, file: File) -> Iterator[bytes]:
        """Give a file's content. Read it to the end: only then is it known to match its hash."""
        if file.content is not None:
            yield file.content
            return
        path = self._object(file.sha256)
        yield from checked(path, Mode.FILE, file.sha256, _damaged(path))

    def forget(self, file: File) -> None:
        self._object(file.sha256).unlink(missing_ok=True)

    def add_envelope(self, envelope: Envelope) -> None:
        statement = self._folder / "approvals" / f"{name_of(envelope)}.json"
        atomic.write_file(statement.with_suffix(".json.sig"), envelope.signature, PRIVATE)
        atomic.write_file(statement, envelope.statement, PRIVATE)

    def envelope_names(self) -> list[str]:
        return sorted(path.stem for path in (self._folder / "approvals").glob("*.json"))

    def envelope(self, name: str) -> Envelope:
        """Read a statement and its signature. A missing one is empty, and so fails its check."""
        statement = self._folder / "approvals" / f"{name}.json"
        try:
            signature = statement.with_suffix(".json.sig").read_bytes()
            return Envelope(statement.read_bytes(), signature, str(statement))
        except OSError:
            return Envelope(b"", b"", str(statement))

    def keep(self, file: File, read: Reader) -> None:
        atomic.write_file(self._object(file.sha256), read(file), PRIVATE)

    def _object(self, sha256: str) -> Path:
        return self._folder / "objects" / sha256

    def _listing(self, digest: str) -> Path:
        return self._folder / "states" / f"{digest.removeprefix('sha256:')}.json"


def name_of(envelope: Envelope) -> str:
    return envelope.hash[:16]


def _damaged(path: Path) -> SourceError:
    return SourceError(
        f"{path} is missing or is not what the ledger recorded.",
        "Put it back from a backup, or move the ledger's folder away and install again.",
    )
