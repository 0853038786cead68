"""When a runtime may still cache a skill's text that has been taken off the disk.

The guard is told this in advance, so that any other load passes without the ledger being read.
"""

from datetime import datetime

from skillgate.agents.ledger.records import AT_START, Records

RELOAD_SECONDS = 10


def for_watch(records: Records) -> dict[str, object]:
    """Return until when, and in which conversations, the worker has to decide on each load."""
    replaced = [event for event in records.events if event.event in ("restored", "fell back")]
    last = max((datetime.fromisoformat(event.time).timestamp() for event in replaced), default=0)
    starts = {event.by for event in replaced if event.by.startswith(AT_START)}
    return {
        "reloads_until": last + RELOAD_SECONDS,
        "began_unsigned": sorted(start.removeprefix(AT_START) for start in starts),
    }
