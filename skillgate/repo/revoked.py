"""What revocations mean for one proposal.

Only an audit of the base can tell which versions fell with a revoked one, and which statements
counted when they came. That takes time, so the statements are first read unchecked, and the audit
runs only if they could bear on the proposal or on what the base holds.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from skillgate.core.analyser import Analyser
from skillgate.core.approval import revocation_store, stops
from skillgate.core.approval.authority import Authority
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.revocation import Register, Revocation, id_of, is_lift
from skillgate.core.approval.statement import UNKNOWN_FORMAT, MalformedStatementError
from skillgate.core.approval.verdict import is_exempt
from skillgate.core.errors import PolicyError, SourceError
from skillgate.core.evidence import Adoption
from skillgate.core.layout import REVOCATIONS, is_under
from skillgate.core.model import (
    ABSENT,
    Approval,
    Change,
    Fall,
    Review,
    Revocations,
    Unit,
    UnitType,
    Verdict,
)
from skillgate.core.standing import standing_after
from skillgate.core.text import count
from skillgate.core.tree import Tree
from skillgate.repo.sources import git, lineage
from skillgate.repo.sources.git_tree import GitTree
from skillgate.repo.sources.repository import Repository
from skillgate.scope.changes import Comparison

if TYPE_CHECKING:  # Most checks never read the history, and loading that code slows their start.
    from skillgate.repo.history.audit import Audit, Vouchers
    from skillgate.repo.history.suspects import Suspects
    from skillgate.repo.history.withdrawals import Withdrawals

_UNCHECKED = Fall("", "", "")


def audit_of_base(
    repository: Repository, analyser: Analyser, base: git.Base, vouchers: "Vouchers | None" = None
) -> "Audit":
    """Audit a base. If its history is cut off, what it holds now is taken on trust."""
    from skillgate.repo.history.audit import Audit

    branch = lineage.branch_of(repository, base.name)
    try:
        return Audit(
            repository,
            analyser,
            base.commit,
            branch=branch,
            with_other_copies=False,
            vouchers=vouchers,
        )
    except SourceError:
        return Audit(repository, analyser, base.commit, base.commit, branch, vouchers=vouchers)


def withdrawals_on(audit: "Audit", authority: Authority) -> "Withdrawals":
    """Return a base's revocations, with those that only its present reviewers could sign.

    The audit ignores a change to the gate that landed unsigned, while `check` obeys it.
    """
    withdrawals = audit.withdrawals.copy()
    refused = revocation_store.read(audit.head.tree, withdrawals.refused)
    withdrawals.take(refused, authority, len(audit.commits))
    return withdrawals


class Revoked:
    """The revocations of a base, and those that a proposal adds. Its lifts count once merged."""

    def __init__(
        self,
        repository: Repository,
        analyser: Analyser,
        base: git.Base,
        authority: Authority,
        proposed: Tree,
        comparison: Comparison,
        vouchers: "Vouchers | None" = None,
    ) -> None:
        self._vouchers = vouchers
        self._imported = vouchers.revocations if vouchers else Revocations()
        # A source's statements cannot list the versions here that fell, so any change may have.
        self._has_imported = bool(vouchers and vouchers.may_revoke_here())
        self._repository, self._analyser, self._base = repository, analyser, base
        self._authority, self._proposed, self._comparison = authority, proposed, comparison
        new = (path for path in comparison.approvals if not base.tree.node(path))
        self._added = revocation_store.read(proposed, new)
        self._replaced: dict[Unit, Fall] = {}
        self._exempt: set[Unit] = set()  # those of them that the policy lets change unsigned

    @property
    def in_force(self) -> Revocations:
        """Every revoked version. The base is audited only if there may be one."""
        return self._in_force if self._claims or self._has_imported else self._imported

    def from_last_good(self, change: Change) -> Change:
        """Return a change to a revoked version as a change from the last good one."""
        is_edit = change.status == "modified" and change.unit.type is not UnitType.POLICY
        if not (is_edit and self._may_bear_on(change)):
            return change
        if not (fall := self._in_force.of(change.before)):
            return change
        self._replaced[change.unit] = fall
        if is_exempt(change, self._authority.policy):
            self._exempt.add(change.unit)
        good = self._audit.last_good(change.unit, self._in_force)
        return replace(change, before=good, unseen=frozenset())

    def verdict(self, change: Change) -> Verdict | None:
        """Return the verdict on a change, if revocations alone decide it."""
        if not self._may_bear_on(change):
            return None
        found = standing_after(change, Adoption(), self._in_force)  # as if it were accepted
        if found.fall and found.fall.id not in self._claims and self._in_force.of(change.after):
            return Verdict(False, (
                f"This version cannot be signed, because {found.reason}. That was in a source "
                "that the policy trusts, and only its reviewers can lift it.",
            ))  # fmt: skip
        if found.fall and self._in_force.of(change.after):
            return Verdict(False, (
                f"This version cannot be signed, because {found.reason}. Change it, or have the "
                f"revocation lifted with `skillgate revoke --lift {found.fall.id}`.",
            ))  # fmt: skip
        if found.fall:
            return Verdict(False, (
                f"This moved version cannot be signed, because {found.reason}. Replace the "
                "revoked version where it is, and move the skill in a later proposal.",
            ))  # fmt: skip
        if change.unit in self._replaced and change.before.digest == change.after.digest:
            return Verdict(True, ("It goes back to the last good version, byte for byte.",))
        if change.unit in self._exempt:
            return Verdict(False, (
                "This edit would fall with the revoked version that it builds on, since nobody "
                "signs for what is exempt. Put the last good version back, or remove this one, "
                "in a proposal of its own.",
            ))  # fmt: skip
        return None

    def verdict_on_pins(self, review: Review, approvals: Iterable[Approval]) -> Verdict | None:
        """Refuse a change whose pins bring a revoked version, as fetched now or by a signer."""
        current = (a for a in approvals if a.valid and a.after == review.change.after.digest)
        digests = [shown.digest for approval in current for shown in approval.fetched]
        if not (digests or review.pinned):
            return None
        revoked = self.in_force
        falls = (*map(revoked.of, review.pinned), *map(revoked.fallen.get, digests))
        if fall := next(filter(None, falls), None):
            return Verdict(False, (
                f"A pin brings in a version that cannot be signed, because {fall.reason}. "
                "Pin another version, or have the revocation lifted.",
            ))  # fmt: skip
        return None

    def checked(self, approval: Approval, unit: Unit) -> Approval:
        """Return an approval, made invalid if it is revoked or is a step from a revoked version."""
        is_suspect = any(said.approvals_of == approval.reviewer for said in self._claims.values())
        is_on_base = bool(approval.path and self._base.tree.node(approval.path))
        if approval.after == ABSENT:
            return approval  # A removal leaves nothing that could be harmful.
        # A step may start from a draft, which can be any version that fell.
        is_from_draft = approval.before not in self._sound_starts
        is_claimed = self._has_imported or approval.before in self._claimed.fallen
        is_claimed = is_claimed or approval.before in self._imported.fallen
        is_claimed = is_claimed or bool(self._claims and is_from_draft and self._suspects)
        if is_claimed or (is_suspect and is_on_base):
            if fall := self._in_force.approvals.get(approval.path):
                return replace(approval, valid=False, reason=f"{fall.by} revoked it")
            # A statement may name the gate's digest as a skill's, which must lock nobody out.
            if unit.type is not UnitType.POLICY and approval.before in self._in_force.fallen:
                return replace(approval, valid=False, reason="it is a step from a revoked version")
        return approval

    def is_repair(self, path: str) -> bool:
        """Whether an edit to a file of the base's revocations makes it as it first landed."""
        return is_under(path, REVOCATIONS) and self._audit.withdrawals.is_intact(
            self._proposed, path
        )

    def holds(self) -> Iterator[str]:
        """Give each reason why the statements that the proposal adds cannot be merged."""
        if UNKNOWN_FORMAT in self._on_base.faults:
            yield f"{REVOCATIONS}/ has a statement of a newer format. Upgrade skillgate."
        if not self._added:
            return
        for path in stops.FILES:
            if not self._proposed.node(path):
                yield (
                    f"A revocation needs {path}, which stops an older skillgate from "
                    "overlooking it. Commit that file too: `skillgate revoke` wrote it."
                )
        merged = self._withdrawals.copy()
        merged.take(self._added, self._authority, len(self._audit.commits))
        register, lifting = merged.register, set()
        for envelope in self._added:
            if problem := merged.refused.get(envelope.path):
                yield f"{envelope.path} does not count, because {problem}. Remove it and its .sig."
            elif said := register.statements.get(id_of(envelope)):
                lifting.add(said.lifts)
        yield from self._lost_under_proposed_gate()
        for name in sorted(lifting - register.lifted - {""}):
            needed = count(self._authority.policy.quorum.highest, "reviewer")
            yield (
                f"Lifting the revocation {name} needs {needed}, and has "
                f"{len(register.lifters[name])}. Another reviewer runs "
                f"`skillgate revoke --lift {name}` on this branch."
            )

    def dropped_drafts(self, head: str | None) -> Iterator[str]:
        """Hold a revocation that the proposal's commits add and delete: it would still count."""
        if head in (None, self._base.commit):
            return
        span = f"{self._base.commit}..{head}"
        for commit, content in lineage.lost_blobs(self._repository, span, REVOCATIONS):
            name = id_of(Envelope.stored(content, b""))
            path = revocation_store.path_of(name)
            if name in self._claims or self._proposed.node(path):
                continue
            before = GitTree(self._repository, self._repository.commit(f"{commit}^"))
            for envelope in revocation_store.read(before, [path]):
                if not Register().add(envelope, self._authority):
                    yield (
                        f"{commit[:12]} deletes the revocation {name}, which would still count "
                        "once these commits are merged. To drop it, rebase them without it."
                    )

    def _lost_under_proposed_gate(self) -> Iterator[str]:
        """Hold a statement whose key the proposal retires: after a rebase, it would not count."""
        if all(change.unit.type is not UnitType.POLICY for change in self._comparison.changes):
            return
        with suppress(PolicyError):  # The change to the gate is then held, and says why.
            reviewers = Authority.read(self._proposed).reviewers
            for envelope in self._added:
                said = self._claims.get(id_of(envelope))
                if said and envelope.signature_fault(said.reviewer, reviewers):
                    yield (
                        f"{envelope.path} is signed with a key that the proposed gate does not "
                        "list. Merge it first, in a proposal of its own."
                    )

    def notices(self) -> Iterator[str]:
        """Say what the proposal revokes or replaces, and which revoked versions it leaves."""
        for envelope in self._added:
            if said := self._claims.get(id_of(envelope)):
                verb = f"lifts the revocation {said.lifts}" if said.lifts else "adds a revocation"
                yield f'This {verb}, in the name of {said.reviewer}: "{said.note}"'
        for unit, fall in self._replaced.items():
            yield (
                f"{unit.path} is compared with its last good version, or shown whole if it has "
                f"none. The version on {self._base.name} is revoked, because {fall.reason}."
            )
        if not (self._added or self._has_imported or self._base_may_hold_one()):
            return
        changed = {change.unit for change in self._comparison.changes}
        for unit, found in self._audit.revoked_holdings(self._in_force):
            if unit not in changed:
                yield (
                    f"{self._base.name} holds a revoked version of {unit.path}: {found.reason}. "
                    "Put the last good version back, replace it or remove it."
                )

    @cached_property
    def _on_base(self) -> "_Unchecked":
        listing = self._base.tree.children(REVOCATIONS).items()
        blobs = [node.key for name, node in listing if node.mode and name.endswith(".json")]
        return _Unchecked(map(b"".join, self._repository.objects.read(blobs, "blob")))

    @cached_property
    def _claims(self) -> dict[str, Revocation]:
        """Every statement that the base has or once had, or the proposal adds. None is checked."""
        others = [envelope.statement for envelope in self._added]
        if self._comparison.changes:
            lost = lineage.lost_blobs(self._repository, self._base.commit, REVOCATIONS)
            others += [content for _, content in lost]
        return self._on_base.statements | _Unchecked(others).statements

    @cached_property
    def _claimed(self) -> Revocations:
        targets = (target for said in self._claims.values() for target in said.targets)
        by_unit = {unit: _UNCHECKED.of(unit) for unit in self._claimed_units}
        return Revocations({target.digest: by_unit[target.unit] for target in targets})

    @cached_property
    def _claimed_units(self) -> set[Unit]:
        return {target.unit for said in self._claims.values() for target in said.targets}

    def _base_may_hold_one(self) -> bool:
        units, tree = self._comparison.units, self._base.tree
        present = (unit for unit in self._claimed_units if unit.path == "." or tree.node(unit.path))
        return any(units.snapshot(unit, tree).digest in self._claimed.fallen for unit in present)

    def _may_bear_on(self, change: Change) -> bool:
        if change.unit.type is UnitType.POLICY:
            return False
        if change.unit in self._replaced or self._has_imported or self._imported.of(change.after):
            return True
        if not self._claims:
            return False
        paths = [change.unit.path]
        if change.moved_from:
            paths.append(change.moved_from.root or ".")
        return (
            any(map(self._claimed.of, (change.before, change.after, change.baseline)))
            or any(map(self._suspects.are_at, paths))
            or self._suspects.may_be_copied_in(change.after, self._proposed)
        )

    @cached_property
    def _sound_starts(self) -> set[str]:
        """The before-states of the proposal that are known not to have fallen, with no audit."""
        changes = self._comparison.changes
        return {change.before.digest for change in changes if not self._may_bear_on(change)}

    @cached_property
    def _suspects(self) -> "Suspects":
        from skillgate.repo.history.suspects import Suspects

        return Suspects(self._repository, self._base, self._claims)

    @cached_property
    def _audit(self) -> "Audit":
        return audit_of_base(self._repository, self._analyser, self._base, self._vouchers)

    @cached_property
    def _withdrawals(self) -> "Withdrawals":
        withdrawals = withdrawals_on(self._audit, self._authority)
        revoking = (envelope for envelope in self._added if not is_lift(envelope))
        withdrawals.take(revoking, self._authority, len(self._audit.commits))
        return withdrawals

    @cached_property
    def _in_force(self) -> Revocations:
        return self._audit.falling_with(self._withdrawals.named())


class _Unchecked:
    """Statements as they read, before any signature is checked."""

    def __init__(self, contents: Iterable[bytes]) -> None:
        self.statements: dict[str, Revocation] = {}  # by id
        self.faults: set[str] = set()  # of those that cannot be read
        for content in contents:
            envelope = Envelope.stored(content, b"")
            try:
                self.statements[id_of(envelope)] = Revocation.decode(envelope.statement)
            except MalformedStatementError as error:
                self.faults.add(str(error))
