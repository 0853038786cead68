"""Who may read: a listed reviewer who signed in by passkey, or a guest with a one-time link.

A session only lets someone read and ask. Each decision takes a signature of its own.
"""

import secrets
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from skillgate.core import limits
from skillgate.core.approval import passkey
from skillgate.core.errors import SigningError, UsageError
from skillgate.web.challenges import Answer, Challenge, Challenges
from skillgate.web.inbox import Inbox


@dataclass(frozen=True)
class Link:
    """A one-time link. Nobody knows whose it is, so it rests on every key that was listed."""

    keys: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # fingerprints, by gate


@dataclass(frozen=True)
class Session:
    name: str = ""  # empty for a guest
    fingerprint: str = ""
    link: Link = field(default_factory=Link)  # the one that let a guest in


class Reader(NamedTuple):
    """Whoever made a request."""

    name: str  # empty for a guest, who cannot decide
    identity: str  # the name, or a guest's session
    gates: Collection[str]


class Access:
    def __init__(self, inbox: Inbox) -> None:
        self._inbox, self._keeping = inbox, inbox.keeping
        self._challenges = Challenges[None]()

    def reader(self, token: str) -> Reader | None:
        """Return the holder of a session. It ends as soon as a key that it rests on is removed."""
        if (session := self._keeping.get(Session, token)) is None:
            return None
        if not session.name:
            gates = self._opened_by(session.link)
            return Reader("", token, gates) if gates else None
        gates = {
            gate
            for gate, listed in self._inbox.reviewers().items()
            for signer in listed.of(session.name)
            if signer.key.fingerprint == session.fingerprint and signer.counts_on(date.today())
        }
        return Reader(session.name, session.name, gates) if gates else None

    def _keys(self) -> dict[str, tuple[str, ...]]:
        today = date.today()
        return {
            gate: tuple(each.key.fingerprint for each in listed.signers if each.counts_on(today))
            for gate, listed in self._inbox.reviewers().items()
        }

    def _opened_by(self, link: Link) -> set[str]:
        """Return the gates that have lost no key since a link was made."""
        now = self._keys()
        return {gate for gate in link.keys.keys() & now if set(link.keys[gate]) <= set(now[gate])}

    def new_link(self) -> str:
        secret = secrets.token_urlsafe(24)
        self._keeping.put(secret, Link(self._keys()), limits.INVITATION_SECONDS)
        return secret

    def follow_link(self, secret: str) -> str:
        """Use up a link, and return the token of a guest's session."""
        if (link := self._keeping.spend(Link, secret)) is None:
            raise UsageError(
                "That link has been used, or has expired.", "Sign in, or get a new one."
            )
        if not self._opened_by(link):
            raise UsageError(
                "A reviewer's key has been removed since that link was made.", "Get a new link."
            )
        return self._start(Session(link=link))

    def challenge(self) -> Challenge:
        # This is not JSON, so its signature can never pass for a decision.
        return self._challenges.issue(f"skillgate sign-in {secrets.token_hex()}".encode(), None)

    def message(self, ticket: str) -> bytes:
        """Use up a challenge, and return the bytes that its answer must have signed."""
        return self._challenges.spend(ticket)[0]

    def sign_in(self, answer: Answer) -> str:
        """Check a passkey's answer, and return the token of its reviewer's session."""
        message, fault = self.message(answer.ticket), None
        for listed in self._inbox.reviewers().values():
            if found := answer.signature(message, listed.signers):
                signer, signature = found
                if not (fault := passkey.fault(signature, listed.origins)):
                    return self._start(Session(signer.name, signer.key.fingerprint))
        if fault:
            raise SigningError(
                f"You are not signed in: {fault}.", "Use the address you enrolled at."
            )
        raise SigningError(
            "That passkey is not a current reviewer's here.",
            "If you have just made it, open your invitation again: it says what is left to do.",
        )

    def sign_out(self, token: str) -> None:
        self._keeping.spend(Session, token)

    def _start(self, session: Session) -> str:
        self._keeping.put(token := secrets.token_urlsafe(32), session, limits.SESSION_SECONDS)
        return token
