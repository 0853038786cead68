"""Gathering a ledger's evidence for `standing`. The ledger can be edited, and signatures cannot.

Every statement is checked against today's reviewers, and every receipt against the history of the
repository that it names.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from itertools import pairwise, takewhile

from skillgate.agents.ledger import adoption_list
from skillgate.agents.ledger.ledger import Ledger, authority_of
from skillgate.agents.ledger.mirrors import mirrors, shape_of
from skillgate.agents.ledger.records import Held, Receipt, Version
from skillgate.agents.ledger.units import NOTED, POLICY, root_of
from skillgate.core.analyser import Analyser
from skillgate.core.approval.authority import Authority
from skillgate.core.approval.requirement import Requirement, anyone_suffices
from skillgate.core.approval.verdict import is_exempt, signatures_on
from skillgate.core.errors import SkillgateError
from skillgate.core.evidence import (
    Adoption,
    Exemption,
    Grounds,
    NoGrounds,
    Signatures,
    Transition,
    Voucher,
)
from skillgate.core.model import (
    ABSENT,
    Approval,
    Change,
    Decision,
    Revocations,
    Severity,
    Snapshot,
    Standing,
    State,
    Unit,
)
from skillgate.core.policy import Policy
from skillgate.core.standing import Evidence, standing, standing_after
from skillgate.repo.trust.catalogue import Catalogue


class Verifier:
    """Checks a ledger's signatures. It remembers each, so make one for each look at a ledger."""

    def __init__(
        self, ledger: Ledger, analyser: Analyser | None, proposed: Authority | None = None
    ) -> None:
        """Judge by the policy in force, or as if a `proposed` one had just been approved.

        With no analyser it reads no source's history, which is enough for `lapse`.
        """
        self._ledger, self._analyser, self._proposed = ledger, analyser, proposed
        self._envelope = cache(ledger.store.envelope)
        self._adopted = cache(lambda digest: adoption_list.read(ledger.store, digest))
        self._policy = cache(self._read_policy)

    @property
    def _authority(self) -> Authority:
        return self._proposed or self._ledger.authority

    def standing(self, unit: Unit) -> Standing:
        """Return the standing of a unit's version in use, given all that led to it."""
        if fault := self.fault(unit):
            return fault
        counting = [self._transition(version) for version, _ in self.lineage(unit)]
        state = self._ledger.signed(unit)
        if not counting:  # It has no fault, so the policy exempts it.
            return standing_after(Change(unit, state, state), Exemption())
        return standing(unit, state, Evidence(reversed(counting)))

    def fault(self, unit: Unit) -> Standing | None:
        """Return the standing of a unit's version in use, if that is not one that passes.

        This checks only the last signatures. Nobody can approve a change on top of a version that
        has a fault, so those signatures also attest that their base had none at the time.
        A removal needs signatures like any other version.
        """
        state = self._ledger.state(unit, self._ledger.records.last_content(unit))
        if revoked := self._ledger.revoked(unit, self._ledger.signed(unit)):
            return revoked
        if not state.files or is_exempt(Change(unit, state, state), self._authority.policy):
            return None
        found = self.standing_of(self._ledger.records.signed[unit])
        return None if found.passes else found

    def lapse(self, version: Version) -> Standing | None:
        """Return the standing of a version that the agent was given, if it no longer passes.

        A source's history was read when its version was accepted, and is not read again here.
        """
        state, policy = self._ledger.state(version.unit, version.digest), self._authority.policy
        sources = (trusted.gate for trusted in policy.trusted_by_agent)
        if version.receipt and version.receipt.gate in sources:
            return None
        if is_exempt(Change(version.unit, state, state), policy):
            return None
        found = self.standing_of(version)
        return None if found.passes else found

    def standing_of(self, version: Version) -> Standing:
        """Return the standing of any version, for one who trusts what it was compared with."""
        state = self._ledger.state(version.unit, version.digest)
        if revoked := self._ledger.revoked(version.unit, state):
            return revoked
        return standing(version.unit, state, Evidence([self._transition(version)]))

    def falling_with(self, named: Revocations) -> Revocations:
        """Add to some revoked versions each that the agent was given as a step from one."""
        evidence = Evidence((), named)
        for version in self._ledger.records.every_version():
            if version.unit not in NOTED:
                for before, after in pairwise(self._steps_to(version)):
                    # It falls whether or not its own signatures count today.
                    evidence.add(Transition(version.unit, before, after, (), Adoption()))
        return evidence.revocations

    def _steps_to(self, version: Version) -> list[str]:
        """List the digests that a version's reviewers went through, which end with its own."""
        receipt = version.receipt
        if receipt and receipt.gate in self._branches:
            _, branch = self._branches[receipt.gate]
            found = branch.at(receipt.commit, receipt.path, shape_of(version.unit))
            if found and found.digest == version.digest:
                return [ABSENT, *reversed(list(branch.lineage(found)))]
        return [version.before, version.digest]

    def lineage(self, unit: Unit) -> Iterator[tuple[Version, Standing]]:
        """Give the versions that lead to the one in use, newest first, as far as they count.

        What came before is taken on trust, as it was by the reviewers who built on it.
        """
        wanted = self._ledger.records.digest(unit)
        for version in reversed(self._ledger.records.versions.get(unit, [])):
            if wanted == ABSENT or version.digest != wanted:
                return
            if not (found := self.standing_of(version)).is_good:
                return
            yield version, found
            wanted = version.before

    def approvals(self, held: Held) -> list[Approval]:
        """Check each signed decision on a change."""
        names = self._ledger.records.statements(held)
        return [replace(self.checked(name, held.unit), path=name) for name in names]

    def is_rejected(self, held: Held) -> bool:
        """Whether a rejection with a signature that counts stands against a change."""
        if not (approvals := self.approvals(held)):
            return False
        change, authority = self._ledger.change(held), self._authority
        requirement = Requirement.of(
            change, Severity.CRITICAL, authority.policy, authority.reviewers, held.author
        )
        found = standing_after(change, signatures_on(change, approvals, requirement))
        return found.state is State.REJECTED

    def passed_but_unapplied(self) -> Iterator[Held]:
        """Give each change that had all its signatures, and that the events never put in use."""
        records = self._ledger.records
        versions = records.every_version()
        applied = {(version.unit, name) for version in versions for name in version.statements}
        for held in records.held.values():
            names = records.statements(held)
            if not names or any(
                (held.unit, n) in applied or n in records.interrupted for n in names
            ):
                continue
            change = self._ledger.change(held)
            signatures = self._signatures(change, names)
            # The quorum may have been lowered since, so it must have passed under every policy.
            by_policy = (replace(signatures, requirements=(r,)) for r in signatures.requirements)
            if all(standing_after(change, each).is_good for each in by_policy):
                yield held

    def checked(self, statement: str, unit: Unit) -> Approval:
        authority = self._authority
        envelope = self._envelope(statement)
        approval = envelope.check(unit, authority.policy.id, authority.reviewers)
        if not (envelope.statement and envelope.signature):
            return replace(approval, valid=False, reason="its statement or signature is missing")
        return approval

    def _transition(self, version: Version) -> Transition:
        unit, after = version.unit, self._ledger.state(version.unit, version.digest)
        whole = Change(unit, Snapshot(root_of(unit)), after)
        if version.receipt:
            return Transition.of(whole, self._voucher(version, version.receipt))
        if version.adopted:
            return Transition.of(whole, self._adoption(version))
        change = Change(unit, self._ledger.state(unit, version.before), after)
        return Transition.of(change, self._signatures(change, version.statements))

    def _adoption(self, version: Version) -> Grounds:
        approval = self.checked(version.statements[0], adoption_list.ADOPTION)
        if not approval.valid:
            return NoGrounds(f"its adoption does not count, because {approval.reason}")
        is_approved = approval.decision is Decision.APPROVE
        if not is_approved or self._adopted(approval.after).get(version.unit) != version.digest:
            return NoGrounds("this is not what was adopted")
        is_first = self._ledger.records.given[version.unit][0].event is version.event
        policies = self._policies_for(version.unit, ABSENT, approval.time)
        if not is_first and not any(map(anyone_suffices, policies)):
            return NoGrounds("one reviewer adopted it again, and the policy asks for more")
        return Adoption()

    def _signatures(self, change: Change, names: tuple[str, ...]) -> Signatures:
        approvals = [self.checked(name, change.unit) for name in names]
        statements = (self._envelope(name).said for name in names)
        ratings = (
            said.by_unit[change.unit].rating
            for said, approval in zip(statements, approvals, strict=True)
            if said and approval.valid
        )
        rating = max(ratings, default=Severity.CRITICAL)
        signed_at = max((approval.time for approval in approvals if approval.valid), default="")
        reviewers = self._authority.reviewers
        requirements = (
            Requirement.of(change, rating, policy, reviewers, None)
            for policy in self._policies_for(change.unit, change.before.digest, signed_at)
        )
        return signatures_on(change, approvals, *requirements)

    def _policies_for(self, unit: Unit, before: str, signed_at: str) -> Iterator[Policy]:
        """Give each policy that was in force at some time since a version's last signature.

        The ledger's own dates prove nothing. But whoever signed a change to the policy saw its
        before-state in force at that time.
        """
        if unit == POLICY and before != ABSENT:
            yield self._policy(before)
            return
        yield self._ledger.authority.policy
        if self._proposed:
            yield self._proposed.policy
        for approval in self._policy_approvals:
            if approval.valid and approval.time >= signed_at and approval.before != ABSENT:
                yield self._policy(approval.before)

    @cached_property
    def _policy_approvals(self) -> list[Approval]:
        """The signatures on the edits to the policy that took effect."""
        edits = (each for each in self._ledger.records.versions[POLICY] if not each.adopted)
        names = (name for version in edits for name in version.statements)
        return [self.checked(name, POLICY) for name in names]

    def _read_policy(self, digest: str) -> Policy:
        return authority_of(self._ledger.store.filled(self._ledger.state(POLICY, digest))).policy

    def _voucher(self, version: Version, receipt: Receipt) -> Grounds:
        unknown = NoGrounds(f"no trusted repository vouches for it at {receipt.commit[:12]}")
        if receipt.gate not in self._branches:
            return unknown
        trusted, branch = self._branches[receipt.gate]
        # After a new `trust`, the trusted commit stands for any that the branch no longer has.
        commit = receipt.commit if branch.position(receipt.commit) >= 0 else trusted
        if any(branch.is_later(each.commit, commit) for each in self._receipts_before(version)):
            return NoGrounds("its receipt is older than one that the agent had already")
        found = branch.at(commit, receipt.path, shape_of(version.unit))
        if not (found and found.standing.is_good) and branch.is_later(trusted, commit):
            commit, found = trusted, branch.at(trusted, receipt.path, shape_of(version.unit))
        if found is None or found.digest != version.digest or not found.standing.is_good:
            return unknown
        if not found.ungated:
            return Voucher(found.standing)
        return Adoption() if receipt.ungated or commit == trusted else unknown

    def _receipts_before(self, version: Version) -> list[Receipt]:
        past = self._ledger.records.versions.get(version.unit, [])
        earlier = list(takewhile(lambda each: each is not version, past))
        has_fallen = len(earlier) == len(past)
        return [] if has_fallen else [each.receipt for each in earlier if each.receipt]

    @cached_property
    def _branches(self) -> dict[str, tuple[str, Catalogue]]:
        """The trusted commit and the catalogue of each source that can be read, by its gate."""
        if self._analyser is None:
            return {}
        branches = {}
        for mirror in mirrors(self._ledger):
            with suppress(SkillgateError):
                catalogue = mirror.catalogue(self._analyser, read_only=True)
                branches[mirror.trusted.gate] = mirror.trusted.commit, catalogue
        return branches
