"""Accepting what a trusted repository has signed, with no second signature.

A state is accepted when all of this holds:

1. It equals, byte for byte and under the same name, a version that the branch vouches for.
2. That version is at the last accepted commit or after it.
3. The agent's own policy denies nothing in it, and no reviewer of the agent has rejected it.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property

from skillgate.agents.disk import checkouts
from skillgate.agents.disk.survey import PROMPT_FOLDERS
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.ledger.records import POLICY, Receipt
from skillgate.core.approval.desk import reviewed
from skillgate.core.approval.verdict import denials
from skillgate.core.errors import SkillgateError
from skillgate.core.model import Change, Unit, UnitType
from skillgate.core.policy import Deny
from skillgate.repo.trust.mirror import Mirror
from skillgate.repo.trust.vouching import Vouched, Vouching


@contextmanager
def reading(mirror: Mirror, head: str) -> Iterator[Vouching]:
    with mirror.open() as repository:
        yield Vouching(repository, mirror.trusted.gate, mirror.trusted.commit, head)


def accept_drift(gate: Gate) -> None:
    """Make signed what arrived by a pull or a copy. A fault leaves it drift like any other."""
    drift = [change for change in gate.drift() if gate.survey.is_readable(change.unit)]
    tops = {top for c in drift if (top := checkouts.top_of(gate.home.place(c.unit.path)))}
    mirrors = [Mirror(gate, trusted) for trusted in gate.authority.policy.agent.trusted]
    for mirror in mirrors:
        for place, ref in mirror.nearby(tops):
            with suppress(SkillgateError):
                mirror.fetch(place, ref)
    tips = {mirror: tip for mirror in mirrors if (tip := mirror.tip)}
    question = (gate.ledger.digest(POLICY), *tips.values(), *(change.id for change in drift))
    if (examined := hashlib.sha256(ascii(question).encode()).hexdigest()) == gate.ledger.examined:
        return
    for mirror, tip in tips.items():
        with suppress(SkillgateError), reading(mirror, tip) as branch:
            for change in (change for change in drift if change in gate.drift()):
                if (found := _match(gate, mirror, branch, change)) and not objections(gate, change):
                    accept(gate, mirror, branch, change, found)
    gate.ledger.examined = examined * (gate.drift() == drift)


def objections(gate: Gate, change: Change) -> list[str]:  # 3
    known, policy = gate.ledger.held.get(change.id), gate.authority.policy
    if known and known.status == "rejected":
        return ["A reviewer of this agent has rejected it."]
    if change.after.files and (other := gate.conflict(change.unit)):
        return [f"It would stand where the signed {other.path} is."]
    if policy.deny == Deny():
        return []
    (review,) = reviewed([gate.filled(change)], gate.authority.rules, tuple)
    return list(denials(review, policy))


def accept(gate: Gate, mirror: Mirror, branch: Vouching, change: Change, found: Vouched) -> None:
    signing, book, pin = found.signing, gate.ledger, mirror.trusted.commit
    earlier = [held.id for held in book.pending() if held.in_place and held.unit == change.unit]
    held = gate.hold(change, "drift", mirror.trusted.branch, earlier)
    held.receipt = Receipt(mirror.trusted.gate, found.commit, found.path, [], ungated=found.ungated)
    if signing and not found.ungated:
        held.receipt.reviewers, held.receipt.time = list(signing.reviewers), signing.time
    if branch.is_later(found.commit, book.accepted.get(pin, pin)):
        book.accepted = {**book.accepted, pin: found.commit}
    gate.apply(held)
    for id in earlier:
        book.held[id].in_place = False


def _match(gate: Gate, mirror: Mirror, branch: Vouching, change: Change) -> Vouched | None:
    is_file = change.unit.type is UnitType.SUPPORT
    for path in _namesakes(gate, mirror, branch, change.unit):
        had = branch.state(mirror.floor, path, is_file=is_file).digest == change.before.digest
        receipt = getattr(gate.ledger.signed.get(change.unit), "receipt", None)
        if not (change.after.files or had or (receipt and receipt.path == path)):
            continue  # That the repository lacks a skill is no reason to lose one's own.
        for found in branch.versions(path, mirror.floor, is_file=is_file):  # 2
            is_same = found.state.digest == change.after.digest  # 1
            if is_same and (not found.ungated or _is_inert(gate, change, path)):
                return found
    return None


def _namesakes(gate: Gate, mirror: Mirror, branch: Vouching, unit: Unit) -> list[str]:
    """The paths in the repository that a unit may be a copy of."""
    place, commits = gate.home.place(unit.path), (mirror.floor, branch.head)
    if unit.type is UnitType.SKILL:
        return sorted(
            f for f in branch.skills(*commits) if f.rpartition("/")[2] in ("", place.name)
        )
    tops = (top for top in place.parents if top != place.parent or (top / ".git").exists())
    ends = (place.relative_to(top) for top in tops)
    return [str(end) for end in ends if branch.has_file(str(end), *commits)]


def _is_inert(gate: Gate, change: Change, path: str) -> bool:
    """A README in a checkout needs no signature. Anywhere that an agent would load it, it does."""
    place, root = gate.home.place(change.unit.path), gate.survey.root(change.unit.path) or ""
    top = checkouts.top_of(place)
    is_plain = all(file.mode.is_regular for file in change.after.files)
    loads = gate.survey.place(change.unit.path) or root.endswith(PROMPT_FOLDERS)
    return is_plain and not loads and top is not None and top / path == place


class Proof:
    """Checks receipts against the history again. The ledger's word for them proves nothing."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate

    def doubts(self, unit: Unit, receipt: Receipt) -> Iterator[str]:
        if (unit, receipt.commit) not in self._confirmed:
            yield f"no trusted repository vouches for it at {receipt.commit[:12]}"

    @cached_property
    def _confirmed(self) -> set[tuple[Unit, str]]:
        gate, confirmed = self._gate, set()
        for trusted in gate.authority.policy.agent.trusted:
            mirror = Mirror(gate, trusted)
            with suppress(SkillgateError), reading(mirror, mirror.tip or mirror.floor) as branch:
                for unit, signed in gate.ledger.signed.items():
                    if (receipt := signed.receipt) and receipt.gate == trusted.gate:
                        is_file = unit.type is UnitType.SUPPORT
                        # After a new `trust`, the trusted commit stands for all before it.
                        commit = max(trusted.commit, receipt.commit, key=branch.position)
                        found = branch.at(commit, receipt.path, is_file=is_file)
                        is_same = found and found.state.digest == signed.digest
                        if (
                            found
                            and is_same
                            and (commit == trusted.commit or receipt.ungated >= found.ungated)
                        ):
                            confirmed.add((unit, receipt.commit))
        return confirmed
