"""Setting drift aside."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from skillgate.agents.disk.survey import Survey
from skillgate.agents.enforce import applying
from skillgate.agents.enforce.drafts.workspace import Workspace
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.ledger.records import Held, Records
from skillgate.agents.ledger.units import CRON, POLICY, SOUL
from skillgate.core.analyser import Analyser
from skillgate.core.errors import SkillgateError
from skillgate.core.layout import is_under
from skillgate.core.model import Change, Snapshot, Unit

# Restoring a link can uncover more drift behind it.
_PASSES = 3


@dataclass
class Sweep:
    restored: list[Held] = field(default_factory=list)
    left: list[Change] = field(default_factory=list)  # unsigned and still on disk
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
    refusing = gate.ledger.authority.policy.agent.on_drift == "refuse"
    expected = gate.ledger.expected_states()
    workspace = Workspace(gate) if gate.records.drafts() else None
    if gate.ledger.authority.policy.trusted_by_agent and gate.drift():
        from skillgate.agents.enforce.accepting import accept_drift

        accept_drift(gate, analyser)

    def target(change: Change) -> Snapshot | None:
        stood = expected.get(change.unit, change.before)
        if call and change.after != stood:  # The agent's shell call made this change.
            return stood if _is_in_known_folder(gate.survey, gate.records, change) else None
        stays = refusing or gate.survey.is_hand_edited(change.unit.path)
        return (
            change.before
            if _is_in_known_folder(gate.survey, gate.records, change) and not stays
            else None
        )

    result = _undo(gate, target, origin)
    _record_in_place(gate, result.left, origin)
    if workspace:
        found = [gate.ledger.change(held) for held in result.restored if held.status == "pending"]
        result.stacked = workspace.stack(
            gate.ledger.expected_states(), found, origin, session, appends=appends
        )
    for held in result.restored:
        held.session = session or held.session
    for root in map(gate.home.name, gate.survey.roots):
        unsigned = (change.unit.path for change in result.left)
        clean = not any(is_under(path, root) for path in unsigned)
        if clean and root not in gate.records.roots:
            gate.records.roots.append(root)
    return result


def note_hand_edits(gate: Gate) -> None:
    """Record what a person has edited on disk, so that approving a draft cannot displace it."""
    workspace = Workspace(gate)
    known = {held.id for held in gate.records.held.values() if held.in_place}
    left = [
        change
        for change in gate.drift()
        if change.id in known
        or gate.survey.is_hand_edited(change.unit.path)
        or gate.is_gits(change, change.before)
    ]
    _record_in_place(gate, left, "found on disk")
    workspace.stack(gate.ledger.expected_states(), (), "found on disk")


def restore(gate: Gate, chosen: Callable[[str], bool] | None) -> Sweep:
    """Put back the signed files for their owner. A hand-edited file goes only if `chosen`."""

    def target(change: Change) -> Snapshot | None:
        path = change.unit.path
        unnamed = _is_in_known_folder(
            gate.survey, gate.records, change
        ) and not gate.survey.is_hand_edited(path)
        return change.before if (chosen(path) if chosen else unnamed) else None

    result = _undo(gate, target, "on disk")
    if chosen is None:
        return result
    result.left = [change for change in result.left if chosen(change.unit.path)]
    for unit, state in gate.noted().items():
        if unit != CRON and chosen(unit.path) and state.digest != gate.records.digest(unit):
            if not state.files and unit != POLICY:
                # A runtime's default stands in for a deleted one, and counts as no file.
                gate.home.place(SOUL.path).unlink(missing_ok=True)
            result.restored += applying.put_back(
                gate, [Change(unit, gate.ledger.signed(unit), state)], "on disk"
            )
    return result


def _undo(gate: Gate, target: Callable[[Change], Snapshot | None], origin: str) -> Sweep:
    result = Sweep()
    for _ in range(_PASSES):
        gate.disk.clear_litter(gate.survey)
        gate.disk.let_settle(gate.survey)
        # What cannot be read cannot be saved, so it is not overwritten either.
        readable = [change for change in gate.drift() if gate.survey.is_readable(change.unit)]
        to = {
            change.unit: state
            for change in readable
            if (state := target(change)) and not gate.is_gits(change, state)
        }
        undo = [change for change in readable if change.unit in to]
        if not undo or result.failures:
            break
        try:
            result.restored += applying.put_back(gate, undo, origin, to)
        except SkillgateError:
            # One skill that cannot be written must not leave the others unsigned.
            _restore_each(gate, to, origin, result)
    result.left = gate.drift()
    return result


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


def _record_in_place(gate: Gate, left: list[Change], origin: str) -> None:
    """Hold the drift that stays on disk, and withdraw what its author has since taken back."""
    earlier = [held for held in gate.records.held.values() if held.in_place]
    for change in (change for change in left if gate.survey.is_readable(change.unit)):
        with suppress(SkillgateError):  # it is still on disk, so nothing is lost
            replaced = [held.id for held in earlier if held.unit == change.unit]
            gate.hold(change, "drift", origin, replaced).in_place = True
    ids = {change.id for change in left}
    for held in (held for held in earlier if held.id not in ids):
        held.in_place = False
        if held.status == "pending":
            gate.records.withdraw(held, note="it is no longer on disk")
