"""Giving a skill back the data that was held before the policy called it state."""

from skillgate.agents.enforce.gate import Gate
from skillgate.agents.ledger.records import Held
from skillgate.core.model import Change, File, Snapshot


def release(gate: Gate) -> list[str]:
    """Take the state out of each waiting draft, and list the files that are back on disk."""
    if not gate.ledger.authority.policy.agent.state_paths:
        return []
    newest_first = reversed(gate.records.open_drafts())
    return [path for held in newest_first for path in _release_from(gate, held)]


def _release_from(gate: Gate, held: Held) -> list[str]:
    change, survey = gate.ledger.change(held), gate.survey
    before = {file.path: file for file in change.before.files}
    state = [
        file
        for file in change.after.files
        if file != before.get(file.path) and file.mode.is_regular and survey.is_state(file.path)
    ]
    if not (state and survey.root(held.unit.path) and held.unit in survey.present):
        return []
    root, store = change.after.root, gate.ledger.store
    written = [
        file.path for file in state if gate.disk.give_back(store, root, before.get(file.path), file)
    ]
    rest: list[File] = [file for file in change.after.files if file not in state]
    rest += (before[file.path] for file in state if file.path in before)
    left = Change(held.unit, change.before, Snapshot.of(root, rest))
    if left.after == left.before:
        gate.records.withdraw(held, note="its files are state now")
    else:
        gate.hold(left, held.kind, held.origin, [held.id], held.session)
    return written
