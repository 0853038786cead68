"""Asking a passkey to sign some bytes, and checking its answer."""

import secrets
import time
from collections.abc import Iterable
from typing import Generic, NamedTuple, TypeVar

from skillgate.core import limits
from skillgate.core.approval import passkey, ssh
from skillgate.core.approval.reviewers import Signer
from skillgate.core.errors import SigningError

_T = TypeVar("_T")
_MOST_OPEN = 1000


class Challenge(NamedTuple):
    ticket: str
    content: bytes


class Answer(NamedTuple):
    """What a passkey gave back for a ticket, and on which page."""

    ticket: str
    origin: str
    assertion: passkey.Assertion

    def signature(self, message: bytes, signers: Iterable[Signer]) -> tuple[Signer, bytes] | None:
        """Return the passkey that signed a message, with its signature, or None if none did."""
        # An assertion does not say which key made it.
        for signer in signers:
            if signer.key.site:
                signature = passkey.wrap(signer.key, self.origin, self.assertion)
                if ssh.verify(message, signature, [signer]) is None:
                    return signer, signature
        return None


class Challenges(Generic[_T]):
    """The messages that wait for a signature. Each can be answered once, and only for a while."""

    def __init__(self) -> None:
        self._open: dict[str, tuple[float, bytes, _T]] = {}

    def issue(self, message: bytes, purpose: _T) -> Challenge:
        if len(self._open) >= _MOST_OPEN:
            self._open.pop(next(iter(self._open)), None)
        ticket = secrets.token_urlsafe(24)
        self._open[ticket] = time.time() + limits.CHALLENGE_SECONDS, message, purpose
        return Challenge(ticket, passkey.challenge(message))

    def spend(self, ticket: str) -> tuple[bytes, _T]:
        found = self._open.pop(ticket, None)
        if found is None or found[0] < time.time():
            raise SigningError(
                "That challenge was used already, or has expired.", "Press the button again."
            )
        return found[1:]
