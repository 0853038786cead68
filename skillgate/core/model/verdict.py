"""What the gate decided, and why."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Literal, Self

from skillgate.core.model.pins import FetchedPin
from skillgate.core.model.review import Review
from skillgate.core.model.standing import Standing


class Decision(StrEnum):
    APPROVE = "approve"
    REJECT = "reject"


@dataclass(frozen=True)
class Approval:
    """A reviewer's decision on the step between two digests. Unless `valid`, it is only a claim."""

    reviewer: str
    decision: Decision
    before: str
    after: str
    valid: bool
    reason: str
    note: str = ""
    time: str = ""
    path: str = ""
    basis: Literal["signature", "platform"] = "signature"
    outdated: bool = False  # not valid, but only because it is about other content
    fetched: tuple[FetchedPin, ...] = ()  # what the reviewer was shown behind the pins


@dataclass(frozen=True)
class Verdict:
    """The decision on one change. `reasons` explain a pass as well as a hold."""

    passed: bool
    reasons: tuple[str, ...]
    quorum: int = 0
    signed: tuple[str, ...] = ()  # reviewers whose approvals lead to the after-state
    awaiting: tuple[str, ...] = ()  # reviewers who could still complete the quorum
    approvals: tuple[Approval, ...] = ()
    signable: bool = False  # False where no signature could make it pass
    rejected: bool = False
    vouched: Standing | None = None  # if it passes on a trusted source's review: whose, and where


@dataclass(frozen=True)
class Judgement:
    """A change's review, with the verdict on it."""

    review: Review
    verdict: Verdict
    since_approval: Review | None = None  # of a held change: the step from its last signed state
    since_seen: Review | None = None  # on a served page: the step from what its reader last saw
    # Who signed this very edit before its base moved. `since_approval` is then what has moved.
    edit_signed_by: tuple[str, ...] = ()
    is_edit_known: bool = False  # to whoever the report is for, so that its diff may be put away

    def as_read_by(self, reviewer: str) -> Self:
        """Return this for one reviewer, who is spared only an edit that they signed themselves."""
        return replace(self, is_edit_known=reviewer in self.edit_signed_by)


@dataclass(frozen=True)
class EnvironmentCheck:
    """What was found about one setting of the place where the skills run."""

    key: str  # the field that holds it in JSON
    name: str  # what its own program calls it
    state: Literal["on", "off", "not_checked"]
    source: str  # where it is set
    reason: str
    fix: str = ""
    required: bool = False  # any state but "on" is a fault
    details: Mapping[str, str | None] = field(default_factory=dict)  # more fields for JSON
    summary: str = ""  # all of the above in a line, for a report
    hold: str = ""  # why it holds a proposal, if it does
    warning: str = ""

    @property
    def is_idle(self) -> bool:
        """Whether the setting needs no attention: it is on, or its program is not here."""
        return self.state == "on" or (self.state != "off" and not (self.required or self.fix))


@dataclass(frozen=True)
class Report:
    """Everything that one run observed and decided. Every format renders this."""

    before: str  # what was compared, in words: a revision and its commit, or a folder
    after: str
    changes: tuple[Judgement, ...]
    environment: tuple[EnvironmentCheck, ...] = ()
    holds: tuple[str, ...] = ()  # reasons to hold that belong to no one change
    notices: tuple[str, ...] = ()
    ungated: tuple[str, ...] = ()  # changed files outside every unit
    exempt: tuple[str, ...] = ()  # skills that the policy exempts
    sign_command: tuple[str, ...] = ()  # on a terminal it asks; elsewhere add --change ID
    next_step: str = ""  # where there is nothing to sign
    when_unchanged: str = ""  # the headline if there are no changes, in the place of a check's

    @property
    def passed(self) -> bool:
        return not self.holds and all(change.verdict.passed for change in self.changes)

    @property
    def signable(self) -> tuple[Judgement, ...]:
        """The held changes that signatures could release."""
        return tuple(j for j in self.changes if j.verdict.signable and not j.verdict.passed)

    @property
    def in_reading_order(self) -> list[Judgement]:
        """The changes, with those that wait for a decision first, and the most severe ahead."""
        return sorted(
            self.changes, key=lambda j: (j.verdict.passed, j.verdict.rejected, -j.review.severity)
        )

    def under(self, environment: tuple[EnvironmentCheck, ...]) -> Self:
        """Return the report with these checks, and with the holds and warnings that they give."""
        return replace(
            self,
            environment=environment,
            holds=(*self.holds, *(check.hold for check in environment if check.hold)),
            notices=(*self.notices, *(check.warning for check in environment if check.warning)),
        )
