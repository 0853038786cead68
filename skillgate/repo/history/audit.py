"""Whether everything that landed on a branch was signed.

Each commit is compared with the one before, as `check` would have compared them. It is judged by
the last policy and reviewers that were themselves signed, so an unsigned commit empowers nobody.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import lru_cache
from itertools import pairwise

from skillgate.core.analyser import Analyser, reviewed
from skillgate.core.approval import store
from skillgate.core.approval.authority import Authority
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.requirement import Requirement
from skillgate.core.approval.statement import WHOLE
from skillgate.core.approval.verdict import decide, is_exempt, signatures_on
from skillgate.core.errors import PolicyError, SourceError, UsageError
from skillgate.core.layout import APPROVALS, GATE, REVIEWERS
from skillgate.core.model import Change, Judgement, Review, Snapshot, Unit, UnitType
from skillgate.core.policy import Deny, Policy
from skillgate.core.standing import Evidence, standing
from skillgate.core.tree import MemoryTree
from skillgate.repo.comparing import compare_under
from skillgate.repo.history.steps import AuditReport, Signing, Step
from skillgate.repo.history.trail import Trail
from skillgate.repo.sources import git, lineage
from skillgate.repo.sources.git_tree import GitTree
from skillgate.repo.sources.lineage import Commit
from skillgate.repo.sources.repository import Repository
from skillgate.scope.changes import Comparison, skill_files
from skillgate.scope.references import Memo

POLICY = Unit(UnitType.POLICY, GATE)
_COMMITS_IN_MEMORY = 50


class Audit:
    def __init__(
        self, repository: Repository, analyser: Analyser, head: str | None, since: str | None = None
    ) -> None:
        """By default it starts where the gate was adopted. What was there then is not judged."""
        self.repository, self.analyser = repository, analyser
        self.head = git.open_base(repository, head)
        start = repository.commit(since) if since else _adoption(repository, self.head)
        self.commits = lineage.first_parents(repository, start, self.head.commit)
        self.authority = self._first_authority = Authority.read(self._tree(start))
        if not self.authority.reviewers.names:
            raise UsageError(
                f"{start[:12]} lists no reviewers, so nothing after it could be signed.",
                "Leave out --since to start where the gate was adopted.",
            )
        self._since_flag = ("--since", since) if since else ()
        self.steps: list[Step] = []
        self._trails: dict[Unit, Trail] = {}
        self._policies: dict[str, Policy] = {}  # under which each commit was compared
        self._reviews_of_the_past: dict[tuple[Unit, str], list[Envelope]] = {}
        self._policy_versions: dict[str, Snapshot] = {}  # by the commit that brought each
        self._memo = Memo()
        self._compare = lru_cache(4)(self._comparison)
        self._time = self.commits[0].time
        # Deleting an approval does not let it be offered again.
        lost = lineage.lost_blobs(repository, start, APPROVALS)
        self._seen = {Envelope.stored(content, b"").hash for content in lost}
        for number, (parent, commit) in enumerate(pairwise(self.commits)):
            if number % _COMMITS_IN_MEMORY == 0:
                repository.parsed_trees.clear()
            self._visit(parent.id, commit)

    @property
    def unsigned(self) -> list[Step]:
        return [step for step in self.steps if step.state == "unsigned"]

    @property
    def report(self) -> AuditReport:
        return AuditReport(
            self.head.name,
            self.commits[0].id,
            self.head.commit,
            len(self.commits) - 1,
            tuple(step for step in self.steps if not step.whole),
            policy_is_signed=all(is_good for _, is_good in self._policy_history()[-1:]),
            forge_approvals=any(account.approves for account in self.authority.policy.accounts),
            sign_command=("skillgate", "sign", "--base", self.head.name, *self._since_flag),
        )

    def evidence(self) -> Evidence:
        """Return all that the branch's history says about its units."""
        return Evidence(step.transition for step in self.steps)

    def change(self, unit: Unit, base: str, commit: str) -> Change | None:
        """What a reviewer would have been shown of a unit, between two commits."""
        return next((c for c in self._compare(base, commit).changes if c.unit == unit), None)

    def whole(self, unit: Unit, commit: str) -> Change:
        """All that a unit holds at a commit, as if it were new."""
        units = self._compare(commit, commit).units
        return Change(unit, Snapshot(), units.snapshot(unit, self._tree(commit)))

    def holdings(self) -> list[Change]:
        """Every unit at the head, as if it were new."""
        found = compare_under(
            self.authority.policy, self.repository, (MemoryTree(), self.head.tree)
        )
        return [change for change in found.changes if change.unit != POLICY]

    def review(self, changes: Sequence[Change], commit: str) -> list[Review]:
        return reviewed(
            self.analyser, changes, self.authority.rules, lambda: skill_files(self._tree(commit))
        )

    def author(self, unit: Unit, base: str, commit: str) -> str | None:
        """Who began a change, if the policy has to know. A merge is often its reviewer's work."""
        if self.authority.policy.self_review:
            return None
        span = (commit, f"^{base}") if base != commit else (commit,)
        made = lineage.commits(self.repository, "--no-merges", *span, "--", unit.path)
        return (made or lineage.commits(self.repository, "--max-count=1", commit))[0].author

    def judge(
        self, review: Review, envelopes: Sequence[Envelope], author: str | None, day: date
    ) -> Judgement:
        policy, unit = self.authority.policy, review.change.unit
        reviewers = self.authority.reviewers.on(day)
        approvals = [envelope.check(unit, policy.id, reviewers) for envelope in envelopes]
        return Judgement(review, decide(review, approvals, policy, reviewers, author=author))

    def reviews_of(self, unit: Unit, landed: str) -> list[Envelope]:
        """The statements so far about a step that had landed, or about the unit as a whole."""
        return self._reviews_of_the_past.setdefault((unit, landed), [])

    def _visit(self, parent: str, commit: Commit) -> None:
        # A commit's time is its author's claim, which may not turn back the clock on a key.
        self._time = min(max(self._time, commit.time), int(time.time()))
        self._policies[commit.id] = self.authority.policy
        comparison = self._compare(parent, commit.id)
        # The new place of a moved skill comes before the loss of its old one.
        for change in sorted(comparison.changes, key=lambda change: change.status != "added"):
            step = Step.of(change, commit, parent)
            step.exempt = is_exempt(change, self.authority.policy)
            self.steps.append(step)
            self._trail(change.unit).add(step)
            if change.unit == POLICY:
                self._policy_versions[commit.id] = change.after
        concerned = {(change.unit, "") for change in comparison.changes}
        concerned.update(self._receive(parent, commit.id, comparison.approvals))
        for unit, landed in sorted(concerned):
            if landed:
                self._settle_afterwards(unit, landed, commit)
            else:
                self._settle(self._trail(unit), commit)
        if any(unit == POLICY for unit, _ in concerned):
            self.authority = self._signed_authority()

    def _receive(
        self, parent: str, commit: str, paths: Sequence[str]
    ) -> Iterator[tuple[Unit, str]]:
        """Take in a commit's statements. Gives each unit that they are about, and its `landed`."""
        before, after = self._tree(parent), self._tree(commit)
        if lifted := store.lost(before, after, paths):
            for trail in self._trails.values():
                if any(envelope.path in lifted for envelope in trail.offered):
                    trail.offered = [e for e in trail.offered if e.path not in lifted]
                    yield trail.unit, ""
            self._seen.update(envelope.hash for envelope in store.read(before, lifted))
        for envelope in store.Offered(before, after, paths).usable():
            if envelope.said and envelope.hash not in self._seen:
                self._seen.add(envelope.hash)
                for unit, subject in envelope.said.by_unit.items():
                    if subject.landed:
                        self.reviews_of(unit, subject.landed).append(envelope)
                    else:
                        self._trail(unit).offered.append(envelope)
                    yield unit, subject.landed

    def _settle(self, trail: Trail, now: Commit) -> None:
        for run, envelopes in trail.runs():
            change = self.change(trail.unit, run[0].parent, now.id)
            if change and (signing := self._signing(change, run, envelopes, now)):
                trail.settle(run, signing)
                return
        if trail.offered and trail.steps and trail.steps[-1].commit == now:
            trail.steps[-1].reason = trail.steps[-1].reason or "Its approval is for other content."

    def _settle_afterwards(self, unit: Unit, landed: str, now: Commit) -> None:
        envelopes = self.reviews_of(unit, landed)
        for step, change in self._reviewable(unit, landed, now):
            if signing := self._signing(change, [step], envelopes, now):
                step.signing = signing._replace(afterwards=True)
                envelopes.clear()
                if step.whole:
                    self.steps.append(step)

    def _reviewable(self, unit: Unit, landed: str, now: Commit) -> Iterator[tuple[Step, Change]]:
        if landed == WHOLE and (whole := self.whole(unit, now.id)).after.files:
            yield replace(Step.of(whole, now, now.id), whole=True), whole
        for step in self._trail(unit).steps:
            is_meant = (step.commit.id, step.state) == (landed, "unsigned")
            if is_meant and (change := self.change(unit, step.parent, landed)):
                yield step, change

    def _signing(
        self, change: Change, run: list[Step], envelopes: Sequence[Envelope], now: Commit
    ) -> Signing | None:
        base, last = run[0].parent, run[-1].commit.id
        author, policy = self.author(change.unit, base, last), self.authority.policy
        day = date.fromtimestamp(self._time)
        # Unanalysed, a change needs the highest quorum. Only a denial could then still hold it.
        judgement = self.judge(Review.skipped(change), envelopes, author, day)
        if policy.needs_analysis and (policy.deny != Deny() or not judgement.verdict.passed):
            judgement = self.judge(self.review([change], last)[0], envelopes, author, day)
        verdict, rating = judgement.verdict, judgement.review.rating
        if verdict.passed and verdict.signed:
            signed_at = max(approval.time for approval in verdict.approvals if approval.valid)
            needed = Requirement.of(change, rating, policy, self.authority.reviewers, author)
            signatures = signatures_on(change, verdict.approvals, needed)
            return Signing(verdict.signed, signed_at, base, last, now.id, signatures)
        doubts = (f"{a.reviewer}: {a.reason}." for a in verdict.approvals if not a.valid)
        run[-1].reason = " ".join(dict.fromkeys((*verdict.reasons, *doubts)))
        return None

    def _policy_history(self) -> list[tuple[str, bool]]:
        """List each commit that changed the gate, and whether it left it in good standing."""
        evidence, history = Evidence(), []
        for step in self._trail(POLICY).steps:
            evidence.add(step.transition)
            version = self._policy_versions[step.commit.id]
            history.append((step.commit.id, standing(POLICY, version, evidence).is_good))
        return history

    def _signed_authority(self) -> Authority:
        for commit, is_good in reversed(self._policy_history()):
            if is_good:
                with suppress(PolicyError):  # nothing could be signed under it
                    return Authority.read(self._tree(commit))
        return self._first_authority

    def _comparison(self, base: str, commit: str) -> Comparison:
        policy = self._policies.get(commit, self.authority.policy)
        trees = self._tree(base), self._tree(commit)
        return compare_under(policy, self.repository, trees, memo=self._memo)

    def _trail(self, unit: Unit) -> Trail:
        return self._trails.setdefault(unit, Trail(unit))

    def _tree(self, commit: str) -> GitTree:
        return GitTree(self.repository, commit)


def _adoption(repository: Repository, head: git.Base) -> str:
    for commit in lineage.commits(repository, "--first-parent", head.commit, "--", REVIEWERS):
        tree = GitTree(repository, commit.id)
        with suppress(PolicyError):
            if not Authority.read(tree).reviewers.names:
                continue
            if tree.node(APPROVALS):
                raise SourceError(
                    f"{commit.id[:12]} is the first commit of {head.name} with a gate, and has "
                    "approvals already. The history before it was rewritten or cut off.",
                    "Audit a clone that has the old history, or take that commit on trust with "
                    f"--since {commit.id[:12]}.",
                )
            return commit.id
    raise UsageError(
        f"{head.name} has never had a gate with a reviewer.",
        "Run `skillgate init` and merge the result, or name another branch with --head.",
    )
