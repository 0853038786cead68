"""Comparing and judging the commits of a branch as `check` would have at the time."""

from collections.abc import Sequence
from copy import copy
from datetime import date
from functools import lru_cache, partial

from skillgate.core.analyser import Analyser, reviewed
from skillgate.core.approval.authority import Authority
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.requirement import Requirement
from skillgate.core.approval.verdict import decide, signatures_on
from skillgate.core.evidence import Transition
from skillgate.core.model import Approval, Change, Judgement, Review, Unit
from skillgate.core.policy import Deny
from skillgate.repo.comparing import compare_under
from skillgate.repo.sources import lineage
from skillgate.repo.sources.git_tree import GitTree
from skillgate.repo.sources.repository import Repository
from skillgate.scope.changes import Comparison, skill_files
from skillgate.scope.references import Memo


class Replay:
    """The gate at one moment of a branch. The audit moves `authority` and `day` forward."""

    def __init__(self, repository: Repository, analyser: Analyser, authority: Authority) -> None:
        self.repository, self.analyser = repository, analyser
        self.authority = authority  # the last one that was itself signed
        self.day = date.today()  # on which a key has to be valid
        self._authorities: dict[str, Authority] = {}  # in force for a proposal on each commit
        self.pin_faults: list[str] = []  # why content that a verdict needed could not be fetched
        self._memo = Memo()
        self._compare = lru_cache(4)(self._comparison)
        self._changes = lru_cache(4)(self._changes_by_unit)

    def tree(self, commit: str) -> GitTree:
        return GitTree(self.repository, commit)

    def leave(self, commit: str) -> None:
        """Note that the present authority is the one for a proposal on this commit."""
        self._authorities[commit] = self.authority

    def amend(self, authority: Authority, commits: Sequence[str]) -> None:
        """Put an authority in force afterwards, for the last commits of the branch."""
        self.authority = authority
        self._authorities.update(dict.fromkeys(commits, authority))

    def as_on(self, base: str) -> "Replay":
        """Return a replay that judges by the authority of an earlier commit."""
        if self._authorities[base] is self.authority:
            return self
        earlier = copy(self)
        earlier.authority = self._authorities[base]
        return earlier

    def compare(self, base: str, commit: str) -> Comparison:
        return self._compare(base, commit)

    def change(self, unit: Unit, base: str, commit: str) -> Change | None:
        """Return what a reviewer would have been shown of a unit, between two commits."""
        return self._changes(base, commit).get(unit)

    def review(self, changes: Sequence[Change], commit: str) -> list[Review]:
        rules = self.authority.rules
        return reviewed(self.analyser, changes, rules, lambda: skill_files(self.tree(commit)))

    def review_in_full(self, change: Change, commit: str) -> Review:
        """Review a change as `check --fetch` would, for the pins whose content cannot move."""
        (review,) = self.review([change], commit)
        policy = self.authority.policy
        if not (policy.sources.hosts and any(gap.pin for gap in review.gaps)):
            return review
        from skillgate.repo.pinned import PinReader

        reader = PinReader(self.repository, self.tree(commit), policy)
        review = reader.fetched(review, partial(self.review, commit=commit), only_commits=True)
        self.pin_faults.extend(reader.faults())
        return review

    def author(self, unit: Unit, base: str, commit: str) -> str | None:
        """Return who began a change, if the policy has to know."""
        if self.authority.policy.self_review:
            return None
        span = (commit, f"^{base}") if base != commit else (commit,)
        author = lineage.first_author(self.repository, unit.path, *span)
        return author or lineage.commits(self.repository, "--max-count=1", commit)[0].author

    def approval(self, envelope: Envelope, unit: Unit) -> Approval:
        return envelope.check(unit, self.authority.policy.id, self.authority.reviewers.on(self.day))

    def judge(self, review: Review, envelopes: Sequence[Envelope], author: str | None) -> Judgement:
        approvals = [self.approval(envelope, review.change.unit) for envelope in envelopes]
        policy, reviewers = self.authority.policy, self.authority.reviewers.on(self.day)
        return Judgement(review, decide(review, approvals, policy, reviewers, author=author))

    def judge_change(
        self, change: Change, commit: str, envelopes: Sequence[Envelope], author: str | None
    ) -> Judgement:
        """Judge a change, and analyse it only if that could alter the verdict."""
        policy = self.authority.policy
        # Unanalysed, a change needs the highest quorum. Only a denial could then still hold it.
        judgement = self.judge(Review.skipped(change), envelopes, author)
        if policy.needs_analysis and (policy.deny != Deny() or not judgement.verdict.passed):
            return self.judge(self.review_in_full(change, commit), envelopes, author)
        return judgement

    def requirement(self, review: Review, author: str | None) -> Requirement:
        policy, reviewers = self.authority.policy, self.authority.reviewers
        return Requirement.of(review.change, review.rating, policy, reviewers, author)

    def transition(self, judgement: Judgement, author: str | None) -> Transition:
        """Present a judged change as evidence."""
        change, needed = judgement.review.change, self.requirement(judgement.review, author)
        return Transition.of(change, signatures_on(change, judgement.verdict.approvals, needed))

    def _comparison(self, base: str, commit: str) -> Comparison:
        policy = self._authorities.get(base, self.authority).policy
        trees = self.tree(base), self.tree(commit)
        return compare_under(policy, self.repository, trees, memo=self._memo)

    def _changes_by_unit(self, base: str, commit: str) -> dict[Unit, Change]:
        return {change.unit: change for change in self.compare(base, commit).changes}
