"""What becomes of drift, which depends on who made it.

The agent's work becomes a draft, and what stood before is put back. What Git brought stays on
disk. So does a person's edit, unless nobody attends the agent.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from skillgate.agents.disk.survey import Survey
from skillgate.agents.enforce import applying
from skillgate.agents.enforce.drafts.stacking import Stacks
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.enforce.state import release
from skillgate.agents.ledger.records import CheckedOut, Held, Records
from skillgate.agents.ledger.units import POLICY
from skillgate.core.analyser import Analyser
from skillgate.core.errors import SkillgateError
from skillgate.core.layout import is_under
from skillgate.core.model import Change, Snapshot, Unit

# Restoring a link, an import or a hook can uncover more drift behind it.
_PASSES = 6


@dataclass
class Sweep:
    restored: list[Held] = field(default_factory=list)
    left: list[Change] = field(default_factory=list)  # unsigned and still on disk
    entries: list[Held] = field(default_factory=list)  # taken out of the agent's memory
    failures: list[str] = field(default_factory=list)
    stacked: list[Held] = field(default_factory=list)  # the drafts that took in some of the above

    @property
    def held(self) -> list[Held]:
        """What now waits, or stands rejected, because of what was put back."""
        changes = {held.id: held for held in (*self.restored, *self.stacked)}
        return [held for held in changes.values() if held.status in ("pending", "rejected")]


class Call(NamedTuple):
    """A shell call that has just ended. What changed meanwhile is taken for the agent's work."""

    session: str
    appends: bool  # it has `>>`, so what it wrote adds to a draft of the same file


def sweep(gate: Gate, analyser: Analyser, origin: str, call: Call | None = None) -> Sweep:
    """Save all drift, put back what stood before wherever that is allowed, and stack the drafts."""
    session, appends = call or ("", False)
    release(gate)
    is_audited = True
    if gate.has_new_pull():
        from skillgate.agents.enforce.revoked_at_source import take_pulled

        is_audited = take_pulled(gate, analyser)
    expected = gate.ledger.expected_states()
    stacks = Stacks(gate, session)
    if is_audited and gate.ledger.authority.policy.trusted_by_agent and gate.drift():
        from skillgate.agents.enforce.accepting import accept_drift

        accept_drift(gate, analyser)

    def target(change: Change) -> Snapshot | None:
        if not _is_in_known_folder(gate.survey, gate.records, change):
            return None
        if gate.is_in_use(change):  # It may be back from a stash, or from another branch.
            return None
        stood = expected.get(change.unit, change.before)
        if call and change.after != stood:  # The agent's shell call made this change.
            return stood if gate.is_written_here(change, stood) else None
        if leaves_edits(gate) or gate.survey.is_hand_edited(change.unit.path):
            return None
        return _unless_gits(gate, change)

    result = _undo(gate, target, origin)
    _note_checked_out(gate)
    _record_in_place(gate, result.left, origin, expected, session)
    found = [gate.ledger.change(held) for held in result.restored if held.status == "pending"]
    result.stacked = stacks.add(found, origin, appends=appends)
    for held in result.restored:
        held.session = session or held.session
    for root in map(gate.home.name, gate.survey.roots):
        unsigned = (change.unit.path for change in result.left)
        clean = not any(is_under(path, root) for path in unsigned)
        if clean and root not in gate.records.roots:
            gate.records.roots.append(root)
    return result


def leaves_edits(gate: Gate) -> bool:
    """Whether a change that the agent did not make stays on disk, and is refused there."""
    chosen = gate.ledger.authority.policy.agent.on_drift
    return chosen == "refuse" if chosen else gate.home.is_attended


def is_own_edit(gate: Gate, change: Change) -> bool:
    """Whether drift is in use, or will be once the guard has seen it."""
    if (known := gate.records.held.get(change.id)) and known.in_place:
        return gate.is_in_use(change)
    return _is_by_hand(gate, change, gate.ledger.usable(change.unit))


def note_hand_edits(gate: Gate) -> None:
    """Record what a person has edited on disk, so that approving a draft cannot displace it."""
    stacks = Stacks(gate)
    known = {held.id for held in gate.records.held.values() if held.in_place}
    left = [
        change
        for change in gate.drift()
        if change.id in known
        or leaves_edits(gate)
        or gate.survey.is_hand_edited(change.unit.path)
        or gate.is_gits(change, change.before)
    ]
    _record_in_place(gate, left, "found on disk", gate.ledger.expected_states())
    stacks.add((), "found on disk")


def restore(gate: Gate, chosen: Callable[[str], bool] | None) -> Sweep:
    """Put back the signed files for their owner. Instructions and Git's go only if `chosen`."""

    def target(change: Change) -> Snapshot | None:
        path = change.unit.path
        if chosen:
            return gate.ledger.usable(change.unit) if chosen(path) else None
        is_known = _is_in_known_folder(gate.survey, gate.records, change)
        if not is_known or gate.survey.is_hand_edited(path):
            return None
        return _unless_gits(gate, change)

    result = _undo(gate, target, "on disk")
    if chosen is None:
        return result
    result.left = [change for change in result.left if chosen(change.unit.path)]
    policy = Change(POLICY, gate.ledger.signed(POLICY), gate.noted()[POLICY])
    if chosen(POLICY.path) and policy.before.digest != policy.after.digest:
        result.restored += applying.put_back(gate, [policy], "on disk")
    return result


def _undo(gate: Gate, target: Callable[[Change], Snapshot | None], origin: str) -> Sweep:
    result = Sweep()
    for _ in range(_PASSES):
        gate.disk.clear_litter(gate.survey)
        gate.disk.let_settle(gate.survey)
        # What cannot be read cannot be saved, so it is not overwritten either.
        readable = [change for change in gate.drift() if gate.survey.is_readable(change.unit)]
        to = {change.unit: state for change in readable if (state := target(change))}
        undo = [change for change in readable if change.unit in to]
        if not undo or result.failures:
            break
        try:
            result.restored += applying.put_back(gate, undo, origin, to)
        except SkillgateError:
            # One skill that cannot be written must not leave the others unsigned.
            _restore_each(gate, to, origin, result)
        if any(gate.survey.is_hand_edited(change.unit.path) for change in undo):
            gate.look_again()
    result.left = gate.drift()
    return result


def _unless_gits(gate: Gate, change: Change) -> Snapshot | None:
    """Return what to put in the place of a change, unless that would undo what Git checked out."""
    usable = gate.ledger.usable(change.unit)
    return None if gate.is_gits(change, usable) else usable


def _is_by_hand(gate: Gate, change: Change, stood: Snapshot) -> bool:
    """Whether drift that no call of the agent made is a person's edit to their instructions."""
    known = gate.records.held.get(change.id)
    if not gate.survey.is_hand_edited(change.unit.path) or (known and known.session):
        return False
    return gate.is_written_here(change, stood)


def _note_checked_out(gate: Gate) -> None:
    """Remember which other versions are on disk, so that an edit to one is undone to that one."""
    drifting = {change.unit for change in gate.drift()}
    noted = [each for each in gate.records.checked_out if each.unit in drifting]
    for change in filter(gate.is_other_version, gate.differences()):
        gate.ledger.store.save(change.after, gate.survey.read)
        noted.append(CheckedOut(change.unit, change.after.digest))
    gate.records.checked_out = noted


def _is_in_known_folder(survey: Survey, records: Records, change: Change) -> bool:
    """Whether a change may be undone where it lies.

    A folder that has just been added to the settings is not emptied.
    """
    root = survey.root(change.unit.path)
    return root is not None and (change.status != "added" or root in records.roots)


def _restore_each(gate: Gate, to: dict[Unit, Snapshot], origin: str, result: Sweep) -> None:
    for change in sorted(gate.drift(), key=lambda change: change.status != "added"):
        if change.unit not in to:
            continue
        try:
            result.restored += applying.put_back(gate, [change], origin, to)
        except SkillgateError as error:
            result.failures.append(str(error))


def _record_in_place(
    gate: Gate, left: list[Change], origin: str, expected: dict[Unit, Snapshot], session: str = ""
) -> None:
    """Hold the drift that stays on disk, and withdraw what its author has since taken back."""
    earlier = [held for held in gate.records.held.values() if held.in_place]
    for change in (change for change in left if gate.survey.is_readable(change.unit)):
        with suppress(SkillgateError):  # it is still on disk, so nothing is lost
            replaced = [held.id for held in earlier if held.unit == change.unit]
            by_hand = gate.is_in_use(change)
            if not (by_hand or session or change.id in replaced):
                # An edit on top of Git's unsigned text does not make that text the person's own.
                is_on_refused = any(not gate.records.held[id].by_hand for id in replaced)
                usable = gate.ledger.usable(change.unit)
                stood = usable if is_on_refused else expected.get(change.unit, usable)
                by_hand = any(_is_by_hand(gate, change, state) for state in (usable, stood))
            held = gate.hold(change, "drift", origin, replaced)
            held.in_place, held.by_hand = True, held.by_hand or by_hand
    ids = {change.id for change in left}
    for held in (held for held in earlier if held.id not in ids):
        held.in_place = False
        if held.status == "pending":
            gate.records.withdraw(held, note="it is no longer on disk")
