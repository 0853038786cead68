"""A reviewer's side of an inspection: what is left to see, and recording their decision."""

from collections.abc import Iterator

from skillgate.approval import store
from skillgate.approval.chain import Chains
from skillgate.approval.envelope import Envelope
from skillgate.approval.ssh import SigningKey
from skillgate.approval.statement import Statement
from skillgate.approval.verdict import barred_reviewers
from skillgate.errors import SigningError
from skillgate.gate.repository import Inspection
from skillgate.model import Change, Decision, Judgement, Review
from skillgate.sources import git
from skillgate.sources.git_tree import GitTree


def restore_approvals(inspection: Inspection) -> list[str]:
    """Put back, in the working tree, the approvals that the proposal edits or deletes."""
    for path in inspection.lost_approvals:
        store.write(inspection.repository.top, path, b"".join(inspection.base.tree.chunks(path)))
    return inspection.lost_approvals


def uncommitted_files(inspection: Inspection, change: Change) -> list[str]:
    """The files of a change that are not yet as they are in the last commit."""
    proposal = inspection.proposal
    if proposal.uncommitted is None or proposal.head is None:
        return []
    committed = GitTree(inspection.repository, proposal.head)
    paths = {file.path for file in (*change.before.files, *change.after.files)}
    return sorted(path for path in paths if committed.node(path) != proposal.uncommitted.node(path))


class Signatory:
    """The listed reviewer who holds a key."""

    def __init__(self, inspection: Inspection, key: SigningKey) -> None:
        self._inspection = inspection
        self._authority = inspection.authority
        self._key = key
        name = self._authority.reviewers.holder(key.public)
        if name is None:
            raise SigningError(
                f"The key {key.public.fingerprint} is not listed on {inspection.base.name}.",
                "Use a listed key, or have this one added (`skillgate reviewer add`) and merged "
                "first. The first reviewer is merged by an administrator.",
            )
        self.name = name

    def objection(self, judgement: Judgement, decision: Decision) -> str | None:
        """Why this reviewer's decision on the change would not count, if it would not."""
        if decision is Decision.APPROVE and not judgement.verdict.signable:
            return " ".join(judgement.verdict.reasons)
        reason = self._barred(judgement.review.change).get(self.name)
        return reason and f"{self.name} may not sign it: {reason}."

    def remaining_step(self, judgement: Judgement) -> Review:
        """The review of what changed since the last state that this reviewer's approval builds on.

        Where no commit holds such a state any more, it is the review of the whole change.
        """
        whole = judgement.review
        starts = self._starting_points(judgement) - {whole.change.before.digest}
        for earlier in self._earlier_states(whole.change) if starts else ():
            if earlier.before.digest in starts and earlier.before != earlier.after:
                return self._inspection.review([earlier])[0]
        return whole

    def record(self, review: Review, decision: Decision, note: str) -> str:
        """Sign a decision on exactly what was reviewed, and give the path of the statement."""
        statement = Statement.about(review, self._authority.policy.id, decision, self.name, note)
        envelope = Envelope.seal(statement, self._key, self._authority.reviewers)
        return store.add(self._inspection.repository.top, review.change.unit, envelope)

    def _barred(self, change: Change) -> dict[str, str]:
        author = self._inspection.request.author
        return barred_reviewers(change, self._authority.policy, self._authority.reviewers, author)

    def _starting_points(self, judgement: Judgement) -> set[str]:
        change = judgement.review.change
        barred = self._barred(change)
        offered = self._inspection.approvals(change)
        counted = (item for item in offered if item.valid and item.reviewer not in barred)
        chains = Chains(change.before.digest, counted, judgement.verdict.quorum)
        return chains.starting_points(self.name)

    def _earlier_states(self, change: Change) -> Iterator[Change]:
        inspection = self._inspection
        if (head := inspection.proposal.head) is not None:
            for tree in git.earlier_trees(inspection.repository, inspection.base, head):
                before = inspection.comparison.units.snapshot(change.unit, tree)
                yield Change(change.unit, before, change.after)
