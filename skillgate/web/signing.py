"""Turns the choices on a page into a statement, and a passkey's answer into its signature.

A choice names a change by its id, which is a hash of the content before and after. So a choice can
never pass to other content. A request is signed whole or not at all: no choice is left out.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, Self

from skillgate.core.approval.desk import Choice, told
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.statement import Statement
from skillgate.core.errors import SigningError, UsageError
from skillgate.core.model import Decision
from skillgate.core.model.change import change_id
from skillgate.web import offers
from skillgate.web.challenges import Answer, Challenge, Challenges
from skillgate.web.inbox import GoneError, Inbox, Proposal
from skillgate.web.looks import Looks


class MovedError(SigningError):
    def __init__(self) -> None:
        super().__init__(
            "This changed while the page was open, so that was not signed.",
            "Read what is new, and decide again.",
        )


@dataclass(frozen=True)
class Chosen:
    decision: Decision
    note: str = ""


@dataclass(frozen=True)
class Asked:
    """What a page showed, and what the reviewer chose on it."""

    entries: tuple[str, ...]
    shown: tuple[str, ...]  # the id of every change
    choices: Mapping[str, Chosen]  # by id
    in_inbox: bool = False


class Line(NamedTuple):
    """One decision, as it is read back from the bytes of a statement."""

    id: str
    unit: str
    decision: str
    note: str
    reviewer: str

    @classmethod
    def all_of(cls, statement: bytes) -> list[Self]:
        said = Statement.decode(statement)
        return [
            cls(
                change_id(each.unit, each.before, each.after, each.fetched),
                each.unit.path,
                each.decision,
                each.note or said.note,
                said.reviewer,
            )
            for each in said.subjects
        ]


class Signing:
    """The steps of signing in a browser. They run one at a time, on the server's one worker."""

    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self._challenges = Challenges[Asked]()

    def prepare(self, reviewer: str, asked: Asked) -> tuple[Challenge, list[Line]]:
        """Make the statement. Return the challenge for the passkey, and what it would sign."""
        if not (asked.entries and asked.choices):
            raise UsageError("Nothing was chosen.", "Choose Approve or Reject first.")
        with self._unmoved(asked) as proposal:
            choices = [
                Choice(case, chosen.decision, chosen.note)
                for case in proposal.cases
                if (chosen := asked.choices.get(case.id))
            ]
            is_batch = asked.in_inbox or len(asked.entries) > 1
            if is_batch and not all(offers.is_small(c.case.judgement) for c in choices):
                raise UsageError(
                    "Only a small change with no flag can be decided in the inbox.",
                    "Open the others, and decide on each one's own page.",
                )
            statement = proposal.desk.prepare(choices, reviewer)
        return self._challenges.issue(statement, asked), Line.all_of(statement)

    def accept(self, reviewer: str, answer: Answer) -> tuple[list[Line], list[str]]:
        """Check the passkey's answer and keep it. Return what was signed, and what came of it."""
        statement, asked = self._challenges.spend(answer.ticket)
        with self._unmoved(asked) as proposal:
            desk = proposal.desk
            if not (found := answer.signature(statement, desk.authority.reviewers.of(reviewer))):
                raise NotTheirsError(reviewer)
            outcomes = desk.accept(proposal.cases, Envelope(statement, found[1]))
            said = [*told(outcomes), *proposal.deliver()]
        for name in asked.entries:
            Looks(self._inbox.keeping, reviewer, name).settle(proposal, asked.choices)
        return Line.all_of(statement), said

    @contextmanager
    def _unmoved(self, asked: Asked) -> Iterator[Proposal]:
        """Open the entries, if every choice can still be made and no change is unseen."""
        self._inbox.refresh()
        try:
            with self._inbox.open(asked.entries) as proposal:
                decidable = {case.id for case in proposal.cases}
                if proposal.ids - set(asked.shown) or asked.choices.keys() - decidable:
                    raise MovedError
                yield proposal
        except GoneError:
            raise MovedError from None


class NotTheirsError(SigningError):
    def __init__(self, reviewer: str) -> None:
        super().__init__(
            f"That is not a current passkey of {reviewer}, so nothing was signed.",
            "Choose the one that you signed in with.",
        )
