"""Writing a unit's files, and leaving everything else in its folder as it is."""

import ctypes
import errno
import os
import shutil
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from skillgate.agents.disk import under_seal
from skillgate.agents.disk.survey import BYTECODE
from skillgate.agents.hook.watch import is_stand_in, walk
from skillgate.agents.ledger.content import hashed
from skillgate.agents.ledger.store import PRIVATE, Store
from skillgate.agents.runtimes.interface import Home, Part
from skillgate.core.atomic import write_durably, write_file
from skillgate.core.errors import StorageError
from skillgate.core.files import DISK
from skillgate.core.model import File, Mode, Snapshot
from skillgate.core.text import encode_name
from skillgate.core.tree import ancestors

Modes = Mapping[str, int]

_AT_FDCWD = -100
_SWAP = 2  # RENAME_EXCHANGE on Linux, RENAME_SWAP on macOS


def land(
    home: Home, store: Store, private: Modes, found: Snapshot, wanted: Snapshot, at_once: bool
) -> None:
    """Turn the files that were `found`, which the caller has saved, into those `wanted`.

    Each file is replaced in one step, and an interruption between two shows as drift. `at_once`
    swaps the whole folder where the file system can, so that it is the old skill or the new one.
    """
    folder = home.place(wanted.root)
    if Path(os.path.realpath(folder)) != folder:
        raise _through_link(folder)
    if not (differing := {file.path for file in {*found.files} ^ {*wanted.files}}):
        return
    try:
        with _scratch(home, folder) as scratch:
            copy = scratch.resolve() / "copy"
            if at_once and len(differing) > 1 and _can_swap(folder, scratch):
                cloned = _clone(folder, copy)
                _rewrite(store, private, copy, found, wanted, scratch)
                if _swap(copy, folder):
                    _carry_over(copy, folder, cloned, wanted)
                    differing.clear()
            if differing:
                _rewrite(store, private, folder, found, wanted, scratch)
        if not (wanted.files or folder in home.folders or under_seal.is_held(folder)):
            with suppress(OSError):
                folder.rmdir()
    except OSError as error:
        raise _not_written(folder, error) from error


def land_part(place: Path, part: Part, store: Store, found: Snapshot, wanted: Snapshot) -> None:
    """Do the same for a file that is guarded in part. The rest of the file stays as it is now."""
    saved, share = (b"".join(c for f in s.files for c in store.chunks(f)) for s in (found, wanted))
    content = DISK.read(place) or b""
    if part.of(content) != saved:
        raise StorageError(f"{place} changed while it was being replaced.", "Run this again.")
    if share != saved:
        mode = stat.S_IMODE(place.stat().st_mode) if place.exists() else PRIVATE
        try:
            place.parent.mkdir(parents=True, exist_ok=True)
            with under_seal.anchored(place) as target:
                write_file(target, part.put(share, content), mode)
        except OSError as error:
            raise _not_written(place, error) from error


def _not_written(place: Path, error: OSError) -> StorageError:
    return StorageError(
        f"Could not write {place}: {error.strerror or error}.",
        "Nothing is lost. Check the folder's permissions and free space, and run this again.",
    )


def export(store: Store, snapshot: Snapshot, folder: Path, private: Modes | None = None) -> None:
    """Write a snapshot's files into an empty folder."""
    for name, file in snapshot.by_name.items():
        place = _below(folder, name)
        _make_folders(place, file, private or {})
        _create(place, file, store, private or {})


def _rewrite(
    store: Store, private: Modes, folder: Path, found: Snapshot, wanted: Snapshot, scratch: Path
) -> None:
    for name in found.by_name.keys() - wanted.by_name.keys():
        place = _below(folder, name)
        _require_unchanged(place, found.by_name[name])
        with _unlocked(place):
            under_seal.remove(place)
        with suppress(OSError):
            while (place := place.parent) != folder and not under_seal.is_held(place):
                place.rmdir()
    for name, file in wanted.by_name.items():
        old = found.by_name.get(name)
        if old == file:
            continue
        place, fresh = _below(folder, name), scratch / "file"
        if place.is_dir() and not place.is_symlink():
            for empty, _, _ in os.walk(place, topdown=False):
                Path(empty).rmdir()
        elif old is None and os.path.lexists(place) and not is_stand_in(str(place)):
            raise OSError(errno.EEXIST, f"{name} is in the way, and there is no copy of it")
        _create(fresh, file, store, private)
        if old:
            _require_unchanged(place, old)
        if old and old.mode is file.mode is not Mode.LINK:
            fresh.chmod(stat.S_IMODE(fresh.stat().st_mode) & (place.stat().st_mode | 0o700))
        with _unlocked(place):
            _make_folders(place, file, private)
            under_seal.replace(place, fresh)


@contextmanager
def _unlocked(place: Path) -> Iterator[None]:
    """Make the folder of a file writable for a while.

    Its owner can write in a read-only folder by changing the mode, and so can an agent.
    """
    folder = next(folder for folder in place.parents if folder.exists())
    mode, locked = folder.stat().st_mode, not os.access(folder, os.W_OK)
    if locked:
        folder.chmod(mode | stat.S_IWUSR)
    try:
        yield
    finally:
        if locked:
            folder.chmod(mode)


def _require_unchanged(place: Path, saved: File) -> None:
    """Raise if a file differs from its saved copy.

    An editor takes no lock, and what it has written since the survey is in no copy.
    """
    with suppress(FileNotFoundError):
        if not place.is_symlink() and hashed(saved.path, place, Mode.FILE).sha256 != saved.sha256:
            raise StorageError(
                f"{saved.path} was edited as skillgate was about to replace it.",
                "Nothing is lost. Run this again.",
            )


def _create(place: Path, file: File, store: Store, private: Modes) -> None:
    if file.mode is Mode.LINK:
        place.symlink_to(os.fsdecode(b"".join(store.chunks(file))))
    else:
        mode = 0o777 if file.mode is Mode.EXECUTABLE else 0o666
        write_durably(place, store.chunks(file), mode & (private.get(file.path, mode) | 0o700))


def _make_folders(place: Path, file: File, private: Modes) -> None:
    for folder, path in reversed([*zip(place.parents, ancestors(file.path), strict=False)]):
        if not folder.exists():
            folder.mkdir(private.get(path, 0o777) | 0o700, parents=True)


def _below(folder: Path, name: str) -> Path:
    place = folder / os.fsdecode(encode_name(name))
    inside = Path(os.path.realpath(folder), *place.parent.relative_to(folder).parts)
    if Path(os.path.realpath(place.parent)) != inside:
        raise _through_link(place)
    return place


def _clone(folder: Path, copy: Path) -> set[tuple[int, int]]:
    """Copy a folder by hard links, so an open log stays the same file. Return what it held."""

    def link(source: str, target: str) -> None:
        try:
            os.link(source, target)
        except OSError:
            with suppress(FileNotFoundError):
                shutil.copy2(source, target)

    cloned = {(status.st_ino, status.st_mtime_ns) for _, status in walk(str(folder))}
    if folder.exists():
        shutil.copytree(folder, copy, symlinks=True, copy_function=link)
    return cloned


def _carry_over(old: Path, folder: Path, cloned: set[tuple[int, int]], wanted: Snapshot) -> None:
    """Keep what was written between the clone and the swap, unless it was written again since."""
    for path, status in walk(str(old)):
        if (status.st_ino, status.st_mtime_ns) not in cloned:
            name = os.path.relpath(path, old)
            place = _below(folder, name)
            newer = os.path.lexists(place) and place.lstat().st_mtime_ns > status.st_mtime_ns
            if name in wanted.by_name or not newer:
                place.parent.mkdir(parents=True, exist_ok=True)
                Path(path).replace(place)


def _can_swap(folder: Path, scratch: Path) -> bool:
    if under_seal.is_held(folder) or under_seal.can_be_led_astray(folder):
        return False
    return not scratch.is_relative_to(folder) and under_seal.same_mount(scratch, _nearest(folder))


def _nearest(folder: Path) -> Path:
    return next(place for place in (folder, *folder.parents) if place.exists())


def _swap(copy: Path, folder: Path) -> bool:
    """Put the copy in the folder's place in one system call, if the file system has one."""
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        copy.rename(folder)
        return True
    libc, one, other = ctypes.CDLL(None), os.fsencode(copy), os.fsencode(folder)
    if hasattr(libc, "renameat2"):
        return bool(libc.renameat2(_AT_FDCWD, one, _AT_FDCWD, other, _SWAP) == 0)
    return hasattr(libc, "renamex_np") and libc.renamex_np(one, other, _SWAP) == 0


@contextmanager
def _scratch(home: Home, folder: Path) -> Iterator[Path]:
    """Give an empty folder from which a rename reaches `folder`, and where no runtime looks.

    During a sealed run it lies in the ledger even if that is on another mount. Anywhere else, the
    agent could change a file on its way to a sealed place, or turn the folder into a link.
    """
    near, scratch = _nearest(folder), home.state / "staging"
    if not (under_seal.is_running() or under_seal.same_mount(home.state, near)):
        beside = (
            near.parent if near == folder and under_seal.same_mount(near.parent, near) else near
        )
        scratch = (beside if os.access(beside, os.W_OK) else near) / BYTECODE / "skillgate"
        if scratch.parent.is_symlink():
            raise _through_link(scratch)
    _remove(scratch)
    scratch.mkdir(parents=True)
    try:
        yield scratch
    finally:
        _remove(scratch)
        if scratch.parent.name == BYTECODE:
            with suppress(OSError):
                scratch.parent.rmdir()


def _remove(scratch: Path) -> None:
    """Read-only folders too. What is left even so must not stand in the way of the next write."""
    for folder, _, _ in os.walk(scratch):
        with suppress(OSError):
            Path(folder).chmod(stat.S_IRWXU)
    shutil.rmtree(scratch, ignore_errors=True)
    if scratch.exists():
        scratch.rename(f"{scratch}-{os.urandom(4).hex()}")


def _through_link(place: Path) -> StorageError:
    return StorageError(
        f"{place} lies behind a symbolic link, and skillgate does not write through one.",
        "Run `skillgate agent restore`, or remove the link.",
    )
