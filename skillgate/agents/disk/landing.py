"""Replacing a unit's files in one step, so that a crash leaves the old skill or the new one."""

import ctypes
import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from skillgate.agents.disk.survey import BYTECODE, hash_file
from skillgate.agents.ledger.store import Store
from skillgate.agents.runtimes.interface import Home
from skillgate.atomic import write_durably
from skillgate.errors import StorageError
from skillgate.model import File, Mode, Snapshot
from skillgate.text import encode_name

_AT_FDCWD = -100
_SWAP = 2  # RENAME_EXCHANGE on Linux, RENAME_SWAP on macOS


def land(home: Home, store: Store, found: Snapshot, wanted: Snapshot) -> None:
    """Turn the files that were `found` into those `wanted`. Anything else, such as state, stays.

    The caller has saved what was found.
    """
    folder = home.place(wanted.root)
    if Path(os.path.realpath(folder)) != folder:
        raise _through_link(folder)
    if not (differing := {file.path for file in {*found.files} ^ {*wanted.files}}):
        return
    try:
        with _scratch(home, folder) as scratch:
            copy = scratch / "copy"
            if (len(differing) > 1 or not folder.exists()) and not scratch.is_relative_to(folder):
                _clone(folder, copy)
                _rewrite(copy, found, wanted, store, scratch)
                if _swap(copy, folder):
                    differing.clear()
            # One file is replaced in one step where it stands. So is each of several, on a file
            # system that cannot swap folders; an interruption there shows as drift.
            if differing:
                _rewrite(folder, found, wanted, store, scratch)
        if not wanted.files and folder not in home.folders:
            with suppress(OSError):
                folder.rmdir()
    except OSError as error:
        raise StorageError(
            f"Could not write {folder}: {error.strerror or error}.",
            "Nothing is lost. Check the folder's permissions and free space, and run this again.",
        ) from error


def export(store: Store, snapshot: Snapshot, folder: Path) -> None:
    """Write a snapshot's files into an empty folder."""
    for name, file in snapshot.by_name.items():
        place = _below(folder, name)
        place.parent.mkdir(parents=True, exist_ok=True)
        _create(place, file, store)


def _rewrite(folder: Path, found: Snapshot, wanted: Snapshot, store: Store, scratch: Path) -> None:
    for name in found.by_name.keys() - wanted.by_name.keys():
        place = _below(folder, name)
        _require_unchanged(place, found.by_name[name])
        place.unlink(missing_ok=True)
        with suppress(OSError):
            while (place := place.parent) != folder:
                place.rmdir()
    for name, file in wanted.by_name.items():
        old = found.by_name.get(name)
        if old == file:
            continue
        place, fresh = _below(folder, name), scratch / "file"
        if place.is_dir() and not place.is_symlink():
            for empty, _, _ in os.walk(place, topdown=False):
                Path(empty).rmdir()
        elif old is None and os.path.lexists(place):
            raise OSError(errno.EEXIST, f"{name} is in the way, and there is no copy of it")
        _create(fresh, file, store)
        if old:
            _require_unchanged(place, old)
        if old and old.mode is file.mode is not Mode.LINK:
            # A file that its owner had kept private stays private.
            fresh.chmod(stat.S_IMODE(fresh.stat().st_mode) & (place.stat().st_mode | 0o700))
        place.parent.mkdir(parents=True, exist_ok=True)
        fresh.replace(place)


def _require_unchanged(place: Path, saved: File) -> None:
    """An editor takes no lock, and what it has written since the survey is in no copy."""
    with suppress(FileNotFoundError):
        if not place.is_symlink() and hash_file(place, Mode.FILE)[0] != saved.sha256:
            raise StorageError(
                f"{saved.path} was edited as skillgate was about to replace it.",
                "Nothing is lost. Run this again.",
            )


def _create(place: Path, file: File, store: Store) -> None:
    if file.mode is Mode.LINK:
        place.symlink_to(os.fsdecode(b"".join(store.chunks(file))))
    else:
        write_durably(place, store.chunks(file), 0o777 if file.mode is Mode.EXECUTABLE else 0o666)


def _below(folder: Path, name: str) -> Path:
    place = folder / os.fsdecode(encode_name(name))
    inside = Path(os.path.realpath(folder), *place.parent.relative_to(folder).parts)
    if Path(os.path.realpath(place.parent)) != inside:
        raise _through_link(place)
    return place


def _clone(folder: Path, copy: Path) -> None:
    """Hard links are quick, and a log that is open goes on being the same file."""

    def link(source: str, target: str) -> None:
        try:
            os.link(source, target)
        except OSError:
            shutil.copy2(source, target)

    if folder.exists():
        shutil.copytree(folder, copy, symlinks=True, copy_function=link)
    else:
        copy.mkdir()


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
    """An empty folder from which a rename reaches `folder`, and in which no runtime looks."""
    near = next(place for place in (folder, *folder.parents) if place.exists())
    scratch = home.state / "staging"
    if not _same_mount(home.state, near):
        beside = near.parent if near == folder and _same_mount(near.parent, near) else near
        scratch = (beside if os.access(beside, os.W_OK) else near) / BYTECODE / "skillgate"
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        if scratch.parent.name == BYTECODE:
            with suppress(OSError):
                scratch.parent.rmdir()


def _same_mount(one: Path, other: Path) -> bool:
    # Two bind mounts share a device number. Linux tells them apart before it looks for the file.
    absent = f".skillgate-{os.urandom(8).hex()}"
    try:
        (one / absent).rename(other / absent)
    except OSError as error:
        if error.errno == errno.EXDEV:
            return False
    return one.stat().st_dev == other.stat().st_dev


def _through_link(place: Path) -> StorageError:
    return StorageError(
        f"{place} lies behind a symbolic link, and skillgate does not write through one.",
        "Run `skillgate agent restore`, or remove the link.",
    )
