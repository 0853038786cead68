"""The signed statements that take an approval back, and that lift such a revocation.

Nothing here knows of Git, so a repository and an agent's ledger keep the same statements.
docs/approval-format.md defines them. To make and to take in one:

    envelope = Envelope.seal(Revocation(gate, reviewer, note, targets).encode(), key)
    register = Register()
    problem = register.add(envelope, authority)  # "" if it counts
    register.revocations()                       # the value that `Evidence` takes
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from skillgate import __version__
from skillgate.core.approval import statement
from skillgate.core.approval.authority import Authority
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.reviewers import PublicKey
from skillgate.core.approval.statement import MalformedStatementError, matching, text
from skillgate.core.model import ABSENT, Fall, Revocations, Unit, UnitType
from skillgate.core.regex import regex

FORMAT = 1
_PREDICATE_TYPE = "urn:skillgate:revocation"
_TEXTS = ("gate", "reviewer", "note", "time", "nonce", "approvals_of")
_ID = regex(r"|[0-9a-f]{16}")


class Target(NamedTuple):
    """A version that a revocation names. It falls under any name, so `unit` only describes it."""

    unit: Unit
    digest: str
    through: str = ""  # the revoked digest that it is a step from, if that is why it falls


@dataclass(frozen=True)
class Revocation:
    """What one reviewer signs to take trust away, or to give it back. There are three kinds.

    - With `targets` alone, it revokes those versions.
    - With `approvals_of`, it also revokes that reviewer's approvals from `since` up to itself.
      Its `targets` are the versions that fell by this when it was signed.
    - With `lifts`, it is one signature towards lifting the revocation that has that id.
    """

    gate: str
    reviewer: str  # who signs it
    note: str
    targets: tuple[Target, ...] = ()
    approvals_of: str = ""
    since: str = ""  # a commit
    lifts: str = ""
    as_of: str = ""  # the commit of the branch from which `targets` were worked out
    time: str = field(default_factory=statement.now)  # the signer's claim, which orders nothing
    nonce: str = field(default_factory=lambda: os.urandom(16).hex())

    def encode(self) -> bytes:
        """Return the bytes that are signed and stored."""
        predicate: dict[str, Any] = {"format": FORMAT, "tool": __version__}
        predicate |= {key: getattr(self, key) for key in (*_TEXTS, "since", "lifts", "as_of")}
        return statement.in_toto(
            _PREDICATE_TYPE, [_encoded(target) for target in self.targets], predicate
        )

    @classmethod
    def decode(cls, content: bytes) -> Self:
        """Read a statement, and check no signature. Raises MalformedStatementError."""
        try:
            document = json.loads(content)
            predicate = document["predicate"]
            kind = document["_type"], document["predicateType"], predicate["format"]
            if kind == (statement.STATEMENT_TYPE, _PREDICATE_TYPE, FORMAT):
                said = cls(
                    targets=tuple(map(_target, document["subject"])),
                    since=matching(statement.COMMIT, predicate["since"]),
                    as_of=matching(statement.COMMIT, predicate["as_of"]),
                    lifts=matching(_ID, predicate["lifts"]),
                    **{key: text(predicate[key]) for key in _TEXTS},
                )
                if bool(said.lifts) == bool(said.targets or said.approvals_of):
                    raise ValueError("it must either revoke or lift")
                return said
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise MalformedStatementError("it is not a well-formed revocation") from error
        raise MalformedStatementError(statement.UNKNOWN_FORMAT)


def id_of(envelope: Envelope) -> str:
    """Return the id by which people, and a lift, name a revocation."""
    return envelope.hash[:16]


def is_lift(envelope: Envelope) -> bool:
    """Return whether a statement claims to lift a revocation."""
    try:
        return bool(Revocation.decode(envelope.statement).lifts)
    except MalformedStatementError:
        return False


class Register:
    """The revocations and lifts of one gate. Add them in the order in which they were stored.

    1. A revocation counts if one reviewer, listed when it arrives, signed it for this gate.
       It stands when that reviewer leaves, and when its file is deleted.
    2. It is lifted once the highest quorum of reviewers have each signed a lift.
    3. A revocation of a reviewer's approvals is not lifted by any key that they had when it
       arrived, since that key may be stolen. A key that they get later counts.
    """

    def __init__(self) -> None:
        self.statements: dict[str, Revocation] = {}  # each that counts, lifts too, by its id
        self.lifted: set[str] = set()
        self.lifters: dict[str, set[str]] = defaultdict(set)  # by the id of the revocation
        self._suspect_keys: dict[str, set[PublicKey]] = {}

    def add(self, envelope: Envelope, authority: Authority, *, on_trust: bool = False) -> str:
        """Take in a statement. Return "" if it counts, and otherwise a clause that says why not.

        `authority` is the gate as it was when the statement arrived. With `on_trust`, the
        signature is not checked: the caller trusts the place where it found the statement.
        """
        try:
            said = Revocation.decode(envelope.statement)
        except MalformedStatementError as error:
            return str(error)
        if said.gate != authority.policy.id:
            return "it was made for another repository or agent"
        if said.lifts and said.lifts not in self.statements:
            return f"there is no revocation {said.lifts} to lift"
        if not on_trust and (problem := self._signature_fault(envelope, said, authority)):
            return problem
        if id_of(envelope) in self.statements:
            return ""
        self.statements[id_of(envelope)] = said
        if said.lifts:
            self.lifters[said.lifts].add(said.reviewer)
            listed = self.lifters[said.lifts].intersection(authority.reviewers.names)
            if len(listed) >= authority.policy.quorum.highest:  # 2
                self.lifted.add(said.lifts)
        elif said.approvals_of:
            signers = authority.reviewers.of(said.approvals_of)
            self._suspect_keys[id_of(envelope)] = {signer.key for signer in signers}
        return ""

    def in_force(self) -> Iterator[tuple[str, Revocation]]:
        """Give each revocation that is not lifted, with its id."""
        for name, said in self.statements.items():
            if not said.lifts and name not in self.lifted:
                yield name, said

    def revocations(self, approvals: Mapping[str, str] | None = None) -> Revocations:
        """Return the versions that the revocations in force name.

        Only a store knows in which order its approvals came. So it gives `approvals`: the
        `Approval.path` of each one that a revocation takes back, with that revocation's id.
        """
        fallen: dict[str, Fall] = {}
        for name, said in self.in_force():
            for unit, digest, through in said.targets:
                fallen.setdefault(digest, self._fall(name).of(unit, through))
        taken_back = {path: self._fall(name) for path, name in (approvals or {}).items()}
        return Revocations(fallen, taken_back)

    def _fall(self, name: str) -> Fall:
        said = self.statements[name]
        return Fall(name, said.reviewer, said.note, said.approvals_of)

    def _signature_fault(self, envelope: Envelope, said: Revocation, authority: Authority) -> str:
        if problem := envelope.signature_fault(said.reviewer, authority.reviewers):  # 1
            return problem
        suspect = self._suspect_keys.get(said.lifts, set())
        if suspect and envelope.signature_fault(said.reviewer, authority.reviewers, suspect):  # 3
            return (
                f"it takes back the approvals of {said.reviewer}, "
                "who can help to lift it only with a key that was listed after it"
            )
        return ""


def _encoded(target: Target) -> dict[str, Any]:
    return statement.in_toto_subject(target.unit, target.digest, through=target.through)


def _target(entry: Any) -> Target:
    details = entry["annotations"]
    unit = Unit(UnitType(details["unit_type"]), text(entry["name"]))
    digest = matching(statement.DIGEST, "sha256:" + entry["digest"]["sha256"])
    if unit.type is UnitType.POLICY or digest == ABSENT:
        raise ValueError("neither the gate nor a removal can be revoked")
    return Target(unit, digest, text(details["through"]))
