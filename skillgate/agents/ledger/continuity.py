"""Whether a ledger's events were cut out, repeated or put in another order.

Each version can have good signatures while the history as a whole is false, as when a skill is
rolled back. Whoever also deletes the later statements leaves nothing to find here.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from skillgate.agents.ledger import adoption_list
from skillgate.agents.ledger.records import Records, Version
from skillgate.agents.ledger.store import Store
from skillgate.agents.ledger.units import POLICY
from skillgate.core.errors import SourceError
from skillgate.core.model import ABSENT, Unit


def unrecorded(store: Store, records: Records) -> dict[str, list[str]]:
    """Return each stored statement that the events leave out, with the units that they omit."""
    recorded = {(event.statement, event.unit) for event in records.events}
    found = {}
    for name in store.envelope_names():
        omitted = [
            unit.path for unit in _units_in(store, name) if (name, unit.path) not in recorded
        ]
        if omitted and name not in records.interrupted:
            found[name] = omitted
    return found


def out_of_order(records: Records) -> Iterator[Unit]:
    """Give each unit whose versions cannot have followed one another as the events say."""
    for unit, versions in records.versions.items():
        statements = [name for version in versions for name in set(version.statements) if name]
        is_repeated = len(set(statements)) < len(statements)
        digests = {version.digest for version in versions}
        starts_midway = versions[0].before in digests - {ABSENT}
        if (
            is_repeated
            or starts_midway
            or not all(_follows(*pair, digests) for pair in pairwise(versions))
        ):
            yield unit


def _follows(earlier: Version, later: Version, digests: set[str]) -> bool:
    if later.unit == POLICY:
        # The policy changes only by a signed edit. Otherwise it is just signed again as it is.
        return earlier.digest == (later.digest if later.before == ABSENT else later.before)
    if earlier.digest == later.digest == ABSENT:
        return True  # The removal was signed again.
    # A base that the ledger does not know at all is one whose statement was lost before format 2.
    return later.before in (ABSENT, earlier.digest) or later.before not in digests


def _units_in(store: Store, name: str) -> Iterator[Unit]:
    said = store.envelope(name).said
    for subject in said.subjects if said else ():
        if subject.unit == adoption_list.ADOPTION:
            with suppress(SourceError):  # The standing of each adopted unit reports a lost list.
                yield from adoption_list.read(store, subject.after)
        else:
            yield subject.unit
