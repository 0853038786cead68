"""What a page lets a reviewer choose, and which changes are small enough to decide in the inbox."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from skillgate.core.approval.desk import Case
from skillgate.core.model import Decision, Judgement, Report, UnitType
from skillgate.report import wording
from skillgate.report.outline import Member
from skillgate.web.inbox import Proposal

_MOST_CHANGED_LINES = 6
_MOST_CHARACTERS = 2_000  # with the lines around the edit


class Offer(NamedTuple):
    """One row of buttons. It decides on exact content, which its ids stand for."""

    entry: str
    desk: str
    name: str
    ids: list[str]  # a moved skill has two
    decisions: Mapping[str, list[Decision]]  # those that each reviewer can make
    is_stale: bool

    def for_script(self, reviewer: str) -> dict[str, object]:
        about = {"entry": self.entry, "desk": self.desk, "name": self.name, "ids": self.ids}
        return {**about, "decisions": self.decisions.get(reviewer, [])}


def offer(entry: str, proposal: Proposal, member: Member) -> Offer | None:
    """Return the offer for one member of a group, or None if no decision on it would count."""
    cases = [case for case in proposal.cases if case.id in member.ids]
    if not cases:
        return None
    decisions = {
        reviewer: [d for d in Decision if _is_open(proposal, cases, reviewer, d)]
        for reviewer in proposal.desk.authority.reviewers.names
    }
    ids = [case.id for case in cases]
    is_stale = any(id in proposal.stale for id in ids)
    return Offer(entry, proposal.desk_name, member.name, ids, decisions, is_stale)


def _is_open(proposal: Proposal, cases: Sequence[Case], reviewer: str, decision: Decision) -> bool:
    """Tell whether a decision would count and add something. What passes can still be rejected."""
    if any(case.objection(reviewer, decision) for case in cases):
        return False
    if decision is Decision.REJECT:
        return not all(case.judgement.verdict.rejected for case in cases)
    return any(
        reviewer not in case.judgement.verdict.signed or case.id in proposal.unapplied
        for case in cases
    )


def is_small(judgement: Judgement) -> bool:
    """Tell whether a change has no flag, and a few edited lines are all that there is to see."""
    review, change = judgement.review, judgement.review.change
    if any(remark.tone in ("warn", "bad") for remark in wording.standing(judgement)):
        return False
    if change.unit.type is UnitType.POLICY or change.moved_from or change.alias_of:
        return False
    if change.status != "modified" or not wording.nothing_flagged(review):
        return False
    if any(d.pair.status != "modified" or d.notes or not d.hunks for d in review.files):
        return False
    if sum(wording.line_counts(review.files)) > _MOST_CHANGED_LINES:
        return False
    lines = (line for diff in review.files for hunk in diff.hunks for line in hunk.lines)
    return sum(len(line.text) for line in lines) <= _MOST_CHARACTERS


def stamp(report: Report) -> str:
    """Return a text that changes when a report's changes do, or the decisions on them."""
    states = sorted(
        (j.review.change.id, wording.state(j.verdict), j.verdict.signed, j.verdict.signable)
        for j in report.changes
    )
    return hashlib.sha256(ascii(states).encode()).hexdigest()[:16]
