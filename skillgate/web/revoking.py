"""Taking an approval back in a browser. Its page shows the plan, and only that plan is signed."""

from dataclasses import dataclass

from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.revocation import Revocation
from skillgate.core.errors import UsageError
from skillgate.web.challenges import Answer, Challenge, Challenges
from skillgate.web.inbox import Inbox
from skillgate.web.signing import Line, MovedError, NotTheirsError


@dataclass(frozen=True)
class Revoked:
    """A version to revoke, and the digest of each version that the page said would fall."""

    gate: str
    digest: str
    shown: tuple[str, ...]
    note: str


class Revoking:
    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self._challenges = Challenges[Revoked]()

    def prepare(self, reviewer: str, asked: Revoked) -> tuple[Challenge, list[Line]]:
        """Make the statement. Return the challenge for the passkey, and what it would sign."""
        if not asked.note.strip():
            raise UsageError("A revocation has to say why.", "Write a note.")
        self._inbox.refresh()
        with self._inbox.withdrawal(asked.gate, asked.digest) as withdrawal:
            statement = withdrawal.prepare(reviewer, asked.note)
        lines = _lines_of(statement)
        if {line.id for line in lines} != set(asked.shown):
            raise MovedError
        return self._challenges.issue(statement, asked), lines

    def accept(self, reviewer: str, answer: Answer) -> tuple[list[Line], list[str]]:
        """Check the passkey's answer and keep it. Return what was signed, and what came of it."""
        statement, asked = self._challenges.spend(answer.ticket)
        self._inbox.refresh()
        found = answer.signature(statement, self._inbox.reviewers()[asked.gate].of(reviewer))
        if not found:
            raise NotTheirsError(reviewer)
        with self._inbox.withdrawal(asked.gate, asked.digest) as withdrawal:
            if set(withdrawal.digests) != set(asked.shown):
                raise MovedError
            return _lines_of(statement), withdrawal.accept(Envelope(statement, found[1]))


def _lines_of(statement: bytes) -> list[Line]:
    said = Revocation.decode(statement)
    # One version may stand under several names.
    paths: dict[str, list[str]] = {}
    for target in said.targets:
        paths.setdefault(target.digest, []).append(target.unit.path)
    return [
        Line(digest, ", ".join(names), "revoke", said.note, said.reviewer)
        for digest, names in paths.items()
    ]
