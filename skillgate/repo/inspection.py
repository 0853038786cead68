"""One proposal in one repository, from its trees to its report."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from skillgate.core import pins
from skillgate.core.analyser import Analyser, policy_obstacles, reviewed
from skillgate.core.approval import store
from skillgate.core.approval.authority import Authority
from skillgate.core.approval.chain import Chains
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.platform import Attestation
from skillgate.core.approval.reviewers import Reviewers
from skillgate.core.approval.verdict import decide
from skillgate.core.errors import NoDiffError, PolicyError, UsageError
from skillgate.core.evidence import Voucher
from skillgate.core.layout import APPROVALS, GATE, POLICY, REVOCATIONS
from skillgate.core.model import (
    Approval,
    Change,
    Decision,
    EnvironmentCheck,
    File,
    Judgement,
    PublisherRoot,
    Report,
    Review,
    Unit,
    UnitType,
    Verdict,
)
from skillgate.core.text import count, some
from skillgate.core.tree import MemoryTree, Tree
from skillgate.repo import exemptions
from skillgate.repo.comparing import compare_under
from skillgate.repo.history.proposals import ProposedCommits
from skillgate.repo.history.spending import Spending
from skillgate.repo.named_home import NamedHome, name_home
from skillgate.repo.revoked import Revoked
from skillgate.repo.sources import git
from skillgate.repo.sources.git_command import Command
from skillgate.repo.sources.git_tree import GitTree
from skillgate.repo.sources.repository import Repository
from skillgate.scope.changes import skill_files

if TYPE_CHECKING:
    from skillgate.repo.history.audit import Vouchers
    from skillgate.repo.pinned import PinReader
    from skillgate.repo.trust.sources import Sources


class Request(NamedTuple):
    selector: git.Selector
    author: str | None = None
    hermes_home: Path | None = None
    profile: str | None = None
    attestation: Attestation | None = None
    sources: "Sources | None" = None  # those of the base's policy, if they are fetched already
    publisher_roots: tuple[PublisherRoot, ...] = ()  # the user's, beside those of the base
    fetch: bool = False  # the content behind moved pins, from the hosts that the base lists


class Advisers(NamedTuple):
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
        self._spending = Spending(repository, self.base.commit)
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
        comparison = compare_under(
            policy, repository, self._trees, home, prepare=self.analyser.load
        )
        self._revoked = Revoked(
            repository,
            self.analyser,
            self.base,
            self.authority,
            self.proposal.tree,
            comparison,
            self.vouchers,
        )
        changes = tuple(map(self._revoked.from_last_good, comparison.changes))
        self.comparison = comparison._replace(changes=changes)

    @cached_property
    def report(self) -> Report:
        judgements = list(map(self.judge, self.review(self.comparison.changes)))
        approved = {j.review.change.unit: self._approved_states(j) for j in judgements}
        steps = self.steps(approved)
        return Report(
            before=self.base.label,
            after=self.proposal.label,
            changes=tuple(
                self._with_advice(self._with_step(j, steps.get(j.review.change.unit)))
                for j in judgements
            ),
            holds=(*self.no_diff, *self._store_faults(), *self._history_faults()),
            notices=tuple(self._notices()),
            ungated=self.comparison.ungated,
            exempt=exemptions.exempt_skills(self.authority.policy.gate, self.base.tree),
            sign_command=tuple(self.sign_command),
        ).under(self.environment)

    @cached_property
    def sources(self) -> "Sources | None":
        """The repositories that the base's policy trusts. With none, no network is needed."""
        if not self.authority.policy.trusted:
            return None
        from skillgate.repo.trust.sources import Sources

        return self.request.sources or Sources(
            self.repository, self.analyser, self.authority.policy
        )

    @cached_property
    def vouchers(self) -> "Vouchers | None":
        """The same sources, for an audit of the base."""
        if not self.sources:
            return None
        from skillgate.repo.trust.auditing import Asking

        return Asking(self.sources)

    def _voucher(self, change: Change) -> Voucher | None:
        if not self.sources:
            return None
        found = self.sources.vouching(change, self.authority.policy, self._revoked.in_force)
        return found.voucher if found else None

    def _with_step(self, judgement: Judgement, step: Review | None) -> Judgement:
        """Add the step since a change's last approval, or else what has moved under that one."""
        if judgement.review.change.fetched:
            return judgement  # An earlier approval may have been given without that content.
        verdict, before = judgement.verdict, judgement.review.change.before.digest
        may_have_moved = any(a.outdated and a.before != before for a in verdict.approvals)
        if step or verdict.passed or not (verdict.signable and may_have_moved):
            return replace(judgement, since_approval=step)
        from skillgate.repo.history.moved_base import MovedBase

        units, revoked = self.comparison.units, self._revoked.in_force
        moved_base = MovedBase(self.repository, self.base.commit, units, revoked)
        return moved_base.explain(judgement, self.review)

    def _with_advice(self, judgement: Judgement) -> Judgement:
        if not self.sources:
            return judgement
        from skillgate.repo.trust.consulting import with_advice

        policy = self.authority.policy
        return with_advice(judgement, self.sources, policy, self._revoked.in_force, self.review)

    @property
    def environment(self) -> tuple[EnvironmentCheck, ...]:
        return self._check_environment(self._home, self.proposal.tree)

    def review(self, changes: Sequence[Change]) -> list[Review]:
        """Analyse some changes, each at most once in an inspection."""
        if fresh := [change for change in changes if change.id not in self.reviews]:
            for review in self._analyse(fresh):
                self.reviews[review.change.id] = self.with_pins(review)
        return [self.reviews[change.id] for change in changes]

    def _analyse(self, changes: Sequence[Change]) -> list[Review]:
        rules = self.authority.rules.with_roots(self.request.publisher_roots)
        return reviewed(self.analyser, changes, rules, self._neighbours)

    def with_pins(self, review: Review) -> Review:
        """Add the content behind a review's moved pins, or else why that is not shown."""
        if not any(gap.pin for gap in review.gaps):
            return review
        if self.request.fetch:
            return self._pin_reader.fetched(review, self._analyse)
        return self._pin_reader.unfetched(review)

    def fetch_pins(self) -> None:
        """Fetch now what the report will need, for a caller who then hides the sources' tokens."""
        for change in self.comparison.changes:
            if self.request.fetch and pins.moved(change):
                self._pin_reader.fetch(change)

    @cached_property
    def _pin_reader(self) -> "PinReader":
        from skillgate.repo.pinned import PinReader

        return PinReader(self.repository, self.proposal.tree, self.authority.policy)

    def steps(self, starts: Mapping[Unit, set[str]]) -> dict[Unit, Review]:
        """Review each unit from the latest of its `starts` that a proposed commit holds."""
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
        """Return the digests of the earlier versions of a held change that someone approved."""
        if judgement.verdict.passed:
            return set()
        earlier = (a for a in judgement.verdict.approvals if a.outdated or a.valid)
        change = judgement.review.change
        reached = Chains(change.before.digest, earlier, 1).settled
        return reached - {change.before.digest, change.after.digest}

    def _neighbours(self) -> Iterator[File]:
        return skill_files(self.proposal.tree)

    def approvals(self, change: Change, reviewers: Reviewers | None = None) -> list[Approval]:
        """Return the approvals on offer for a change, by default under the base's reviewers."""
        base, policy = self.base.commit, self.authority.policy
        reviewers = reviewers or self.authority.reviewers
        approvals = self.offered.approvals(change.unit, policy.id, reviewers)
        for envelope in self._signed_ahead:
            if self._spending.counts_ahead(base, envelope, change, self.comparison.units):
                # It is on the base, so the proposal cannot lift it by deleting its file.
                approval = envelope.check(change.unit, policy.id, reviewers)
                approvals.append(replace(self._revoked.checked(approval, change.unit), path=""))
        if attestation := self.request.attestation:
            old, new = (self.comparison.units.snapshot(change.unit, t) for t in self._forge_trees)
            approvals += attestation.approvals(Change(change.unit, old, new), policy, reviewers)
        return [self._revoked.checked(approval, change.unit) for approval in approvals]

    @cached_property
    def _signed_ahead(self) -> list[Envelope]:
        return store.signed_ahead(self.base.tree)

    @cached_property
    def offered(self) -> store.Offered:
        was_deleted = partial(self._spending.was_deleted, self.base.commit)
        return store.Offered(*self._trees, self.comparison.approvals, was_deleted)

    @cached_property
    def commits(self) -> ProposedCommits:
        return ProposedCommits(self.repository, self.base, self.proposal, self.authority.policy)

    @cached_property
    def lost_approvals(self) -> list[str]:
        lost = store.lost(self.base.tree, self.proposal.tree, self.comparison.approvals)
        return [path for path in lost if not self._revoked.is_repair(path)]

    @cached_property
    def _forge_trees(self) -> tuple[GitTree, GitTree]:
        """The trees that a forge shows its reviewers: the fork point and the head."""
        head, attestation = self.proposal.head, self.request.attestation
        if not (self.request.selector.head and head and attestation and attestation.commit == head):
            raise UsageError(
                "The platform's reviews are for another commit than the one being checked.",
                "Check the commit that was reviewed, with --head.",
            )
        fork = git.fork_point(self.repository, self.base, [head])
        return GitTree(self.repository, fork), GitTree(self.repository, head)

    def judge(self, observed: Review) -> Judgement:
        if by_revocation := self._revoked.verdict(observed.change):
            return Judgement(observed, by_revocation)
        approvals = self.approvals(observed.change)
        if by_revocation := self._revoked.verdict_on_pins(observed, approvals):
            return Judgement(observed, by_revocation)
        verdict = decide(
            observed,
            approvals,
            self.authority.policy,
            self.authority.reviewers,
            author=self.request.author,
            obstacles=tuple(self._obstacles(observed.change)),
            voucher=self._voucher(observed.change),
        )
        if verdict.passed and verdict.signed and self._fails_under_proposed_gate(observed, verdict):
            reason = (
                "This proposal also changes the gate, and these approvals would not be enough "
                "under the new one. Merge the change to the gate first, in a proposal of its own."
            )
            return Judgement(observed, replace(verdict, passed=False, reasons=(reason,)))
        rejections = (a for a in verdict.approvals if a.valid and a.decision is Decision.REJECT)
        lifts = (
            f"To lift a rejection, delete {a.path} and its .sig." for a in rejections if a.path
        )
        if not (verdict.passed or verdict.signable):
            verdict = replace(verdict, reasons=(*verdict.reasons, *lifts))
        return Judgement(observed, verdict)

    def _fails_under_proposed_gate(self, review: Review, verdict: Verdict) -> bool:
        """Whether a change relies on a key or a rule that the proposal itself takes away.

        After a rebase or a fast-forward, that looks like a retired key in use, so the audit has
        to name it. A statement that also signs the gate's change cannot be read that way.
        """
        gate, proposed = self._gate_change, self._proposed_authority
        if gate is None or proposed is None or review.change.unit == gate.unit:
            return False
        counted = [a for a in verdict.approvals if a.valid and a.basis == "signature"]
        on_gate = (a for a in self.approvals(gate) if a.valid and a.after == gate.after.digest)
        if {a.path for a in counted} <= {a.path for a in on_gate if a.path}:
            return False
        approvals = self.approvals(review.change, proposed.reviewers)
        if proposed.policy.needs_analysis:
            review = self.review([review.change])[0]
        author = self.request.author
        later = decide(review, approvals, proposed.policy, proposed.reviewers, author=author)
        return not later.passed

    @cached_property
    def _gate_change(self) -> Change | None:
        return next((c for c in self.comparison.changes if c.unit.type is UnitType.POLICY), None)

    @cached_property
    def _proposed_authority(self) -> Authority | None:
        """The gate that the proposal would bring, if it brings one that can be read."""
        if self._gate_change:
            with suppress(PolicyError):  # `_obstacles` holds the change, and says why
                return Authority.read(self.proposal.tree)
        return None

    def _history_faults(self) -> Iterator[str]:
        if merge := self.commits.misleading_merge():
            yield (
                f"{merge.id[:12]} merges {self.base.name} without saying so in its message. After "
                f"a fast-forward, the audit would misread earlier commits of {self.base.name}. "
                "Rebase instead, or merge again with the message that Git suggests."
            )

    def _obstacles(self, change: Change) -> Iterator[str]:
        if not self.authority.reviewers.names:
            yield (
                f"{self.base.name} lists no reviewers yet, so nobody can sign. An administrator "
                f"merges {GATE}/ (written by `skillgate init`) into {self.base.name} first, in a "
                "change of its own. Skills that exist by then need no signature."
            )
        if self.authority.policy.sources.hosts and pins.moved(change):
            yield from self._pin_reader.obstacles(change, is_fetching=self.request.fetch)
        if change.unit.type is UnitType.POLICY:
            yield from policy_obstacles(
                self.analyser, change, lambda: Authority.read(self.proposal.tree)
            )

    def _store_faults(self) -> Iterator[str]:
        yield from self._revoked.holds()
        yield from self._revoked.dropped_drafts(self.proposal.head)
        if self.lost_approvals:
            yield (
                "Approvals are append-only, and so are revocations. "
                f"This edits or deletes {some(self.lost_approvals)}. "
                "Run `skillgate sign`, which puts them back, and commit the result."
            )
        if strays := store.strays(self.proposal.tree, self.comparison.approvals):
            yield (
                f"Only approvals belong in {APPROVALS}/, and only revocations in {REVOCATIONS}/. "
                f"Remove {some(strays)}."
            )
        for envelope in self.offered.usable():
            if units := self._wasted_by_merging(envelope):
                yield (
                    f"This has an approval of {some(units)} and not the change itself, so merging "
                    f"would use it up. Move {envelope.path} and its .sig to the branch that has "
                    "the change, or delete them. To land an approval before its change, use "
                    "`skillgate sign --ahead`."
                )

    def _wasted_by_merging(self, envelope: Envelope) -> list[str]:
        """List the units of a statement that belongs to another proposal and is still of use."""
        said = envelope.said
        if said is None or said.ahead_of or self.request.selector.patch:
            return []  # A patch is offered the working tree's approvals, and does not land them.
        if any(change.unit in said.by_unit for change in self.comparison.changes):
            return []
        units = [
            subject.unit
            for subject in said.subjects
            if subject.decision is Decision.APPROVE
            and not subject.landed
            and self.comparison.units.snapshot(subject.unit, self.base.tree).digest != subject.after
        ]
        if any(map(self.commits.touch, units)):
            return []  # The change was signed here, and then withdrawn.
        return sorted(unit.path for unit in units)

    def _notices(self) -> Iterator[str]:
        if self.sources:
            yield from self.sources.faults
        yield from self._revoked.notices()
        gate, changes = self.authority.policy.gate, self.comparison.changes
        yield from exemptions.without_effect(gate, self.base.tree, changes)
        if named := self.comparison.newly_gated:
            yield f"Shown as added, because it was not under review until now: {some(named)}."
        if self._gate_change:
            from skillgate.repo.denying import already_doing

            yield from already_doing(self.analyser, self._gate_change, self._wholes)
        if spared := self._spared_by_narrowing():
            yield (
                f'With reach = "used" under [gate] in {POLICY}, {count(len(spared), "file")} that '
                f"no skill uses would need no signature: {some(spared)}."
            )
        if not self.authority.reviewers.names and not self.comparison.changes:
            yield f"{self.base.name} has no gate yet. Run `skillgate init` and commit the result."
        if self.proposal.head == self.base.commit and not (self.comparison.changes or self.no_diff):
            yield (
                f"The head is {self.base.name} itself, so none of its commits were checked. "
                "To check them, name an earlier revision with --base."
            )

    def _wholes(self) -> Sequence[Change]:
        """Return every unit that the proposal would leave, as if it were new."""
        trees = MemoryTree(), self.proposal.tree
        return compare_under(self.authority.policy, self.repository, trees).changes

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
        if self.request.fetch:
            yield "--fetch"
        flags = {
            "--head": selector.head,
            "--patch": selector.patch,
            "--author": self.request.author,
            "--hermes-home": self.request.hermes_home,  # a home in the repository is gated
        }
        for flag, value in flags.items():
            if value is not None:
                yield from (flag, str(value))
        for file in dict.fromkeys(root.source for root in self.request.publisher_roots):
            yield from ("--publisher-root", file)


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
