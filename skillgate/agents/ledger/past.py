"""The part of a ledger that no longer bears on a load. It is filed in past/, out of the hook's way.

A change that is over goes on one of 256 shelves with its events, by the digest that it led to. So
when some content turns up again, one shelf has all that the ledger knows of it.

A shelf is a chain of files. Each is named by its hash and names the one before, and ledger.json
names the last. No file is ever rewritten, so ledger.json alone decides what the past is.
"""

import hashlib
import json
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from skillgate.agents.ledger.records import (
    AT_START,
    Event,
    Held,
    Records,
    Shelf,
    as_stored,
    shelf_of,
    timestamp,
)
from skillgate.agents.ledger.store import PRIVATE
from skillgate.agents.ledger.units import POLICY
from skillgate.core import atomic
from skillgate.core.errors import SourceError
from skillgate.core.policy import schema

FORMAT = 1
FOLDER = "past"

_LOG = "log"  # the shelf of events that concern no change and no version
_EVENTS_KEPT = 100
_STARTS_KEPT = 200
_SECONDS_KEPT = 60  # longer than a runtime caches text that was put back
# These bear on versions other than their own, so a ledger would read differently without them.
_NEVER_FILED = ("revoked", "lift signed", "lifted", "fell back", "shared")


def read_shelf(folder: Path, last: str) -> Shelf:
    """Read a shelf from its last file. Raises SourceError if any file is not as it was written."""
    shelf, name = Shelf(), last
    while name:
        path = folder / FOLDER / f"{name}.json"
        try:
            content = path.read_bytes()
            stored = json.loads(content)
            if hashlib.sha256(content).hexdigest() != name or stored["format"] != FORMAT:
                raise ValueError("it was edited")
            for held in schema.convert(list[Held], stored["held"]):
                shelf.held.setdefault(held.id, held)  # One that was filed again has moved on.
            for event in schema.convert(list[Event], stored["events"]):
                if event.event in _NEVER_FILED:
                    raise ValueError("it has an event that belongs in ledger.json")
                shelf.events[event.number] = event
            name = stored["earlier"]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise SourceError(
                f"{path} is missing or is not what the ledger recorded.",
                f"Put it back from a backup, or move {folder} away and install again.",
            ) from error
    return shelf


def file_away(folder: Path, records: Records) -> tuple[list[Held], list[Event]]:
    """Shelve what is over, and return the changes and events that ledger.json has to keep."""
    if len(records.events) <= _EVENTS_KEPT and not records.past:
        return list(records.held.values()), records.events
    records.number_events()
    versions = set(_needed_versions(records))
    recent = {event.number: event for event in _recent(records)}
    ids = {*_needed_changes(records), *(event.change for event in recent.values())}
    kept, shelves = Shelf(), defaultdict[str, Shelf](Shelf)

    for held in records.held.values():
        if held.id in ids or held.unit == POLICY or (held.unit.path, held.after) in versions:
            kept.held[held.id] = held
        elif records.filed.held.get(held.id) != held:
            shelves[shelf_of(held.after, held.id)].held[held.id] = held
    for event in records.events:
        is_needed = event.event in _NEVER_FILED or event.number in recent
        is_needed = is_needed or event.unit == POLICY.path or event.change in kept.held
        if is_needed or (event.unit, event.digest) in versions:
            kept.events[event.number] = event
        elif event.number not in records.filed.events:
            shelves[_shelf_for(records, event)].events[event.number] = event

    for name, shelf in shelves.items():
        _add_to(folder, records, name, shelf)
    return list(kept.held.values()), list(kept.events.values())


def _needed_versions(records: Records) -> Iterator[tuple[str, str]]:
    """Give the path and digest of each version without which another would be judged wrongly."""
    for unit, version in records.signed.items():
        yield unit.path, version.digest
    for unit, given in records.given.items():
        yield unit.path, given[0].digest  # Only a unit's first adoption needs no quorum.
    yield from ((e.unit, e.digest) for e in records.events if e.event == "fell back")


def _needed_changes(records: Records) -> Iterator[str]:
    """Give the id of each change that is open, or that the agent has yet to hear of."""
    for held in records.held.values():
        is_untold = held.status == "rejected" and not held.told and not held.purged
        if held.status == "pending" or held.in_place or is_untold:
            yield held.id
    yield from records.landing
    yield from (id for ids in records.cached.values() for id in ids)


def _recent(records: Records) -> Iterator[Event]:
    """Give the last events, and those that put back text which a runtime may still cache."""
    yield from records.events[-_EVENTS_KEPT:]
    restored = [event for event in records.events if event.event == "restored"]
    lately = timestamp(time.time() - _SECONDS_KEPT)
    yield from (event for event in restored if event.time > lately)
    yield from [event for event in restored if event.by.startswith(AT_START)][-_STARTS_KEPT:]


def _shelf_for(records: Records, event: Event) -> str:
    if held := records.held.get(event.change):
        return shelf_of(held.after, held.id)
    return shelf_of(event.digest) if event.event == "adopted" else _LOG


def _add_to(folder: Path, records: Records, name: str, shelf: Shelf) -> None:
    stored = {
        "format": FORMAT,
        "earlier": records.past.get(name, ""),
        "held": list(shelf.held.values()),
        "events": list(shelf.events.values()),
    }
    content = json.dumps(stored, default=as_stored).encode() + b"\n"
    last = hashlib.sha256(content).hexdigest()
    atomic.write_file(folder / FOLDER / f"{last}.json", content, PRIVATE)
    records.past = {**records.past, name: last}
    records.filed.held |= {id: replace(held) for id, held in shelf.held.items()}
    records.filed.events |= shelf.events
