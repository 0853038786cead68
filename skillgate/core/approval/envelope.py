"""A statement with its signature, and the checks that make the pair count."""

import hashlib
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Self

from skillgate.core.approval import passkey, ssh
from skillgate.core.approval.reviewers import PublicKey, Reviewers, Signer
from skillgate.core.approval.statement import MalformedStatementError, Statement
from skillgate.core.errors import SigningError
from skillgate.core.model import Approval, Decision, Unit


@dataclass(frozen=True)
class Envelope:
    """A statement and its signature. Neither is trusted until `check` has passed them."""

    statement: bytes
    signature: bytes
    path: str = ""  # of the statement, where it is stored

    @classmethod
    def stored(cls, statement: bytes, signature: bytes, path: str = "") -> Self:
        """Make an envelope from stored files, undoing any CR LF of a checkout on Windows."""
        return cls(unix_lines(statement), unix_lines(signature), path)

    @classmethod
    def seal(cls, statement: bytes, key: ssh.SigningKey) -> Self:
        """Sign a statement with a key."""
        return cls(statement, key.sign(statement))

    @property
    def hash(self) -> str:
        """The statement's hash, which identifies an approval whatever its file is called."""
        return hashlib.sha256(self.statement).hexdigest()

    @cached_property
    def said(self) -> Statement | None:
        """The statement as parsed, or None if it is malformed. Nothing in it is checked yet."""
        with suppress(MalformedStatementError):
            return Statement.decode(self.statement)
        return None

    def is_about(self, unit: Unit, landed: str = "") -> bool:
        """Return whether the statement decides on a unit, as proposed or as `landed` in a commit.

        A review of what has landed passes no proposal, and the other way round.
        """
        subject = self.said.by_unit.get(unit) if self.said else None
        return subject is not None and subject.landed == landed

    def require(self, unit: Unit, gate: str, reviewers: Reviewers) -> Approval:
        """Return the decision on a unit. Raises SigningError if it would not count."""
        if not (approval := self.check(unit, gate, reviewers)).valid:
            raise SigningError(
                f"This signature by {approval.reviewer} would not count: {approval.reason}.",
                "Use a current key; `skillgate reviewer list` shows them.",
            )
        return approval

    def check(self, unit: Unit, gate: str, reviewers: Reviewers, unusable: str = "") -> Approval:
        """Return the decision on one unit, which is valid only if every check holds.

        1. It is a statement of a known format.
        2. It was made for this gate.
        3. It has this unit as a subject.
        4. The caller gives no reason why it is `unusable`, such as that it was used already.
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
        else:  # 5 and 6
            problem = self.signature_fault(said.reviewer, reviewers)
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
            fetched=subject.fetched,
        )

    def signature_fault(
        self, name: str, reviewers: Reviewers, barred: Collection[PublicKey] = ()
    ) -> str | None:
        """Return None if a listed reviewer signed with a key that is not barred, or why not."""
        signers = tuple(signer for signer in reviewers.of(name) if signer.key not in barred)
        if not signers:
            return f"{name} is not a listed reviewer"
        return self._verified(signers) or passkey.fault(self.signature, reviewers.origins)

    @cached_property
    def _verified(self) -> Callable[[tuple[Signer, ...]], str | None]:
        """A check of the signature that runs ssh-keygen once, however many subjects ask."""
        return cache(partial(ssh.verify, self.statement, self.signature))


def unix_lines(content: bytes) -> bytes:
    return content.replace(b"\r\n", b"\n")
