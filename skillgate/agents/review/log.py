"""The ledger's events, with every claim of a signature checked before it is repeated."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from skillgate.agents.enforce.opening import opened
from skillgate.agents.ledger.adoption_list import ADOPTION
from skillgate.agents.ledger.evidence import Verifier
from skillgate.agents.ledger.ledger import Ledger
from skillgate.agents.ledger.mirrors import origin
from skillgate.agents.ledger.records import Event, Held, Version
from skillgate.agents.ledger.revocations import CheckedRegister
from skillgate.agents.review import naming
from skillgate.agents.runtimes.interface import Home
from skillgate.analysis.analyser import ANALYSER
from skillgate.core.model import ABSENT, Decision, State

# What an event is called when the signature that it rests on does not count today.
UNVERIFIED = "unverified"

_DECISIONS = {"approved": Decision.APPROVE, "rejected": Decision.REJECT}


@dataclass(frozen=True)
class Entry:
    time: str
    event: str
    unit: str
    change: str
    by: str
    note: str
    before: str | None
    after: str | None


def of_home(home: Home, name: str | None) -> list[Entry]:
    """List a home's events, or those about one unit or change."""

    def is_wanted(event: Event) -> bool:
        return not name or naming.is_path(name, event.unit) or event.change.startswith(name)

    with opened(home, read_only=True) as gate:
        return list(_entries(gate.ledger, is_wanted))


def _entries(ledger: Ledger, is_wanted: Callable[[Event], bool]) -> Iterator[Entry]:
    """Give the wanted events, oldest first."""
    verifier, records = Verifier(ledger, ANALYSER), ledger.records
    register = CheckedRegister(ledger)
    versions = {id(each.event): each for each in records.every_version()}
    for event in filter(is_wanted, records.events):
        held = records.held.get(event.change)
        digests = (held.before, held.after) if held else (None, None)
        entry = Entry(
            event.time, event.event, event.unit, event.change, event.by, event.note, *digests
        )
        if version := versions.get(id(event)):
            yield _of_version(entry, version, verifier)
        elif event.event in ("revoked", "lift signed", "lifted"):
            yield _of_revocation(entry, event, register)
        elif event.event == "fell back":
            note = "it is withdrawn" if event.digest == ABSENT else f"to {event.digest}"
            yield replace(entry, note=note, after=event.digest)
        elif event.event == "adopted":
            yield _unverified(entry, "its statement or signature is missing")
        elif event.event == "approved" or event.statement:
            yield _of_decision(entry, event, held, verifier)
        else:
            yield entry


def _of_version(entry: Entry, version: Version, verifier: Verifier) -> Entry:
    standing = verifier.standing_of(version)
    if standing.state is State.REVOKED:
        return replace(entry, note=f"no longer counts: {standing.reason}", after=version.digest)
    if not standing.is_good:
        return _unverified(entry, standing.reason)
    if version.receipt:
        reviewers = "" if version.receipt.ungated else ", ".join(standing.reviewers)
        return replace(entry, by=reviewers, note=origin(version.receipt, standing))
    if version.adopted:
        signer = verifier.checked(version.statements[0], ADOPTION).reviewer
        return replace(entry, by=signer, note="not reviewed", after=version.digest)
    return entry


def _of_revocation(entry: Entry, event: Event, register: CheckedRegister) -> Entry:
    entry = replace(entry, after=event.digest or None)
    if event.statement in register.problems:
        return _unverified(entry, register.problems[event.statement])
    if event.event == "lift signed" and (lift := register.statements.get(event.statement)):
        return replace(entry, by=lift.reviewer, note=f"for the revocation {lift.lifts}")
    if not (fall := event.fall) or not (event.receipt or fall.id in register.statements):
        return _unverified(entry, "its statement or signature is missing")
    if event.event == "lifted":
        if not (event.receipt or fall.id in register.lifted):
            return _unverified(entry, "too few reviewers have signed it")
        return replace(entry, note=f"the revocation {fall.id}")
    if event.receipt:
        return replace(entry, by=fall.by, note=f"in a trusted repository, {fall.reason}")
    said = register.statements[fall.id]
    fall = replace(fall, by=said.reviewer, note=said.note)
    return replace(entry, by=fall.by, note=fall.reason)


def _of_decision(entry: Entry, event: Event, held: Held | None, verifier: Verifier) -> Entry:
    if held is None:
        return _unverified(entry, "the change is unknown")
    said = verifier.checked(event.statement, held.unit)
    if not said.valid:
        return _unverified(entry, said.reason)
    if (said.before, said.after, said.decision) != (
        held.before,
        held.after,
        _DECISIONS.get(event.event),
    ):
        return _unverified(entry, "its statement says something else")
    return replace(entry, by=said.reviewer, note=said.note)


def _unverified(entry: Entry, reason: str) -> Entry:
    claims = {"approved": "an approval", "rejected": "a rejection", "adopted": "an adoption"}
    claims |= {"revoked": "a revocation", "lift signed": "a lift", "lifted": "a lift"}
    claim = claims.get(entry.event, "a signed version")
    return replace(entry, event=UNVERIFIED, note=f"the ledger lists {claim}, but {reason}")
