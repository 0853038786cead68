"""The one way to sign: a desk lists its cases, prepares a statement, and accepts a signature.

A repository and an agent's ledger are the two desks. Whatever holds the key stands between
`prepare` and `accept`, and is trusted for nothing: `accept` checks all that it is handed.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from skillgate.approval.authority import Authority
from skillgate.approval.envelope import Envelope
from skillgate.approval.requirement import Requirement
from skillgate.approval.reviewers import PublicKey
from skillgate.approval.statement import Statement
from skillgate.errors import PolicyError, SigningError, SkillgateError
from skillgate.model import Approval, Change, Decision, Judgement, Report, Review
from skillgate.review import Neighbours, review, validate
from skillgate.rulebook import Rulebook


@dataclass(frozen=True)
class Case:
    """A change with its review and verdict, as they stood when it was read."""

    desk: "Desk[Any]"
    judgement: Judgement
    requirement: Requirement

    @property
    def change(self) -> Change:
        return self.judgement.review.change

    @property
    def id(self) -> str:
        return self.change.id

    def objection(self, reviewer: str, decision: Decision) -> str | None:
        """Why this reviewer's decision would not count, if it would not."""
        verdict = self.judgement.verdict
        if decision is Decision.APPROVE and not verdict.signable:
            return " ".join(verdict.reasons)
        reason = self.requirement.barred.get(reviewer)
        return reason and f"{reviewer} may not sign it: {reason}."


_Case = TypeVar("_Case", bound=Case)


class Desk(ABC, Generic[_Case]):
    authority: Authority
    where: str  # "on main", or "in" a home

    @abstractmethod
    def cases(self) -> list[_Case]:
        """Every change that is proposed."""

    @abstractmethod
    def to_show(self, case: _Case, reviewer: str) -> tuple[_Case, Report]:
        """What this reviewer has yet to see of a case, and the report of that."""

    @abstractmethod
    def _keep(self, case: _Case, envelope: Envelope, approval: Approval) -> list[str]:
        """Store a decision that has been checked."""

    def reviewer(self, key: PublicKey) -> str:
        if name := self.authority.reviewers.holder(key):
            return name
        raise SigningError(
            f"The key {key.fingerprint} is not a reviewer's {self.where}.",
            "Use a listed key, or have a reviewer approve a change that lists this one.",
        )

    def prepare(self, case: _Case, reviewer: str, decision: Decision, note: str) -> bytes:
        """The statement to sign."""
        _require_no_objection(case, reviewer, decision)
        gate = self.authority.policy.id
        return Statement.about(case.judgement.review, gate, decision, reviewer, note).encode()

    def accept(self, case: _Case, envelope: Envelope) -> list[str]:
        """Keep a signed statement about exactly this case. Gives what came of it, in sentences."""
        change, authority = case.change, self.authority
        approval = envelope.require(change.unit, authority.policy.id, authority.reviewers)
        if (approval.before, approval.after) != (change.before.digest, change.after.digest):
            raise SigningError("That statement is about other content.", "Review the change again.")
        _require_no_objection(case, approval.reviewer, approval.decision)
        return self._keep(case, envelope, approval)


def _require_no_objection(case: Case, reviewer: str, decision: Decision) -> None:
    if objection := case.objection(reviewer, decision):
        raise SigningError(f"{case.change.unit.path} cannot be signed.", objection)


def reviewed(changes: Sequence[Change], rules: Rulebook, neighbours: Neighbours) -> list[Review]:
    """Each change with its review. No fault in analysis can drop or replace one."""
    reviews = review(changes, rules, neighbours)
    if [each.change.id for each in reviews] != [change.id for change in changes]:
        raise SkillgateError("The analysis lost a change.", "Nothing was passed. Report this.")
    return reviews


def policy_obstacles(proposed: Callable[[], Authority]) -> Iterator[str]:
    """Why nothing could be judged under a proposed policy."""
    try:
        validate((authority := proposed()).rules)
    except PolicyError as error:
        yield f"The proposed policy cannot be used. {error}"
    else:
        yield from (f"The proposed policy cannot be met: {why}." for why in authority.dead_ends())
