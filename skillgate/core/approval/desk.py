"""The one way to sign: a desk lists its cases, prepares a statement, and accepts a signature.

A repository and an agent's ledger are the two desks. Whatever holds the key stands between
`prepare` and `accept`, and is trusted for nothing: `accept` checks all that it is handed.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from skillgate.core.approval.authority import Authority
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.requirement import Requirement
from skillgate.core.approval.reviewers import PublicKey
from skillgate.core.approval.ssh import SigningKey
from skillgate.core.approval.statement import FORMAT, Origin, Statement, Subject
from skillgate.core.errors import SigningError
from skillgate.core.model import Approval, Change, Decision, Judgement, Report, Unit, UnitType
from skillgate.core.text import some

_MOST_UNITS_NAMED = 8


@dataclass(frozen=True)
class Case:
    """A change with its review and verdict, as they stood when it was read."""

    desk: "Desk[Any]"
    judgement: Judgement
    requirement: Requirement
    landed: str = field(default="", kw_only=True)  # the commit, if the change has landed already

    @property
    def change(self) -> Change:
        return self.judgement.review.change

    @property
    def id(self) -> str:
        return self.change.id

    def objection(self, reviewer: str, decision: Decision) -> str | None:
        """Return why this reviewer's decision would not count, or None if it would."""
        verdict = self.judgement.verdict
        if decision is Decision.APPROVE and not verdict.signable:
            return " ".join(verdict.reasons)
        reason = self.requirement.barred.get(reviewer)
        return f"{reviewer} may not sign it: {reason}." if reason else None


_Case = TypeVar("_Case", bound=Case)


class Choice(NamedTuple):
    """A reviewer's decision on one case, before it is signed."""

    case: Case
    decision: Decision
    note: str = ""


class Outcome(NamedTuple):
    """A decision on one unit that has been signed and kept."""

    unit: Unit
    approval: Approval
    remark: str = ""  # what came of it


def told(outcomes: Iterable[Outcome]) -> list[str]:
    """Return the outcomes as sentences, with one for all the units that fared alike."""
    alike = defaultdict(list)
    for unit, approval, remark in outcomes:
        verb = "Approved" if approval.decision is Decision.APPROVE else "Rejected"
        alike[verb, approval.reviewer, remark].append(unit.path)
    return [
        f"{verb} {some(paths, _MOST_UNITS_NAMED)} as {name}. {remark}".rstrip()
        for (verb, name, remark), paths in alike.items()
    ]


class Desk(ABC, Generic[_Case]):
    """A place where changes wait for a reviewer: a repository, or an agent's ledger."""

    authority: Authority
    where: str  # for messages: "on main", or "in" and an agent's home
    ahead_of = ""  # the base's commit, if the approval will land before its change

    @abstractmethod
    def cases(self) -> list[_Case]:
        """Return every change that is proposed."""

    @abstractmethod
    def to_show(self, cases: Sequence[_Case], reviewer: str) -> tuple[list[_Case], Report]:
        """Return what this reviewer has yet to see of each case, and one report of it all."""

    @abstractmethod
    def _keep(self, decided: list[tuple[_Case, Approval]], envelope: Envelope) -> list[Outcome]:
        """Store a statement that has been checked."""

    def _origin(self, units: Sequence[Unit]) -> Origin:
        """Describe the commits that proposed these units, if there are any."""
        return Origin()

    def reviewer(self, key: PublicKey) -> str:
        """Return the name of the reviewer who has a key. Raises SigningError if nobody has."""
        return holder_of(key, self.authority, self.where)

    def prepare(self, choices: Sequence[Choice], reviewer: str, note: str = "") -> bytes:
        """Return the statement to sign for these choices. Raises SigningError if one is barred."""
        if len({choice.case.change.unit for choice in choices}) < len(choices):
            raise SigningError(
                "Two of these changes are to one skill, and signing one would outdate the other.",
                "Decide on one, and then on the other.",
            )
        for case, decision, _ in choices:
            _require_no_objection(case, reviewer, decision)
        subjects = tuple(
            Subject.about(c.case.judgement.review, c.decision, c.note, c.case.landed)
            for c in choices
        )
        gate, origin = self.authority.policy.id, self._origin([each.unit for each in subjects])
        statement = Statement(gate, reviewer, subjects, note, ahead_of=self.ahead_of, origin=origin)
        return statement.encode()

    def accept(self, cases: Sequence[_Case], envelope: Envelope) -> list[Outcome]:
        """Keep a signed statement, if each of its subjects is exactly one of these cases."""
        by_step = {
            (c.change.unit, c.change.before.digest, c.change.after.digest, c.landed): c
            for c in cases
        }
        statement = envelope.said
        subjects = statement.subjects if statement and statement.format == FORMAT else ()
        steps = [(s.unit, s.before, s.after, s.landed) for s in subjects]
        if not steps or not by_step.keys() >= set(steps):
            raise SigningError("That statement is about other content.", "Review the change again.")
        gate, reviewers = self.authority.policy.id, self.authority.reviewers
        decided = [(by_step[step], envelope.require(step[0], gate, reviewers)) for step in steps]
        for case, approval in decided:
            _require_no_objection(case, approval.reviewer, approval.decision)
        return self._keep(decided, envelope)


def holder_of(key: PublicKey, authority: Authority, where: str) -> str:
    """Return the name of the reviewer who has a key. Raises SigningError if nobody has."""
    if name := authority.reviewers.holder(key):
        return name
    raise SigningError(
        f"The key {key.fingerprint} is not a reviewer's {where}.",
        "Use a listed key, or have a reviewer approve a change that lists this one.",
    )


def _require_no_objection(case: Case, reviewer: str, decision: Decision) -> None:
    if objection := case.objection(reviewer, decision):
        unit = case.change.unit
        what = "The change to the policy" if unit.type is UnitType.POLICY else unit.path
        raise SigningError(f"{what} cannot be signed.", objection)


def sign(choices: Sequence[Choice], key: SigningKey, note: str = "") -> Iterator[list[Outcome]]:
    """Sign one statement for each desk, and give its outcomes as soon as it is kept.

    Every choice is checked before anything is signed.
    """
    desks: dict[Desk[Any], list[Choice]] = defaultdict(list)
    for choice in choices:
        desks[choice.case.desk].append(choice)
    statements = [desk.prepare(own, desk.reviewer(key.public), note) for desk, own in desks.items()]
    for (desk, own), statement in zip(desks.items(), statements, strict=True):
        yield desk.accept([choice.case for choice in own], Envelope.seal(statement, key))
