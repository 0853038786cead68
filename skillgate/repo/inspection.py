"""One proposal in one repository, from its trees to its report."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from skillgate.core.analyser import Analyser, policy_obstacles, reviewed
from skillgate.core.approval import store
from skillgate.core.approval.authority import Authority
from skillgate.core.approval.chain import Chains
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.platform import Attestation
from skillgate.core.approval.statement import Statement
from skillgate.core.approval.verdict import decide
from skillgate.core.errors import NoDiffError, PolicyError, UsageError
from skillgate.core.layout import APPROVALS, GATE, POLICY
from skillgate.core.model import (
    Approval,
    Change,
    Decision,
    EnvironmentCheck,
    File,
    Judgement,
    Report,
    Review,
    Unit,
    UnitType,
)
from skillgate.core.text import count, some
from skillgate.core.tree import Tree
from skillgate.repo.comparing import compare_under
from skillgate.repo.named_home import NamedHome, name_home
from skillgate.repo.sources import git, lineage
from skillgate.repo.sources.git_command import Command
from skillgate.repo.sources.git_tree import GitTree
from skillgate.repo.sources.repository import Repository
from skillgate.scope.changes import skill_files


@dataclass(frozen=True)
class Request:
    selector: git.Selector
    author: str | None = None
    hermes_home: Path | None = None
    profile: str | None = None
    attestation: Attestation | None = None


@dataclass(frozen=True)
class Advisers:
    """The parts that an inspection consults. They can add to a hold, and never lift one."""

    analyser: Analyser
    environment: Callable[[NamedHome, Tree], tuple[EnvironmentCheck, ...]]


class Inspection:
    """The pre-merge verdict. Every gated change is judged by the policy of the base."""

    def __init__(
        self,
        repository: Repository,
        request: Request,
        advisers: Advisers,
        staging: Command | None = None,
    ) -> None:
        self.analyser = advisers.analyser
        self._check_environment = advisers.environment
        self.repository = repository
        self.request = request
        self.base = git.open_base(repository, request.selector.base)
        self.authority = _base_authority(self.base, self.analyser)
        self.reviews: dict[str, Review] = {}  # by change id
        self.no_diff: tuple[str, ...] = ()
        try:
            self.proposal = git.open_proposal(repository, self.base, request.selector, staging)
        except NoDiffError as error:
            self.no_diff = (str(error),)
            self.proposal = git.Proposal("unknown", self.base.tree)

        self._trees = self.base.tree, self.proposal.tree
        policy, home = self.authority.policy, request.hermes_home
        self._home = name_home(repository, self._trees, home, request.profile, policy.hermes)
        self.comparison = compare_under(policy, repository, self._trees, home)

    @cached_property
    def report(self) -> Report:
        judgements = list(map(self.judge, self.review(self.comparison.changes)))
        steps = self.steps({j.review.change.unit: self._approved_states(j) for j in judgements})
        return Report(
            before=self.base.label,
            after=self.proposal.label,
            changes=tuple(
                replace(j, since_approval=steps.get(j.review.change.unit)) for j in judgements
            ),
            holds=(*self.no_diff, *self._store_faults()),
            notices=tuple(self._notices()),
            ungated=self.comparison.ungated,
            exempt=self.authority.policy.gate.exempt_skills,
            sign_command=tuple(self.sign_command),
        ).under(self.environment)

    @property
    def environment(self) -> tuple[EnvironmentCheck, ...]:
        return self._check_environment(self._home, self.proposal.tree)

    def review(self, changes: Sequence[Change]) -> list[Review]:
        """No change is analysed twice."""
        if fresh := [change for change in changes if change.id not in self.reviews]:
            for review in reviewed(self.analyser, fresh, self.authority.rules, self._neighbours):
                self.reviews[review.change.id] = review
        return [self.reviews[change.id] for change in changes]

    def steps(self, starts: Mapping[Unit, set[str]]) -> dict[Unit, Review]:
        """What each unit has changed since the latest of some digests that a commit still holds."""
        wanted = [change for change in self.comparison.changes if starts.get(change.unit)]
        head, found = self.proposal.head, []
        for tree in git.earlier_trees(self.repository, self.base, head) if head and wanted else ():
            for change in list(wanted):
                state = self.comparison.units.snapshot(change.unit, tree)
                if state.digest in starts[change.unit] - {
                    change.before.digest,
                    change.after.digest,
                }:
                    found.append(Change(change.unit, state, change.after))
                    wanted.remove(change)
            if not wanted:
                break
        return {step.change.unit: step for step in self.review(found)}

    def _approved_states(self, judgement: Judgement) -> set[str]:
        earlier = (a for a in judgement.verdict.approvals if a.outdated or a.valid)
        change = judgement.review.change
        reached = Chains(change.before.digest, earlier, 1).settled
        return (
            set()
            if judgement.verdict.passed
            else reached - {change.before.digest, change.after.digest}
        )

    def _neighbours(self) -> Iterator[File]:
        return skill_files(self.proposal.tree)

    def approvals(self, change: Change) -> list[Approval]:
        """What the proposal offers for a change, each checked against the base's reviewers."""
        policy, reviewers = self.authority.policy, self.authority.reviewers
        approvals = self.offered.approvals(change.unit, policy.id, reviewers)
        for envelope in self._signed_ahead:
            said = envelope.said
            if said and envelope.is_about(change.unit) and self._is_unused(said, change):
                approvals.append(
                    replace(envelope.check(change.unit, policy.id, reviewers), path="")
                )
        if attestation := self.request.attestation:
            old, new = (self.comparison.units.snapshot(change.unit, t) for t in self._host_trees)
            approvals += attestation.approvals(Change(change.unit, old, new), policy, reviewers)
        return approvals

    @cached_property
    def _signed_ahead(self) -> list[Envelope]:
        return store.signed_ahead(self.base.tree)

    def _is_unused(self, said: Statement, change: Change) -> bool:
        """An approval that landed ahead is spent once the base changes its unit in any way."""
        repository, unit, before = self.repository, change.unit, change.before.digest
        is_current = said.by_unit[unit].before == before
        if not (is_current and lineage.descends(repository, self.base.commit, said.ahead_of)):
            return False
        span = "--first-parent", self.base.commit, f"^{said.ahead_of}", "--", unit.path
        trees = (GitTree(repository, commit.id) for commit in lineage.commits(repository, *span))
        return all(self.comparison.units.snapshot(unit, tree).digest == before for tree in trees)

    @cached_property
    def offered(self) -> store.Offered:
        return store.Offered(self.base.tree, self.proposal.tree, self.comparison.approvals)

    @cached_property
    def lost_approvals(self) -> list[str]:
        return store.lost(self.base.tree, self.proposal.tree, self.comparison.approvals)

    @cached_property
    def _host_trees(self) -> tuple[GitTree, GitTree]:
        """What a code host compares: the fork point and the head, not the base and the merge."""
        head, attestation = self.proposal.head, self.request.attestation
        if not (self.request.selector.head and head and attestation and attestation.commit == head):
            raise UsageError(
                "The platform's reviews are for another commit than the one being checked.",
                "Check the commit that was reviewed, with --head.",
            )
        fork = git.fork_point(self.repository, self.base, [head])
        return GitTree(self.repository, fork), GitTree(self.repository, head)

    def judge(self, observed: Review) -> Judgement:
        verdict = decide(
            observed,
            self.approvals(observed.change),
            self.authority.policy,
            self.authority.reviewers,
            author=self.request.author,
            obstacles=tuple(self._obstacles(observed.change)),
        )
        rejections = (a for a in verdict.approvals if a.valid and a.decision is Decision.REJECT)
        lifts = (
            f"To lift a rejection, delete {a.path} and its .sig." for a in rejections if a.path
        )
        if not (verdict.passed or verdict.signable):
            verdict = replace(verdict, reasons=(*verdict.reasons, *lifts))
        return Judgement(observed, verdict)

    def _obstacles(self, change: Change) -> Iterator[str]:
        if not self.authority.reviewers.names:
            yield (
                f"{self.base.name} lists no reviewers yet, so nobody can sign. An administrator "
                f"merges {GATE}/ (written by `skillgate init`) into {self.base.name} first, in a "
                "change of its own. Skills that exist by then need no signature."
            )
        if change.unit.type is UnitType.POLICY:
            yield from policy_obstacles(
                self.analyser, change, lambda: Authority.read(self.proposal.tree)
            )

    def _store_faults(self) -> Iterator[str]:
        if self.lost_approvals:
            yield (
                f"Approvals are append-only. This edits or deletes {some(self.lost_approvals)}. "
                "Run `skillgate sign`, which puts them back, and commit the result."
            )
        if strays := store.strays(self.proposal.tree, self.comparison.approvals):
            yield f"Only approvals belong in {APPROVALS}/. Remove {some(strays)}."

    def _notices(self) -> Iterator[str]:
        if named := self.comparison.newly_gated:
            yield f"Shown as added, because it was not under review until now: {some(named)}."
        if spared := self._spared_by_narrowing():
            yield (
                f'With reach = "used" under [gate] in {POLICY}, {count(len(spared), "file")} that '
                f"no skill uses would need no signature: {some(spared)}."
            )
        if alone := sorted(self._approved_and_not_proposed()):
            yield (
                f"This has an approval of {some(alone)} and not the change itself. Merging would "
                "spend the approval. To land one before its change, use `skillgate sign --ahead`."
            )
        if not self.authority.reviewers.names and not self.comparison.changes:
            yield f"{self.base.name} has no gate yet. Run `skillgate init` and commit the result."
        if self.proposal.head == self.base.commit and not (self.comparison.changes or self.no_diff):
            yield (
                f"The head is {self.base.name} itself, so none of its commits were checked. "
                "To check them, name an earlier revision with --base."
            )

    def _approved_and_not_proposed(self) -> set[str]:
        statements = (envelope.said for envelope in self.offered.usable())
        return {
            subject.unit.path
            for said in statements
            if said and not (said.ahead_of or self.comparison.changes)
            for subject in said.subjects
            if subject.decision is Decision.APPROVE and not subject.landed
        }

    def _spared_by_narrowing(self) -> list[str]:
        policy = self.authority.policy
        units = self.comparison.units
        support = (c.unit for c in self.comparison.changes if c.unit.type is UnitType.SUPPORT)
        held = {unit for unit in support if "skills/" in unit.path or not units.reason(unit)}
        if policy.gate.reach or not held:
            return []
        narrow = replace(policy, gate=replace(policy.gate, reach="used"))
        kept = compare_under(narrow, self.repository, self._trees, self.request.hermes_home)
        return sorted(unit.path for unit in held - {change.unit for change in kept.changes})

    @property
    def sign_command(self) -> Iterator[str]:
        selector = self.request.selector
        yield from ("skillgate", "sign", "--base", self.base.name)
        if selector.staged:
            yield "--staged"
        flags = {
            "--head": selector.head,
            "--patch": selector.patch,
            "--author": self.request.author,
            "--hermes-home": self.request.hermes_home,  # a home in the repository is gated
        }
        for flag, value in flags.items():
            if value is not None:
                yield from (flag, str(value))


def _base_authority(base: git.Base, analyser: Analyser) -> Authority:
    try:
        authority = Authority.read(base.tree)
        analyser.validate(authority.rules)
        return authority
    except PolicyError as error:
        raise PolicyError(
            f"The gate on {base.name} is broken. {error.cause}",
            f"{error.cure} No change can be judged until an administrator merges that repair.",
        ) from error
