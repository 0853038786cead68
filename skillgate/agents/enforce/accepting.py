"""Accepting what a trusted repository has signed, with no second signature.

A state is accepted when all of this holds:

1. It equals, byte for byte and under the same name, a version that the branch vouches for.
2. That version is at the last accepted commit or after it, and the branch has not taken it back.
3. The agent's own policy denies nothing in it, and no reviewer of the agent has rejected it.
"""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from skillgate.agents.disk import checkouts
from skillgate.agents.disk.survey import PROMPT_FOLDERS, Survey
from skillgate.agents.enforce import applying
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.ledger.mirrors import mirrors
from skillgate.agents.ledger.records import Receipt
from skillgate.agents.ledger.units import POLICY
from skillgate.agents.runtimes.interface import Home
from skillgate.core.analyser import Analyser, reviewed
from skillgate.core.approval.verdict import denials
from skillgate.core.errors import SkillgateError
from skillgate.core.model import Change, Unit, UnitType
from skillgate.core.policy import Deny
from skillgate.repo.trust.mirror import Mirror
from skillgate.repo.trust.vouching import Vouched, Vouching


class Offer(NamedTuple):
    """A change to the agent's files, and the version in a trusted repository that it leads to."""

    change: Change
    found: Vouched


def accept_drift(gate: Gate, analyser: Analyser) -> None:
    """Make signed what arrived by a pull or a copy. A fault leaves it drift like any other."""
    drift = [change for change in gate.drift() if gate.survey.is_readable(change.unit)]
    tops = {top for c in drift if (top := checkouts.top_of(gate.home.place(c.unit.path)))}
    for mirror in mirrors(gate.ledger):
        for place, ref in mirror.nearby(tops):
            with suppress(SkillgateError):
                mirror.fetch(place, ref)
    tips = {mirror: tip for mirror in mirrors(gate.ledger) if (tip := mirror.tip)}
    question = (gate.records.digest(POLICY), *tips.values(), *(change.id for change in drift))
    if (examined := hashlib.sha256(ascii(question).encode()).hexdigest()) == gate.records.examined:
        return
    for mirror in tips:
        with suppress(SkillgateError), mirror.reading(analyser) as branch:
            # Removals go first: something new may stand where one of those units did.
            for is_removal in True, False:
                left = {change.id for change in gate.drift()}
                offers = [
                    Offer(change, found)
                    for change in drift
                    if change.id in left and is_removal == (not change.after.files)
                    if (found := _match(gate, mirror, branch, change))
                    if not objections(gate, analyser, change)
                ]
                accept(gate, mirror, branch, offers)
    gate.records.examined = examined if gate.drift() == drift else ""


def objections(gate: Gate, analyser: Analyser, change: Change) -> list[str]:  # 3
    known, policy = gate.records.held.get(change.id), gate.ledger.authority.policy
    if known and known.status == "rejected":
        return ["A reviewer of this agent has rejected it."]
    if change.after.files and (other := gate.ledger.conflict(change.unit)):
        return [f"It would stand where the signed {other.path} is."]
    if policy.deny == Deny():
        return []
    (review,) = reviewed(analyser, [gate.filled(change)], gate.ledger.authority.rules)
    return list(denials(review, policy))


def accept(gate: Gate, mirror: Mirror, branch: Vouching, offers: Sequence[Offer]) -> None:
    """Put versions that the branch vouches for in use."""
    records, pin = gate.records, mirror.trusted.commit
    on_disk = [held for held in records.pending() if held.in_place]
    accepted, replaced = [], []
    for change, found in offers:
        earlier = [held for held in on_disk if held.unit == change.unit]
        held = gate.hold(change, "drift", mirror.trusted.branch, [each.id for each in earlier])
        held.receipt = receipt_for(mirror, found)
        if branch.is_later(found.commit, records.accepted.get(pin, pin)):
            records.accepted = {**records.accepted, pin: found.commit}
        accepted.append(held)
        replaced += earlier
    applying.apply(gate, accepted)
    for held in replaced:
        held.in_place = False


def receipt_for(mirror: Mirror, found: Vouched) -> Receipt:
    return Receipt(mirror.trusted.gate, found.commit, found.path, found.ungated)


def not_taken_back(versions: Iterable[Vouched], in_use: str) -> list[Vouched]:
    """Leave out the versions that a later one undid, and those from before the digest in use.

    Both lists are oldest first. A version that the branch went back to counts from its return.
    """
    kept: list[Vouched] = []
    for version in versions:
        digests = [each.state.digest for each in kept]
        if digests[-1:] == [version.state.digest]:
            continue
        if version.state.digest == in_use:
            kept.clear()
        elif version.state.digest in digests:
            del kept[digests.index(version.state.digest) :]
        kept.append(version)
    return kept


def _match(gate: Gate, mirror: Mirror, branch: Vouching, change: Change) -> Vouched | None:
    is_file = change.unit.type is UnitType.SUPPORT
    for path in _namesakes(gate.home, mirror, branch, change.unit):
        had = branch.state(mirror.floor, path, is_file=is_file).digest == change.before.digest
        receipt = gate.records.receipt(change.unit)
        if not (change.after.files or had or (receipt and receipt.path == path)):
            continue  # That the repository lacks a skill is no reason to lose one's own.
        versions = branch.versions(path, mirror.floor, is_file=is_file)
        for found in not_taken_back(versions, change.before.digest):  # 2
            is_same = found.state.digest == change.after.digest  # 1
            if is_same and (not found.ungated or _is_inert(gate.home, gate.survey, change, path)):
                return found
    return None


def _namesakes(home: Home, mirror: Mirror, branch: Vouching, unit: Unit) -> list[str]:
    """List the paths in the repository that a unit may be a copy of."""
    place, commits = home.place(unit.path), (mirror.floor, branch.head)
    if unit.type is UnitType.SKILL:
        return sorted(
            f for f in branch.skills(*commits) if f.rpartition("/")[2] in ("", place.name)
        )
    tops = (top for top in place.parents if top != place.parent or (top / ".git").exists())
    ends = (place.relative_to(top) for top in tops)
    return [str(end) for end in ends if branch.has_file(str(end), *commits)]


def _is_inert(home: Home, survey: Survey, change: Change, path: str) -> bool:
    """Whether a file needs no signature because no agent loads it, like a checkout's README."""
    place, root = home.place(change.unit.path), survey.root(change.unit.path) or ""
    top = checkouts.top_of(place)
    is_plain = all(file.mode.is_regular for file in change.after.files)
    loads = survey.place(change.unit.path) or root.endswith(PROMPT_FOLDERS)
    return is_plain and not loads and top is not None and top / path == place
