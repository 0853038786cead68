"""A statement with its signature, and the checks that make the pair count."""

import hashlib
from collections.abc import Container
from dataclasses import dataclass
from typing import Self

from skillgate.approval import ssh
from skillgate.approval.reviewers import Reviewers
from skillgate.approval.statement import MalformedStatementError, Statement
from skillgate.errors import SigningError
from skillgate.model import Approval, Decision, Unit


@dataclass(frozen=True)
class Envelope:
    statement: bytes
    signature: bytes
    path: str = ""  # of the statement, where it is stored

    @classmethod
    def stored(cls, statement: bytes, signature: bytes, path: str = "") -> Self:
        """As read from files, which a checkout on Windows may have given CRLF."""
        return cls(unix_lines(statement), unix_lines(signature), path)

    @classmethod
    def seal(cls, statement: bytes, key: ssh.SigningKey) -> Self:
        return cls(statement, key.sign(statement))

    def require(self, unit: Unit | None, gate: str, reviewers: Reviewers) -> Approval:
        """The approval, or an error if it would not count."""
        if not (approval := self.check(unit, gate, reviewers)).valid:
            raise SigningError(
                f"This signature by {approval.reviewer} would not count: {approval.reason}.",
                "Use a current key; `skillgate reviewer list` shows them.",
            )
        return approval

    @property
    def hash(self) -> str:
        """What identifies an approval, whatever its file is called."""
        return hashlib.sha256(self.statement).hexdigest()

    def check(
        self, unit: Unit | None, gate: str, reviewers: Reviewers, spent: Container[str] = ()
    ) -> Approval:
        """The approval, which is valid only if every check holds. A unit of None accepts any.

        1. It is a statement of a known format.
        2. It was made for this gate.
        3. It is about this unit.
        4. It has not been used already.
        5. Its reviewer is listed.
        6. One of that reviewer's keys, valid now, signed these bytes.
        """
        try:
            said = Statement.decode(self.statement)  # 1
        except MalformedStatementError as error:
            return Approval("unknown", Decision.APPROVE, "", "", False, str(error), path=self.path)
        problem: str | None
        if said.gate != gate:  # 2
            problem = "it was made for another repository or agent"
        elif unit not in (None, said.unit):  # 3
            problem = f"it is for {said.unit.path}"
        elif self.hash in spent:  # 4
            problem = "it is spent: the base already holds it"
        elif not (signers := reviewers.of(said.reviewer)):  # 5
            problem = "that name is not a listed reviewer"
        else:  # 6
            problem = ssh.verify(self.statement, self.signature, signers)
        return Approval(
            said.reviewer,
            said.decision,
            said.before,
            said.after,
            valid=problem is None,
            reason=problem or "signed with a listed key",
            note=said.note,
            time=said.time,
            path=self.path,
        )


def unix_lines(content: bytes) -> bytes:
    return content.replace(b"\r\n", b"\n")
