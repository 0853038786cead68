"""How each signed unit came to be as it is, and the inventory that follows from that."""

from collections.abc import Iterator

from skillgate.agents.disk.survey import root_of
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.ledger.evidence import Audit
from skillgate.agents.ledger.records import Held
from skillgate.core.approval.verdict import is_exempt
from skillgate.core.model import ABSENT, Change, Snapshot, Unit
from skillgate.core.model.history import Standing
from skillgate.repo.history.inventory import Entry, Past


def is_reviewed(gate: Gate, unit: Unit) -> bool:
    """Whether signed changes lead all the way from nothing to what it holds."""
    steps = list(_steps(gate, unit))
    return bool(steps) and steps[-1].before == ABSENT and all(map(_is_signed, steps))


def entries(gate: Gate) -> Iterator[Entry]:
    audit, on_disk = Audit(gate), {change.unit: change.after for change in gate.drift()}
    for unit, state in sorted((gate.signed_states | on_disk).items()):
        standing: Standing = "reviewed" if is_reviewed(gate, unit) else "adopted"
        if unit in on_disk or audit.fault(unit):
            standing = "unsigned"
        whole = gate.filled(Change(unit, Snapshot(root_of(unit)), state))
        exempt = is_exempt(Change(unit, state, state), gate.authority.policy)
        if state.files:
            yield Entry(whole, standing, _past(gate, audit, unit, state), exempt)


def _past(gate: Gate, audit: Audit, unit: Unit, state: Snapshot) -> Iterator[Past]:
    if state != gate.signed(unit):
        yield Past(gate.filled(Change(unit, gate.signed(unit), state)))
    for held in _steps(gate, unit):
        change = gate.filled(gate.change(held))
        if held.receipt:
            yield Past(change, tuple(held.receipt.reviewers), held.receipt.time)
        else:
            valid = [a for name in held.approvals if (a := audit.checked(name, unit)).valid]
            names = tuple(sorted({approval.reviewer for approval in valid}))
            yield Past(change, names, max((approval.time for approval in valid), default=""))


def _steps(gate: Gate, unit: Unit) -> Iterator[Held]:
    """Newest first, as far back as they join."""
    book, digest = gate.ledger, gate.ledger.digest(unit)
    for event in reversed(book.events):
        held = book.held.get(event.change) if event.event in ("applied", "accepted") else None
        if held and (held.unit, held.after) == (unit, digest) and digest != ABSENT:
            yield held
            digest = held.before


def _is_signed(held: Held) -> bool:
    return bool(held.receipt.reviewers if held.receipt else held.approvals)
