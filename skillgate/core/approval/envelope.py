"""A statement with its signature, and the checks that make the pair count."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Self

from skillgate.core.approval import passkey, ssh
from skillgate.core.approval.reviewers import Reviewers, Signer
from skillgate.core.approval.statement import MalformedStatementError, Statement
from skillgate.core.errors import SigningError
from skillgate.core.model import Approval, Decision, Unit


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

    @property
    def hash(self) -> str:
        """What identifies an approval, whatever its file is called."""
        return hashlib.sha256(self.statement).hexdigest()

    @cached_property
    def said(self) -> Statement | None:
        """What it claims, which nothing has checked."""
        with suppress(MalformedStatementError):
            return Statement.decode(self.statement)
        return None

    def is_about(self, unit: Unit, landed: str = "") -> bool:
        """A review of what has landed passes no proposal, and the other way round."""
        subject = self.said.by_unit.get(unit) if self.said else None
        return subject is not None and subject.landed == landed

    def require(self, unit: Unit, gate: str, reviewers: Reviewers) -> Approval:
        """The approval, or an error if it would not count."""
        if not (approval := self.check(unit, gate, reviewers)).valid:
            raise SigningError(
                f"This signature by {approval.reviewer} would not count: {approval.reason}.",
                "Use a current key; `skillgate reviewer list` shows them.",
            )
        return approval

    def check(self, unit: Unit, gate: str, reviewers: Reviewers, unusable: str = "") -> Approval:
        """Its decision on one unit, which is valid only if every check holds.

        1. It is a statement of a known format.
        2. It was made for this gate.
        3. It has this unit as a subject.
        4. Its store does not find it `unusable`, as one that has been used already is.
        5. Its reviewer is listed.
        6. One of that reviewer's keys, valid now, signed these bytes.
        """
        try:
            said = self.said or Statement.decode(self.statement)  # 1
        except MalformedStatementError as error:
            return Approval("unknown", Decision.APPROVE, "", "", False, str(error), path=self.path)
        subject = said.by_unit.get(unit, said.subjects[0])
        problem: str | None
        if said.gate != gate:  # 2
            problem = "it was made for another repository or agent"
        elif subject.unit != unit:  # 3
            problem = f"it is for {subject.unit.path}"
        elif unusable:  # 4
            problem = unusable
        elif not (signers := reviewers.of(said.reviewer)):  # 5
            problem = "that name is not a listed reviewer"
        else:  # 6
            problem = self._verified(signers) or passkey.fault(self.signature, reviewers.origins)
        return Approval(
            said.reviewer,
            subject.decision,
            subject.before,
            subject.after,
            valid=problem is None,
            reason=problem or "signed with a listed key",
            note=subject.note or said.note,
            time=said.time,
            path=self.path,
        )

    @cached_property
    def _verified(self) -> Callable[[tuple[Signer, ...]], str | None]:
        """The signature is checked once, however many subjects it has."""
        return cache(partial(ssh.verify, self.statement, self.signature))


def unix_lines(content: bytes) -> bytes:
    return content.replace(b"\r\n", b"\n")
