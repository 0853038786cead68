"""Holding the names of places that do not exist, since only what exists can carry a mount.

An empty folder stands in for a folder. For a file it is a link that leads nowhere, which every
program takes for no file at all. Each is noted before it is made, and the last run to end removes
them. If all runs were killed, the next one does.
"""

import fcntl
import json
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from skillgate.agents.disk import under_seal
from skillgate.agents.hook.watch import STAND_IN, is_stand_in
from skillgate.agents.runtimes.coding import checkout
from skillgate.core import atomic
from skillgate.core.files import DISK

_FORMAT = 1
_EXCLUDED = b"# A stand-in of skillgate's, until the sealed run ends:\n"


class StandIns:
    """One run's share in the stand-ins. None is removed until every run has called `release`."""

    def __init__(self) -> None:
        under_seal.folder().mkdir(0o700, parents=True, exist_ok=True)
        self._lock = os.open(under_seal.folder(), os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_SH)
        self.folder = under_seal.folder() / "runs"
        self.folder.mkdir(exist_ok=True)
        self._notes = self.folder / "made.jsonl"

    def make(self, place: Path, *, is_file: bool) -> None:
        """Make the stand-in for a place, with any folders above it that are missing."""
        for folder in reversed(place.parents if is_file else (place, *place.parents)):
            if not os.path.lexists(folder):
                self._note("folder", folder)
                folder.mkdir(exist_ok=True)
        if is_file:
            self._prepare_link(place)
            with suppress(FileExistsError):
                place.symlink_to(_nowhere(place))

    def spares(self, place: Path) -> list[Path]:
        """Mark a place as held, and return the spares that `under_seal` may put there."""
        (folder := under_seal.spares(place)).mkdir(parents=True, exist_ok=True)
        if place.is_dir():
            return []
        self._note("link", place)
        (folder / "file").touch()
        with suppress(FileExistsError):
            (folder / "stand-in").symlink_to(_nowhere(place))
        return [folder / "file", folder / "stand-in"]

    def release(self) -> None:
        """Remove every stand-in that is still one, unless another run needs them."""
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return
        lines = self._notes.read_bytes().splitlines() if self._notes.exists() else []
        for line in reversed(lines):
            with suppress(OSError, ValueError):  # It is gone, or has been put to use.
                note = json.loads(line)
                _undo(note["kind"], Path(note["path"]))
        shutil.rmtree(self.folder, ignore_errors=True)
        fcntl.flock(self._lock, fcntl.LOCK_UN)

    def _prepare_link(self, place: Path) -> None:
        """Note a link, and keep it out of a checkout's untracked files, on any branch."""
        self._note("link", place)
        if (top := checkout.top_of(place.parent)) is None:
            return
        exclude = top / ".git/info/exclude"
        if exclude.parent.is_dir() and exclude.resolve() == exclude:
            self._note("exclude", exclude)
            pattern = re.sub(r"([^\w/.-])", r"\\\1", f"/{place.relative_to(top)}")
            # A running agent can write that folder, and so put a link there.
            with (
                suppress(OSError),
                under_seal.anchored(exclude) as target,
                open(target, "ab", opener=_through_no_link) as stream,
            ):
                stream.write(b"\n" + _EXCLUDED + os.fsencode(pattern) + b"\n")

    def _note(self, kind: str, path: Path) -> None:
        with self._notes.open("a") as stream:
            print(json.dumps({"format": _FORMAT, "kind": kind, "path": str(path)}), file=stream)


def _through_no_link(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o666)


def _nowhere(place: Path) -> str:
    """Return a link's target that nobody can create, and that `realpath` takes for the place."""
    return f"{STAND_IN}{place}"


def _undo(kind: str, path: Path) -> None:
    if kind == "folder":
        path.rmdir()
    elif kind == "link" and is_stand_in(str(path)):
        path.unlink()
    elif kind == "exclude" and path.resolve() == path:
        lines = re.compile(b"\n" + re.escape(_EXCLUDED) + b".*\n")
        atomic.write_file(path, lines.sub(b"", DISK.read(path) or b""))
