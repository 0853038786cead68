"""ledger.json: one file, which is replaced whole, under one lock."""

import dataclasses
import fcntl
import hashlib
import json
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from skillgate.agents.hook import protocols
from skillgate.agents.hook.watch import STATE_FOLDER
from skillgate.agents.ledger import continuity, migration, past
from skillgate.agents.ledger.records import Event, Held, Records, as_stored
from skillgate.agents.ledger.store import PRIVATE, Store
from skillgate.agents.ledger.units import POLICY
from skillgate.core import atomic
from skillgate.core.errors import SourceError, StorageError
from skillgate.core.model import ABSENT
from skillgate.core.policy import schema
from skillgate.core.regex import regex

FORMAT = 2
FILE = "ledger.json"

_DIGEST = regex(r"sha256:[0-9a-f]{64}")
_LOCK_SECONDS = 60


def is_installed(home: Path) -> bool:
    return os.path.lexists(home / STATE_FOLDER / FILE)


def read(
    folder: Path, places: Sequence[str], new: Sequence[str] = (), *, with_past: bool = True
) -> Records:
    """Read a ledger of any format. An earlier one is migrated in memory, and not written.

    `places` names what the agent loads besides its skills, and `new` what no release with format 1
    guarded. The migration needs to know both. Unless it is read `with_past`, what was filed away
    stays there until it is recalled.
    """
    with _reading(folder) as stored:
        if is_migrated := stored.pop("format") == 1:
            stored = migration.from_format_1(stored, folder, places, new)
        held = {each.id: each for each in schema.convert(list[Held], stored.pop("held"))}
        events = schema.convert(list[Event], stored.pop("events"))
        rest = schema.convert(Records, {"roots": None, **stored})
        records = dataclasses.replace(rest, held=held, events=events)
        records.read_shelf = partial(past.read_shelf, folder)
        if with_past:
            records.recall_all()
        _require_whole(records, has_all_changes=with_past or not records.past)
        if is_migrated:  # Format 1 did not note an interruption.
            records.interrupted = list(continuity.unrecorded(Store(folder), records))
        return records


def runtime_of(folder: Path) -> str | None:
    """Name a ledger's runtime. None if it is missing or damaged, which opening it will report."""
    try:
        with _reading(folder) as stored:
            found = stored.get("runtime") or migration.runtime_of(folder)
    except SourceError:
        return None
    return found if found in protocols.NAMES else None


def shared_folders(folder: Path) -> Mapping[str, str]:
    """Return the folders that a ledger leaves to others, each with the home that keeps it."""
    with _reading(folder) as stored:
        return {str(shared): str(keeper) for shared, keeper in stored.get("shared", {}).items()}


def write(folder: Path, records: Records) -> None:
    """Replace the file in one step. One of an earlier format is first copied to backups/."""
    held, events = past.file_away(folder, records)
    stored = {"format": FORMAT, **as_stored(records), "held": held, "events": events}
    content = json.dumps(stored, default=as_stored, indent=1).encode() + b"\n"
    path = folder / FILE
    present = path.read_bytes() if path.exists() else None
    if present == content:
        return
    if present and (earlier := json.loads(present)["format"]) != FORMAT:
        name = f"ledger-format-{earlier}-{hashlib.sha256(present).hexdigest()[:8]}.json"
        atomic.write_file(folder / "backups" / name, present, PRIVATE)
    atomic.write_file(path, content, PRIVATE)


@contextmanager
def _reading(folder: Path) -> Iterator[dict[str, Any]]:
    """Parse the file. Whatever is then found wrong with it is reported as damage."""
    path = folder / FILE
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] not in (1, FORMAT):
            cause = f"{path} has format {stored['format']}."
            raise SourceError(cause, "Upgrade skillgate to read it.")
        yield stored
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise SourceError(
            f"{path} cannot be read: {getattr(error, 'strerror', f'it is damaged ({error})')}.",
            f"Put it back from a backup, or move {folder} away and install again.",
        ) from error


def _require_whole(records: Records, *, has_all_changes: bool) -> None:
    held = records.held.values()
    named = {*records.landing, *(id for each in held for id in each.replaces if has_all_changes)}
    named |= {event.change for event in records.events if event.event == "restored"}
    digests = {version.digest for given in records.given.values() for version in given}
    digests |= {digest for each in held for digest in (each.before, each.after)}
    paths = {*records.roots, *(u.path for u in records.versions), *(h.unit.path for h in held)}
    times = [*(each.time for each in held), *records.synced.values()]
    numbers = [event.number for event in records.events if event.number]
    wrong = {
        "an unknown change": named - records.held.keys(),
        "a malformed digest": [digest for digest in digests if not _DIGEST.fullmatch(digest)],
        "a malformed path": [path for path in paths if {"", ".."} & {*path.split("/")}],
        "a time with no zone": [time for time in times if not datetime.fromisoformat(time).tzinfo],
        "events out of order": numbers != sorted(set(numbers)),
        "an unknown runtime": records.runtime not in protocols.NAMES,
        "no policy": records.digest(POLICY) == ABSENT,
    }
    if what := next((what for what, found in wrong.items() if found), None):
        raise ValueError(f"it has {what}")


@contextmanager
def lock(folder: Path, *, shared: bool = False) -> Iterator[None]:
    """Lock a ledger.

    The folder itself is locked, so reading writes nothing and a killed holder leaves nothing.
    """
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        deadline = time.monotonic() + _LOCK_SECONDS
        while not _try_lock(descriptor, fcntl.LOCK_SH if shared else fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                raise StorageError(
                    f"Another skillgate has held {folder} for {_LOCK_SECONDS} seconds.",
                    "Let it finish or stop it, then run this again.",
                )
            time.sleep(0.01)
        yield
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
