"""Everything that waits for a reviewer, from whichever route it came. Nothing here writes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from skillgate.agents.disk.survey import Survey
from skillgate.agents.enforce.drafts.workspace import Workspace
from skillgate.agents.enforce.drift import is_own_edit
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.ledger.evidence import Verifier
from skillgate.agents.ledger.ledger import Ledger
from skillgate.agents.ledger.records import Held, Records, timestamp
from skillgate.agents.ledger.storage import is_installed
from skillgate.agents.ledger.units import NOTED, POLICY, root_of
from skillgate.agents.runtimes import edits
from skillgate.agents.runtimes.edits import EditError, Replace
from skillgate.agents.runtimes.interface import StagedCall
from skillgate.analysis.analyser import ANALYSER
from skillgate.core.layout import is_under
from skillgate.core.model import ABSENT, Change, File, Snapshot, Standing, State, Unit, UnitType

ADOPTED = "adoption"
_IN_USE = "It is in use, though not approved."
_ONLY_IN_PLACE = ("noted", "unverified")


@dataclass(frozen=True)
class Item:
    """One change in the queue. `held` is in the ledger, unless it has only now been found."""

    held: Held
    change: Change
    obstacles: tuple[str, ...] = ()  # why no signature can pass it
    remark: str = ""
    on_disk: bool = False
    record: StagedCall | None = None
    stale: bool = False
    in_use: bool = False  # it is only reported


def waiting(gate: Gate) -> list[Item]:
    """List every change that waits for a reviewer, oldest first."""
    found = {item.held.id: item for item in staged(gate)}
    if is_installed(gate.home.path):
        found |= {item.held.id: item for item in in_place(gate)}
    for held in gate.records.pending():
        if held.id not in found and held.kind not in _ONLY_IN_PLACE:
            found[held.id] = recorded(gate.ledger, held)
    items = (item for item in found.values() if item.held.status == "pending" or item.record)
    return sorted(items, key=lambda item: item.held.time)


def recorded(ledger: Ledger, held: Held) -> Item:
    item = Item(held, ledger.change(held))
    if held.status == "approved":
        return item
    if held.status not in ("pending", "rejected"):
        return replace(item, obstacles=(f"It was {held.status}, and can no longer be approved.",))
    if revoked := _revoked(ledger, item.change):
        return replace(item, obstacles=revoked)
    if held.status == "pending" and (base := ledger.revoked(held.unit, item.change.before)):
        why = f"It was made on top of a revoked version: {base.reason}."
        return replace(item, obstacles=(f"{why} Carry it forward, or reject it.",), stale=True)
    if held.kind != "unverified" and held.before != ledger.records.digest(held.unit):
        if held.status == "rejected":
            why = "It was rejected, and the signed skill has changed since."
            return replace(item, obstacles=(why,))
        why = "It is stale: the signed skill has changed since. Carry it forward, or reject it."
        return replace(item, obstacles=(why,), stale=True)
    if held.after != ABSENT and (other := ledger.conflict(held.unit)):
        why = f"It would stand where the signed {other.path} is. Approve the removal of that first."
        return replace(item, obstacles=(why,))
    return item


def in_place(gate: Gate) -> Iterator[Item]:
    """Give what is on disk now, and has no signature that counts."""
    return chain(_drifted(gate, gate.drift()), _noted(gate), _unverified(gate))


def again(gate: Gate, item: Item) -> Item | None:
    """Return the same change as it stands now, or None if its content is no longer to be had."""
    id = item.held.id
    found = staged(gate, like=item.record) if item.record else _on_disk(gate, item)
    for current in (
        chain(_unverified(gate), adopted(gate.ledger)) if item.held.kind == "unverified" else found
    ):
        if current.held.id == id:
            return current
    held = gate.records.held.get(id)
    return recorded(gate.ledger, held) if held and held.kind not in _ONLY_IN_PLACE else None


def _on_disk(gate: Gate, item: Item) -> Iterator[Item]:
    """Give what is on disk in the place of one change."""
    if item.held.unit in NOTED:
        return _noted(gate)
    return _drifted(gate, [change for change in gate.drift() if change.id == item.held.id])


def _drifted(gate: Gate, drift: Sequence[Change]) -> Iterator[Item]:
    for change in drift:
        modified = gate.survey.modified(change.after)
        found = Held.of(change, "drift", "on disk", timestamp(modified) if modified else None)
        other = gate.ledger.conflict(change.unit) if change.after.files else None
        obstacles = [f"It stands where the signed {other.path} belongs."] if other else []
        if not gate.survey.is_readable(change.unit):
            obstacles.append("Part of it cannot be read, so this is not its whole diff.")
        in_use = is_own_edit(gate, change)
        remark = _IN_USE if in_use else ""
        yield replace(
            _item(gate.ledger, found, change, obstacles), remark=remark, on_disk=True, in_use=in_use
        )


def _noted(gate: Gate) -> Iterator[Item]:
    for unit, state in gate.noted().items():
        if state.digest != gate.records.digest(unit):
            change = Change(unit, gate.ledger.signed(unit), state)
            item = _item(gate.ledger, Held.of(change, "noted", "on disk"), change)
            in_use = unit.path in gate.records.unadopted
            remark = _IN_USE if in_use else "It has no force until it is approved."
            yield replace(item, remark=remark, on_disk=True, in_use=in_use)


def faults(survey: Survey, records: Records, verifier: Verifier) -> Iterator[tuple[Unit, Standing]]:
    """Give each unit that is in use and lacks signatures that count today."""
    for unit in records.signed:
        is_in_use = unit in NOTED or survey.root(unit.path)
        if is_in_use and (fault := verifier.fault(unit)):
            yield unit, fault


def _unverified(gate: Gate) -> Iterator[Item]:
    for unit, fault in faults(gate.survey, gate.records, Verifier(gate.ledger, ANALYSER)):
        last = gate.ledger.state(unit, gate.records.last_content(unit))
        if gate.records.digest(unit) == ABSENT:
            change, claim = Change(unit, last, Snapshot(root_of(unit))), "removed"
            cure = "Approve it again."
        else:
            change, claim = Change(unit, Snapshot(root_of(unit)), last), "signed"
            effect = "It is still in force" if unit == POLICY else "It does not load"
            cure = f"{effect}. Approve it again."
        item = _item(gate.ledger, Held.of(change, "unverified", "the ledger"), change)
        yield replace(
            item,
            remark=f"The ledger lists this as {claim}, but {fault.reason}. {cure}",
            on_disk=True,
        )


def adopted(ledger: Ledger) -> Iterator[Item]:
    """Give each unit that nobody has read whole, as if it were new."""
    verifier = Verifier(ledger, ANALYSER)
    for unit, state in ledger.signed_states.items():
        if verifier.standing(unit).state is not State.REVIEWED:
            change = Change(unit, Snapshot(root_of(unit)), state)
            item = _item(ledger, Held.of(change, "unverified", ADOPTED), change)
            yield replace(item, remark="It is in use, and nobody has reviewed all of it.")


def staged(gate: Gate, like: StagedCall | None = None) -> Iterator[Item]:
    """Give the runtime's own queue, each record as the change that it would really make."""
    for record in gate.home.staged():
        if like and not _repeats(record, like):
            continue
        origin = f"{gate.home.title}'s queue, record {record.id}"
        obstacles = []
        try:
            changes = _replay(gate, record)
        except EditError as error:
            obstacles = [f"This record can only be rejected. {error}"]
            file = File.of(gate.home.name(record.path), record.content)
            unit = Unit(UnitType.SUPPORT, file.path)
            changes = [Change(unit, Snapshot(root_of(unit)), Snapshot.of(root_of(unit), [file]))]
        for change in changes:
            held = Held.of(change, "staged", origin, timestamp(record.created))
            yield replace(_item(gate.ledger, held, change, obstacles), record=record)


def _repeats(one: StagedCall, other: StagedCall) -> bool:
    """Whether two records are the same one, or ask for the same write."""
    return one.path == other.path or (bool(one.payload) and one.payload == other.payload)


def _revoked(ledger: Ledger, change: Change) -> tuple[str, ...]:
    revoked = ledger.revoked(change.unit, change.after)
    return (f"It cannot be approved, because {revoked.reason}.",) if revoked else ()


def _item(ledger: Ledger, found: Held, change: Change, obstacles: Sequence[str] = ()) -> Item:
    known = ledger.records.held.get(found.id)
    obstacles = (*_revoked(ledger, change), *obstacles)
    if known and known.status in ("pending", "rejected"):
        return Item(known, change, tuple(obstacles))
    return Item(found, change, tuple(obstacles))


def _replay(gate: Gate, record: StagedCall) -> list[Change]:
    if record.fault:
        raise EditError(record.fault)
    workspace = Workspace(gate, with_drafts=False)
    steps = list(gate.home.edits(record.tool, record.payload, "", workspace))
    # A record names no base. A patch shows its own in the text it replaces; a rewrite does not.
    overwritten = [s.path for s in steps if not isinstance(s, Replace) and workspace.exists(s.path)]
    for unit, signed in gate.records.signed.items():
        newer = not signed.adopted and signed.event.time > timestamp(record.created)
        if newer and any(is_under(path, unit.path) for path in overwritten):
            raise EditError(f"It is stale: {unit.path} has changed since it was staged.")
    workspace.apply(steps)
    touched = [path for step in steps for path in edits.paths(step)]
    if not (changes := workspace.changes(touched)):
        raise EditError(f"It would change nothing in {touched[0]}.")
    return changes
