"""Accepting what a trusted repository has signed, with no second signature.

A state is accepted when all of this holds:

1. It equals, byte for byte and under the same name, a version that the branch vouches for.
2. That version is at the last accepted commit or after it, and the branch has not taken it back.
3. The agent's own policy denies nothing in it, and no reviewer of the agent has rejected it.
4. It is not revoked, and is no step from a version that is.
"""

import hashlib
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from skillgate.agents.disk import checkouts
from skillgate.agents.disk.survey import PROMPT_FOLDERS, Survey
from skillgate.agents.enforce import applying
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.hook import background
from skillgate.agents.ledger.ledger import Ledger
from skillgate.agents.ledger.mirrors import mirrors, shape_of
from skillgate.agents.ledger.records import Receipt
from skillgate.agents.ledger.units import POLICY
from skillgate.agents.runtimes.interface import Home
from skillgate.core import limits
from skillgate.core.analyser import Analyser, reviewed
from skillgate.core.approval.verdict import denials
from skillgate.core.errors import SkillgateError
from skillgate.core.model import Change, Fall, Unit, UnitType
from skillgate.core.policy import Deny
from skillgate.repo.trust.catalogue import Catalogue, Shape, Version
from skillgate.repo.trust.mirror import Mirror

# An audit takes as long as the history is. The hook has to answer before its runtime gives up.
_AUDIT_WAIT_SECONDS = 12


class Offer(NamedTuple):
    """A change to the agent's files, and the version in a trusted repository that it leads to."""

    change: Change
    found: Version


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
    is_answered = True
    for mirror in tips:
        with suppress(SkillgateError):
            if not (likely := [c for c in drift if _may_come_from(mirror, gate, c)]):
                continue
            if branch := audited(gate.home, mirror):
                _accept_matches(gate, analyser, mirror, branch, likely)
            else:
                is_answered = False
    gate.records.examined = examined if is_answered and gate.drift() == drift else ""


def _may_come_from(mirror: Mirror, gate: Gate, change: Change) -> bool:
    """Rule out an ordinary edit by one of its files, before any history is read."""
    new = {*change.after.files} - {*change.before.files}
    file = min(new, key=lambda file: file.size, default=None)
    if file is None or file.size > limits.FILE_BYTES:
        return True
    return mirror.has_content(b"".join(gate.survey.read(file)))


def audited(home: Home, mirror: Mirror) -> Catalogue | None:
    """Return what a branch vouches for, or None while a long audit goes on in the background."""
    if stored := mirror.stored_catalogue():
        return stored
    background.start(sys.executable, "audit", home.runtime, str(home.path), _AUDIT_WAIT_SECONDS)
    return mirror.stored_catalogue()


def _accept_matches(
    gate: Gate, analyser: Analyser, mirror: Mirror, branch: Catalogue, drift: Sequence[Change]
) -> None:
    removals = [change for change in drift if not change.after.files]
    others = [change for change in drift if change.after.files]
    for changes in removals, others:  # Something new may stand where a removed unit did.
        left = {change.id for change in gate.drift()}
        offers = []
        for change in (change for change in changes if change.id in left):
            found = _match(gate, mirror, branch, change)
            if found and not objections(gate, analyser, change):
                offers.append(Offer(change, found))
        accept(gate, mirror, branch, offers)


def objections(gate: Gate, analyser: Analyser, change: Change) -> list[str]:  # 3
    known, policy = gate.records.held.get(change.id), gate.ledger.authority.policy
    if revoked := gate.ledger.revoked(change.unit, change.after):
        return [f"It is refused, because {revoked.reason}."]
    if known and known.status == "rejected":
        return ["A reviewer of this agent has rejected it."]
    if change.after.files and (other := gate.ledger.conflict(change.unit)):
        return [f"It would stand where the signed {other.path} is."]
    if policy.deny == Deny():
        return []
    (review,) = reviewed(analyser, [gate.filled(change)], gate.ledger.authority.rules)
    return list(denials(review, policy))


def accept(gate: Gate, mirror: Mirror, branch: Catalogue, offers: Sequence[Offer]) -> None:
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


def receipt_for(mirror: Mirror, found: Version) -> Receipt:
    return Receipt(mirror.trusted.gate, found.commit, found.path, found.ungated)


def acceptable(
    ledger: Ledger, branch: Catalogue, history: Sequence[Version], in_use: str
) -> list[Version]:
    """Return the good versions in a path's history, from the digest in use on, oldest first."""
    kept: list[Version] = []
    for version in history:
        if not version.standing.is_good or fall_of(ledger, branch, version, in_use):  # 4
            continue
        if version.digest == in_use:  # 2
            kept.clear()
        if not (branch.is_taken_back(version) or version.digest in branch.summary.rejected):
            kept.append(version)
    return kept


def fall_of(ledger: Ledger, branch: Catalogue, version: Version, in_use: str) -> Fall | None:
    """Return why a source's version is revoked, there or here, or None if it is not.

    The version in use has been judged already, so nothing that it builds on is asked about.
    """
    for digest in takewhile(lambda digest: digest != in_use, branch.lineage(version)):
        if fall := ledger.revocations.fallen.get(digest) or branch.revocations.fallen.get(digest):
            return fall if digest == version.digest else replace(fall, through=digest)
    return None


def since_floor(mirror: Mirror, branch: Catalogue, path: str, shape: Shape) -> list[Version]:
    """List what a path has held from the last accepted commit on. The first is dated to that."""
    floor = max(mirror.trusted.commit, mirror.floor, key=branch.position)
    return [
        replace(version, commit=floor) if branch.is_later(floor, version.commit) else version
        for version in branch.history(path, shape, since=floor)
    ]


def _match(gate: Gate, mirror: Mirror, branch: Catalogue, change: Change) -> Version | None:
    shape = shape_of(change.unit)
    receipt = gate.records.receipt(change.unit)
    for path in _namesakes(gate.home, branch, change.unit):
        history = since_floor(mirror, branch, path, shape)
        had = any(version.digest == change.before.digest for version in history[:1])
        if not (change.after.files or had or (receipt and receipt.path == path)):
            continue  # That the repository lacks a skill is no reason to lose one's own.
        for found in acceptable(gate.ledger, branch, history, change.before.digest):
            is_same = found.digest == change.after.digest  # 1
            if is_same and (not found.ungated or _is_inert(gate.home, gate.survey, change, path)):
                return found
    return None


def _namesakes(home: Home, branch: Catalogue, unit: Unit) -> list[str]:
    """List the paths in the repository that a unit may be a copy of."""
    place, paths = home.place(unit.path), branch.paths(shape_of(unit))
    if unit.type is UnitType.SKILL:
        return [path for path in paths if path.rpartition("/")[2] in ("", place.name)]
    tops = (top for top in place.parents if top != place.parent or (top / ".git").exists())
    ends = (str(place.relative_to(top)) for top in tops)
    return [end for end in ends if end in paths]


def _is_inert(home: Home, survey: Survey, change: Change, path: str) -> bool:
    """Whether a file needs no signature because no agent loads it, like a checkout's README."""
    place, root = home.place(change.unit.path), survey.root(change.unit.path) or ""
    top = checkouts.top_of(place)
    is_plain = all(file.mode.is_regular for file in change.after.files)
    loads = survey.place(change.unit.path) or root.endswith(PROMPT_FOLDERS)
    return is_plain and not loads and top is not None and top / path == place
