"""Checking the ledger against its signatures. The ledger file can be edited; they cannot."""

from collections.abc import Iterator
from functools import cache, cached_property
from typing import TYPE_CHECKING

from skillgate.agents.disk.survey import root_of
from skillgate.agents.enforce.gate import Gate, authority_of
from skillgate.agents.ledger.records import NOTED, POLICY, Signed
from skillgate.core.approval.requirement import Requirement
from skillgate.core.approval.verdict import is_exempt
from skillgate.core.model import ABSENT, Approval, Change, Decision, File, Snapshot, Unit, UnitType
from skillgate.core.policy import Policy
from skillgate.core.text import count

if TYPE_CHECKING:
    from skillgate.agents.enforce.accepting import Proof

# What is signed at install: one list of every unit that was there, so a key is asked for once.
ADOPTION = Unit(UnitType.SUPPORT, "adopted at install")


def adoption_list(digests: dict[Unit, str]) -> Snapshot:
    lines = (_line(unit, digest) for unit, digest in sorted(digests.items()))
    return Snapshot.of("", [File.of("adopted", b"".join(lines))])


class Audit:
    """It remembers each signature that it has checked, so make one for each look at a gate."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._envelope = cache(gate.store.envelope)
        self._adopted = cache(self._read_adoption)

    @cached_property
    def _trust(self) -> "Proof":
        from skillgate.agents.enforce.accepting import Proof

        return Proof(self._gate)

    def unverified(self) -> Iterator[tuple[Unit, str]]:
        """Each unit whose signed state lacks signatures that count today, and why."""
        for unit in self._gate.ledger.units():
            in_use = unit in NOTED or self._gate.survey.root(unit.path)
            if in_use and (fault := self.fault(unit)):
                yield unit, fault

    def fault(self, unit: Unit) -> str | None:
        gate, state = self._gate, self._gate.signed(unit)
        if state.digest == ABSENT or is_exempt(Change(unit, state, state), gate.authority.policy):
            return None
        return next(self._faults(gate.ledger.signed[unit]), None)

    def _faults(self, signed: Signed) -> Iterator[str]:
        """Each check relies on those before it, so only the first fault may be taken."""
        if signed.receipt:
            yield from self._trust.doubts(signed.unit, signed.receipt)
            return
        if not signed.approvals:
            yield "there is none"
        for name in signed.approvals:
            approval = self.checked(name, ADOPTION if signed.adopted else signed.unit)
            if not approval.valid:
                yield approval.reason
            elif signed.adopted:
                if _line(signed.unit, signed.digest) not in self._adopted(approval.after):
                    yield "this is not what was adopted"
            elif (approval.after, approval.decision) != (signed.digest, Decision.APPROVE):
                yield "it is for other content"
        if not signed.adopted:
            yield from self._shortfall(signed)

    def _shortfall(self, signed: Signed) -> Iterator[str]:
        """Why the approvals met the requirement of no policy that could have applied them."""
        gate, unit = self._gate, signed.unit
        approvals = [self.checked(name, unit) for name in signed.approvals]
        statements = filter(None, (self._envelope(name).said for name in signed.approvals))
        rating = max(statement.by_unit[unit].rating for statement in statements)
        last = max(approvals, key=lambda approval: approval.time)
        change = Change(unit, gate.store.snapshot(root_of(unit), last.before), gate.signed(unit))
        for policy in self._policies_for(unit, last):
            needed = Requirement.of(change, rating, policy, gate.authority.reviewers, None)
            counted = len(needed.chains(last.before, approvals).signers(signed.digest))
            if counted >= needed.quorum:
                return
        yield f"it needed {count(needed.quorum, 'reviewer')}, and has {counted}"

    def _policies_for(self, unit: Unit, last: Approval) -> Iterator[Policy]:
        """Those in force since a change's last signature. The ledger's own dates prove nothing."""
        if unit == POLICY and last.before != ABSENT:
            yield self._policy(last.before)
            return
        yield self._gate.authority.policy
        # Whoever signed a change to the policy saw its before-state in force at that time.
        changes = (held for held in self._gate.ledger.held.values() if held.unit == POLICY)
        for name in (name for held in changes for name in held.approvals):
            approval = self.checked(name, POLICY)
            if approval.valid and approval.time >= last.time and approval.before != ABSENT:
                yield self._policy(approval.before)

    def _policy(self, digest: str) -> Policy:
        store = self._gate.store
        return authority_of(store.filled(store.snapshot(POLICY.path, digest))).policy

    def checked(self, name: str, unit: Unit) -> Approval:
        authority = self._gate.authority
        return self._envelope(name).check(unit, authority.policy.id, authority.reviewers)

    def _read_adoption(self, digest: str) -> frozenset[bytes]:
        (file,) = self._gate.store.snapshot("", digest).files
        return frozenset(b"".join(self._gate.store.chunks(file)).splitlines(keepends=True))


def _line(unit: Unit, digest: str) -> bytes:
    return f"{digest} {unit.type} {unit.path!a}\n".encode()
