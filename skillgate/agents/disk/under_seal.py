"""Writing a place that a sealed run holds, without letting go of it.

A seal is a mount on the place, and Linux drops that mount when the place is replaced from outside.
The run would put it back, but only a moment later. So a sealed file is written in place. One that
comes or goes changes places with a spare, which has had a mount of its own since the run began.
"""

import errno
import hashlib
import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from skillgate.agents.hook.watch import is_stand_in
from skillgate.core import scratch

VARIABLE = "SKILLGATE_UNDER_SEAL"  # set for the processes outside that serve a sealed run


def folder() -> Path:
    """Return where the sealed runs of this user keep their notes. No agent can see into it."""
    return scratch.unseen()


def spares(place: Path) -> Path:
    """Return the folder of a place's spares. It exists, if only empty, while a run holds it."""
    return folder() / "runs/spares" / hashlib.sha256(os.fsencode(place)).hexdigest()[:32]


def is_held(place: Path) -> bool:
    return spares(place).is_dir()


def is_running() -> bool:
    """Whether a sealed agent of this user may be at work."""
    return os.path.isdir(folder() / "runs")  # noqa: PTH112 - inside a seal, a Path would raise


def can_be_led_astray(place: Path) -> bool:
    """Whether a sealed agent could put a link in the way of a write to a place."""
    return is_running() and not any(map(is_held, place.parents))


@contextmanager
def anchored(place: Path) -> Iterator[Path]:
    """Give a name for a real path that holds even if a folder above it is turned into a link.

    Otherwise an agent could lead a write from a folder that it can change into a sealed one.
    """
    if sys.platform != "linux" or not Path("/proc/self/fd").is_dir():
        yield place
        return
    descriptor = os.open(place.parent, os.O_PATH)
    try:
        if (parent := Path(f"/proc/self/fd/{descriptor}")).readlink() != place.parent:
            raise OSError(errno.ELOOP, f"{place} lies behind a symbolic link")
        yield parent / place.name
    finally:
        os.close(descriptor)


def replace(place: Path, fresh: Path) -> None:
    """Give a place the content and the mode of a fresh file, which is then gone."""
    spare = spares(place) / "file"
    if is_held(place) and _is_plain(fresh):
        if _is_plain(place) and place.stat().st_nlink == 1:
            _overwrite(place, fresh)
            fresh.unlink()
            return
        if is_stand_in(str(place)) and _can_take_over(spare, place):
            _overwrite(spare, fresh)
            fresh.unlink()
            fresh = spare
    with anchored(place) as target:
        try:
            fresh.replace(target)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            _move_across_mounts(fresh, target)


def remove(place: Path) -> None:
    """Delete a file. If a run holds it, a stand-in keeps its name until that run ends."""
    if _can_take_over(spare := spares(place) / "stand-in", place):
        spare.replace(place)
        return
    with suppress(FileNotFoundError), anchored(place) as target:
        target.unlink()


def same_mount(one: Path, other: Path) -> bool:
    """Whether a rename can move a file from one folder to the other."""
    # Two bind mounts share a device number. Linux tells them apart before it looks for the file.
    absent = f".skillgate-{os.urandom(8).hex()}"
    try:
        (one / absent).rename(other / absent)
    except OSError as error:
        if error.errno == errno.EXDEV:
            return False
    return one.stat().st_dev == other.stat().st_dev


def _move_across_mounts(fresh: Path, target: Path) -> None:
    """Copy a file or a link to a new name beside the target, and rename it. No link is followed."""
    partial = target.with_name(f".{os.urandom(8).hex()}.skillgate-partial")
    try:
        if fresh.is_symlink():
            partial.symlink_to(fresh.readlink())
        else:
            with fresh.open("rb") as source, partial.open("xb") as copy:
                os.fchmod(copy.fileno(), stat.S_IMODE(fresh.stat().st_mode))
                shutil.copyfileobj(source, copy)
                copy.flush()
                os.fsync(copy.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
    fresh.unlink()


def _is_plain(place: Path) -> bool:
    return place.is_file() and not place.is_symlink()


def _can_take_over(spare: Path, place: Path) -> bool:
    return os.path.lexists(spare) and same_mount(spare.parent, place.parent)


def _overwrite(place: Path, fresh: Path) -> None:
    place.chmod(stat.S_IRUSR | stat.S_IWUSR)
    with place.open("r+b") as stream:
        stream.write(fresh.read_bytes())
        stream.truncate()
        os.fsync(stream.fileno())
    place.chmod(stat.S_IMODE(fresh.stat().st_mode))
