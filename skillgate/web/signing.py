"""Turns a decision on a page into a passkey's challenge, and its answer into a signature."""

import secrets
import time
from collections.abc import Mapping
from typing import Generic, NamedTuple, TypeVar
from urllib.parse import urlsplit

from skillgate.core import limits
from skillgate.core.approval import passkey, ssh
from skillgate.core.approval.desk import Choice, told
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.reviewers import Signer
from skillgate.core.errors import SigningError, UsageError
from skillgate.core.model import Decision, Unit
from skillgate.web.inbox import GoneError, Inbox, Proposal

_T = TypeVar("_T")
_MOST_TICKETS = 1000
_PAGE_SECONDS = 7 * 86_400


class MovedError(SigningError):
    def __init__(self) -> None:
        super().__init__("This changed while the page was open.", "Nothing was signed.")


class Tickets(Generic[_T]):
    """A store that keeps each value for a limited time, under a name that cannot be guessed."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._kept = seconds, dict[str, tuple[float, _T]]()

    def issue(self, value: _T) -> str:
        if len(self._kept) >= _MOST_TICKETS:
            del self._kept[next(iter(self._kept))]
        self._kept[ticket := secrets.token_urlsafe(24)] = time.time() + self._seconds, value
        return ticket

    def peek(self, ticket: str) -> _T | None:
        expiry, value = self._kept.get(ticket, (0, None))
        return value if time.time() < expiry else None

    def spend(self, ticket: str) -> _T | None:
        value = self.peek(ticket)
        self._kept.pop(ticket, None)
        return value


class View(NamedTuple):
    """The changes that one page showed."""

    name: str
    ids: set[str]
    digests: dict[Unit, str]


class _Prepared(NamedTuple):
    view: View
    reviewer: str
    statement: bytes


class Signing:
    """The steps of signing in a browser. They run one at a time, on the server's one worker."""

    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self._views = Tickets[View](_PAGE_SECONDS)
        self._prepared = Tickets[_Prepared](limits.CHALLENGE_SECONDS)
        self.invitations = Tickets[str](limits.INVITATION_SECONDS)

    def show(self, name: str, earlier: str) -> tuple[Proposal, str]:
        """Return a proposal, with what is new since an `earlier` view, and this view's ticket."""
        if name not in (entry.name for entry in self._inbox.entries()):
            raise GoneError
        before = self._views.peek(earlier)
        with self._inbox.open(name, before.digests if before else {}) as proposal:
            changes = [judgement.review.change for judgement in proposal.report.changes]
            digests = {change.unit: change.after.digest for change in changes}
            return proposal, self._views.issue(View(name, proposal.ids, digests))

    def prepare(
        self, ticket: str, reviewer: str, decisions: Mapping[str, Decision], note: str
    ) -> tuple[str, bytes]:
        """Prepare the statement to sign. Return its ticket, and the challenge for the passkey."""
        if not (view := self._views.peek(ticket)):
            raise UsageError("This page is too old.", "Reload it.")
        self._inbox.refresh()
        with self._inbox.open(view.name, {}) as proposal:
            _require_unmoved(view, proposal)
            choices = [Choice(c, decisions[c.id]) for c in proposal.waiting if c.id in decisions]
            if not choices:
                raise UsageError("Nothing that still waits was chosen.", "Reload the page.")
            statement = proposal.desk.prepare(choices, reviewer, note)
        prepared = _Prepared(view, reviewer, statement)
        return self._prepared.issue(prepared), passkey.challenge(statement)

    def accept(self, ticket: str, origin: str, assertion: passkey.Assertion) -> list[str]:
        """Check the passkey's answer and record the decisions. Say what was done, in sentences."""
        if not (prepared := self._prepared.spend(ticket)):
            raise SigningError("That challenge was used already, or has expired.", "Confirm again.")
        view, reviewer, statement = prepared
        self._inbox.refresh()
        with self._inbox.open(view.name, {}) as proposal:
            _require_unmoved(view, proposal)
            desk, cases = proposal.desk, proposal.waiting
            # An assertion does not say which key made it.
            for signer in desk.authority.reviewers.of(reviewer):
                signature = passkey.wrap(signer.key, origin, assertion)
                if signer.key.site and ssh.verify(statement, signature, [signer]) is None:
                    outcomes = desk.accept(cases, Envelope(statement, signature))
                    return [*told(outcomes), *proposal.deliver()]
        raise SigningError(
            f"That is not a current passkey of {reviewer}.", "Check the name, and choose another."
        )

    def enrol(self, invitation: str, origin: str, spki: bytes) -> tuple[str, str]:
        """Propose a new passkey. Return its code, and a sentence on where it waits for review."""
        key = passkey.public_key(spki, urlsplit(origin).hostname or "")
        if key is None:
            raise UsageError("That passkey is not of the kind ES256.", "Use another device.")
        if not (name := self.invitations.peek(invitation)):
            raise UsageError("This link has been used, or has expired.", "Ask for a new one.")
        where = self._inbox.propose(Signer(name, key), origin)
        self.invitations.spend(invitation)
        return key.code, where


def _require_unmoved(view: View, proposal: Proposal) -> None:
    if proposal.ids != view.ids:
        raise MovedError
