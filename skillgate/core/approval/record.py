"""The signed record of the reviews that a merged pull request had on its forge.

No person signs it. A recorder does, with a key that the policy lists for this alone. It says only
what the forge reported, and the audit decides whether that was enough. docs/approval-format.md
defines it.
"""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from skillgate import __version__
from skillgate.core.approval import ssh, statement
from skillgate.core.approval.authority import Authority
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.platform import Attestation
from skillgate.core.approval.reviewers import Signer
from skillgate.core.approval.statement import MalformedStatementError, matching, text
from skillgate.core.model import Unit, UnitType
from skillgate.core.policy.forge import FORGES

FORMAT = 1
_PREDICATE_TYPE = "urn:skillgate:forge-review"


class Shown(NamedTuple):
    """What the forge's diff showed of one unit."""

    unit: Unit
    before: str
    after: str


@dataclass(frozen=True)
class Record:
    gate: str
    pull_request: int
    author: str  # a login
    base: str  # the branch's commit before the merge
    merged: str  # its commit after the merge, so that the record counts nowhere else
    time: str  # of the merge
    reviews: Attestation
    subjects: tuple[Shown, ...]

    def encode(self) -> bytes:
        """Return the bytes that are signed and stored."""
        predicate = {
            "format": FORMAT,
            "tool": __version__,
            "gate": self.gate,
            "forge": self.reviews.forge,
            "pull_request": self.pull_request,
            "author": self.author,
            "head": self.reviews.commit,
            "base": self.base,
            "merged": self.merged,
            "time": self.time,
            "approved": self.reviews.approved,
            "rejected": self.reviews.rejected,
        }
        return statement.in_toto(_PREDICATE_TYPE, list(map(_encoded, self.subjects)), predicate)

    @classmethod
    def decode(cls, content: bytes) -> Self:
        """Read a record, and check no signature. Raises MalformedStatementError."""
        try:
            document = json.loads(content)
            said = document["predicate"]
            kind = document["_type"], document["predicateType"], said["format"]
            is_known = kind == (statement.STATEMENT_TYPE, _PREDICATE_TYPE, FORMAT)
            if is_known and said["forge"] in FORGES:
                logins = (tuple(map(text, said[key])) for key in ("approved", "rejected"))
                approved, rejected = logins
                return cls(
                    pull_request=int(said["pull_request"]),
                    reviews=Attestation(text(said["head"]), approved, rejected, said["forge"]),
                    subjects=tuple(map(_shown, document["subject"])),
                    **{
                        key: text(said[key]) for key in ("gate", "author", "base", "merged", "time")
                    },
                )
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
            raise MalformedStatementError("it is not a well-formed record") from error
        raise MalformedStatementError(statement.UNKNOWN_FORMAT)

    def is_signed(self, envelope: Envelope, authority: Authority) -> bool:
        """Return whether a gate's recorder signed this record, whose bytes the envelope holds."""
        key = authority.recorder(self.reviews.forge)
        if key is None or self.gate != authority.policy.id:
            return False
        return ssh.verify(envelope.statement, envelope.signature, [Signer("recorder", key)]) is None


def _encoded(shown: Shown) -> dict[str, Any]:
    return statement.in_toto_subject(shown.unit, shown.after, before=shown.before)


def _shown(entry: Any) -> Shown:
    details = entry["annotations"]
    return Shown(
        Unit(UnitType(details["unit_type"]), text(entry["name"])),
        matching(statement.DIGEST, details["before"]),
        matching(statement.DIGEST, "sha256:" + entry["digest"]["sha256"]),
    )
