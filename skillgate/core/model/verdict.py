"""What the gate decided, and why."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from skillgate.core.model.review import Review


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


@dataclass(frozen=True)
class Judgement:
    review: Review
    verdict: Verdict
    since_approval: Review | None = None  # of a held change: the step from its last signed state


@dataclass(frozen=True)
class WriteApproval:
    """The effective `skills.write_approval` of a Hermes home."""

    state: Literal["on", "off", "not_checked"]
    source: str
    reason: str
    fix: str = ""
    required: bool = False  # the home was named, so anything but "on" holds
    profile: str | None = None
    hermes_version: str | None = None

    @property
    def holds(self) -> tuple[str, ...]:
        """What a report says when this setting holds it."""
        if self.state == "on" or not self.required:
            return ()
        state = "is off" if self.state == "off" else "could not be checked"
        return (f"skills.write_approval {state} in the named Hermes home. {self.fix}".strip(),)

    @property
    def is_idle(self) -> bool:
        """Whether there is nothing to do about it: it is on, or there is no Hermes."""
        return self.state == "on" or (self.state != "off" and not (self.required or self.fix))

    @property
    def warnings(self) -> tuple[str, ...]:
        if self.state != "off" or self.required:
            return ()
        return (
            "Warning: skills.write_approval is off in the Hermes home on this machine. "
            "To hold on that, name the home with --hermes-home or in the policy.",
        )


@dataclass(frozen=True)
class Report:
    """Everything that one run observed and decided. Every format renders this."""

    before: str  # what was compared, in words: a revision and its commit, or a folder
    after: str
    changes: tuple[Judgement, ...]
    write_approval: WriteApproval
    holds: tuple[str, ...] = ()  # reasons to hold that belong to no one change
    notices: tuple[str, ...] = ()
    ungated: tuple[str, ...] = ()  # changed files outside every unit
    exempt: tuple[str, ...] = ()  # skills that the policy exempts
    sign_command: tuple[str, ...] = ()  # on a terminal it asks; elsewhere add --change ID
    next_step: str = ""  # where there is nothing to sign

    @property
    def passed(self) -> bool:
        return not self.holds and all(change.verdict.passed for change in self.changes)

    @property
    def signable(self) -> tuple[Judgement, ...]:
        """The held changes that signatures could release."""
        return tuple(j for j in self.changes if j.verdict.signable and not j.verdict.passed)
