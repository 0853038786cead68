"""Invitations. Each proposes one passkey, and then shows how far that has come."""

import secrets
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from skillgate.core import limits
from skillgate.core.approval import passkey
from skillgate.core.approval.reviewers import Signer
from skillgate.core.errors import UsageError
from skillgate.web.challenges import Answer
from skillgate.web.inbox import Inbox

_ANOTHER = "Nothing was enrolled. Use this link again with another device or password manager."


@dataclass(frozen=True)
class Invitation:
    name: str
    code: str = ""  # of the passkey, once it is made
    said: str = ""
    commands: tuple[str, ...] = ()


class Enrolment:
    def __init__(self, inbox: Inbox) -> None:
        self._inbox, self._keeping = inbox, inbox.keeping

    def invite(self, name: str) -> str:
        secret = secrets.token_urlsafe(24)
        self._keeping.put(secret, Invitation(name), limits.INVITATION_SECONDS)
        return secret

    def invitation(self, secret: str) -> Invitation:
        if invitation := self._keeping.get(Invitation, secret):
            return invitation
        raise UsageError("This invitation has expired, or is incomplete.", "Ask for a new one.")

    def counts(self, invitation: Invitation) -> bool:
        """Tell whether the reviewers have admitted an invitation's passkey."""
        lists = self._inbox.reviewers().values()
        return any(
            s.key.code == invitation.code for each in lists for s in each.of(invitation.name)
        )

    def enrol(self, secret: str, spki: bytes, trial: bytes, answer: Answer) -> None:
        """Propose a new passkey, if its signature of a trial message is one that would count."""
        invitation = self.invitation(secret)
        if invitation.code:
            raise UsageError("This invitation has been used.", "Ask for a new one.")
        key = passkey.public_key(spki, urlsplit(answer.origin).hostname or "")
        if key is None:
            raise UsageError("That passkey is not of the kind ES256.", _ANOTHER)
        signer = Signer(invitation.name, key)
        if not (found := answer.signature(trial, [signer])):
            raise UsageError("OpenSSH cannot check the signatures of that passkey.", _ANOTHER)
        if fault := passkey.fault(found[1], [answer.origin]):
            raise UsageError(f"Its signatures would not count: {fault}.", _ANOTHER)
        left = self._inbox.propose(signer, answer.origin)
        used = replace(invitation, code=key.code, said=left.said, commands=left.commands)
        self._keeping.put(secret, used, limits.REMEMBERED_SECONDS)
