"""Carrying out a plan in the mount namespace that bubblewrap has made.

Bubblewrap's own mounts are not enough here. It cannot mount on a link, and it cannot mount again
once the program runs, which is needed when a place is replaced from outside.
"""

import ctypes
import errno
import fcntl
import os
import re
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from skillgate.agents.seal.plan import Plan

# These lie in the run's own /dev. Nobody may read the first two.
BLANK_FILE, BLANK_FOLDER, VIEW = (Path("/dev/.seal", name) for name in ("file", "folder", "view"))

_OPEN_TREE, _MOVE_MOUNT, _OPENAT2, _MOUNT_SETATTR = 428, 429, 437, 442  # on every architecture
_AT_FDCWD, _AT_EMPTY_PATH, _AT_RECURSIVE = -100, 0x1000, 0x8000
_OPEN_TREE_CLONE, _BOTH_PATHS_EMPTY, _RESOLVE_NO_SYMLINKS = 1, 0x44, 4
_READ_ONLY, _UNBINDABLE, _NS_GET_USERNS = 1, 1 << 17, 0xB701
_libc = ctypes.CDLL(None, use_errno=True)


class Mount(NamedTuple):
    """One step of a plan. `kind` names the field of the plan that asks for it."""

    kind: str
    path: Path


class Namespace:
    """The mounts that a process in the sandbox sees."""

    def __init__(self, pid: int) -> None:
        self._mounts = os.open(f"/proc/{pid}/ns/mnt", os.O_RDONLY)
        self._table = Path(f"/proc/{pid}/mountinfo").open("rb", buffering=0)  # noqa: SIM115
        device = Path(f"/proc/{pid}/root/dev").stat().st_dev
        self._blank_device = f"{os.major(device)}:{os.minor(device)}"
        self._seen: tuple[bytes, set[tuple[str, str]]] = b"", set()

    def missing(self, plan: Plan) -> list[Mount]:
        """List the mounts of a plan that are not in force, in the order in which to make them."""
        present = self._present()
        kinds = {"read_only": plan.read_only, "writable": plan.writable, "hidden": plan.hidden}
        # A pin covers what is below it, so the deepest comes first.
        pins = sorted(plan.pinned - plan.read_only.keys() - plan.hidden, reverse=True)
        wanted = [Mount("pinned", path) for path in pins]
        wanted += (Mount(kind, path) for kind, paths in kinds.items() for path in sorted(paths))
        return [mount for mount in wanted if (mount.kind, str(mount.path)) not in present]

    def make(self, mounts: Sequence[Mount]) -> None:
        """Make some mounts. One whose path has gone meanwhile is left out. Raises OSError."""
        reader, writer = os.pipe()
        if (child := os.fork()) == 0:  # A process cannot leave a namespace that it has entered.
            try:
                _checked(_libc.setns(fcntl.ioctl(self._mounts, _NS_GET_USERNS), 0))
                _checked(_libc.setns(self._mounts, 0))
                _make(mounts)
                os._exit(0)
            except OSError as error:
                os.write(writer, os.fsencode(str(error)))
            finally:
                os._exit(1)
        os.close(writer)
        with os.fdopen(reader, "rb") as stream:
            complaint = os.fsdecode(stream.read())
        if os.waitpid(child, 0)[1]:
            raise OSError(complaint or "the process that mounts was ended")

    def _present(self) -> set[tuple[str, str]]:
        self._table.seek(0)
        if (table := self._table.read()) != self._seen[0]:
            self._seen = table, set(map(self._described, os.fsdecode(table).split("\n")[:-1]))
        return self._seen[1]

    def _described(self, row: str) -> tuple[str, str]:
        _, _, device, _, escaped, options, *_ = row.split(" ")
        path = re.sub(r"\\([0-7]{3})", lambda found: chr(int(found[1], 8)), escaped)
        if device != self._blank_device:
            return "read_only" if options.startswith("ro") else "writable", path
        if path.startswith(f"{VIEW}/"):
            return "pinned", path.removeprefix(str(VIEW))
        return "hidden", path


def _make(mounts: Sequence[Mount]) -> None:
    if not os.path.lexists(BLANK_FILE):  # The first mounts come before the agent does.
        BLANK_FILE.touch(0)
        with _opened(BLANK_FILE.parent) as folder:
            _bind(folder, folder, add=_READ_ONLY)
    if pins := [path for kind, path in mounts if kind == "pinned"]:
        _pin(pins)
    actions: dict[str, Callable[[int], None]] = {
        "read_only": lambda place: _bind(place, place, add=_READ_ONLY),
        "writable": _make_writable,
        "hidden": _cover,
    }
    for kind, path in (mount for mount in mounts if mount.kind != "pinned"):
        with _if_still_there(path), _opened(path) as place:
            actions[kind](place)


def _pin(paths: Sequence[Path]) -> None:
    """Keep some folders and links from being renamed or removed.

    Linux refuses that for anything that has a mount on it anywhere in the namespace. So the mounts
    are made in a second view of the files, which is then covered. On the real path, each would be
    a border that no rename or hard link could cross.
    """
    with _opened(Path("/")) as root, _opened(VIEW) as view:
        _bind(root, view, propagation=_UNBINDABLE)  # Or each later view would copy this one.
    for path in (*paths, Path("/")):
        with _if_still_there(path), _opened(VIEW / path.relative_to("/")) as place:
            _cover(place)


def _make_writable(place: int) -> None:
    with suppress(PermissionError):  # It is read-only outside too.
        _bind(place, place, remove=_READ_ONLY)


def _cover(place: int) -> None:
    is_folder = os.path.isdir(place)  # noqa: PTH112 - it is a descriptor
    with _opened(BLANK_FOLDER if is_folder else BLANK_FILE) as blank:
        _bind(blank, place, add=_READ_ONLY)


def _bind(source: int, target: int, add: int = 0, remove: int = 0, propagation: int = 0) -> None:
    flags = _AT_EMPTY_PATH | _AT_RECURSIVE
    with ExitStack() as stack:
        copy = _call(_OPEN_TREE, source, b"", _OPEN_TREE_CLONE | flags)
        stack.callback(os.close, copy)
        attributes = struct.pack("4Q", add, remove, propagation, 0)
        _call(_MOUNT_SETATTR, copy, b"", flags, attributes, len(attributes))
        _call(_MOVE_MOUNT, copy, b"", target, b"", _BOTH_PATHS_EMPTY)


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    """Open a path through no link, since the agent may have put one in the way."""
    how = struct.pack("3Q", os.O_PATH | os.O_NOFOLLOW, 0, _RESOLVE_NO_SYMLINKS)
    descriptor = _call(_OPENAT2, _AT_FDCWD, os.fsencode(path), how, len(how))
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def _if_still_there(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
            raise OSError(f"{path}: {error.strerror}") from error


def _call(number: int, *arguments: int | bytes) -> int:
    words = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    return _checked(_libc.syscall(ctypes.c_long(number), *words))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
