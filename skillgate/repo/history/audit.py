"""Whether everything that landed on a branch was signed.

The audit reads the mainline one commit at a time:

1. Each gated change in the commit becomes an unsigned step.
2. The commit's new statements are taken in, and those that it deletes are forgotten.
3. For each unit that they name, the audit looks for a base on which `check` would have passed
   the unit. `trail.py` says which bases to try. The steps since that base are then signed.
   A step that is still unsigned may have a trusted source vouch for it.
4. A signed change to the gate takes effect from the next commit. An unsigned one empowers nobody.
5. If the commit joins two copies of the branch, the copy that the mainline leaves out is searched
   for unsigned changes too.

Revocations are taken in with step 2, under the last gate that was signed, so they count whatever
else is held. A change to a version that is revoked by then is judged from the last good version.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from itertools import takewhile
from typing import Protocol

from skillgate.core.analyser import Analyser
from skillgate.core.approval import revocation_store, store
from skillgate.core.approval.authority import Authority
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.requirement import address
from skillgate.core.approval.statement import WHOLE, Statement
from skillgate.core.approval.verdict import is_exempt
from skillgate.core.errors import PolicyError, SourceError, UsageError
from skillgate.core.evidence import Adoption, Transition
from skillgate.core.layout import APPROVALS, GATE, REVIEWERS
from skillgate.core.model import (
    ABSENT,
    Change,
    Decision,
    Revocations,
    Snapshot,
    Standing,
    Unit,
    UnitType,
)
from skillgate.core.standing import Evidence, standing
from skillgate.core.tree import MemoryTree
from skillgate.repo.comparing import compare_under
from skillgate.repo.history.replay import Replay
from skillgate.repo.history.spending import Spending
from skillgate.repo.history.steps import AuditReport, Signing, Step, evidence_of
from skillgate.repo.history.trail import Arrival, Trail, drafts_of
from skillgate.repo.history.withdrawals import Withdrawals
from skillgate.repo.sources import git, lineage
from skillgate.repo.sources.git_tree import GitTree
from skillgate.repo.sources.lineage import Commit
from skillgate.repo.sources.repository import Repository

POLICY = Unit(UnitType.POLICY, GATE)
_COMMITS_IN_MEMORY = 50


class Vouchers(Protocol):
    """The branch's trusted sources, as `trust/auditing.py` presents them."""

    revocations: Revocations
    faults: tuple[str, ...]

    def may_revoke_here(self) -> bool: ...

    def ask(self, audit: "Audit", step: Step) -> None: ...

    def falling(self, named: Revocations, steps: Iterable[Step]) -> Revocations: ...


class Audit:
    def __init__(
        self,
        repository: Repository,
        analyser: Analyser,
        head: str | None,
        since: str | None = None,
        branch: str = "",
        *,
        with_other_copies: bool = True,
        vouchers: Vouchers | None = None,
    ) -> None:
        """Audit a branch from `since`, or from its adoption of the gate, which is taken on trust.

        `branch` is the name of the branch, for when `head` is a commit's id.
        """
        self.repository, self.analyser = repository, analyser
        self.head = git.open_base(repository, head)
        self._branch = branch = branch or lineage.branch_of(repository, self.head.name)
        self._with_other_copies = with_other_copies
        start = repository.commit(since) if since else ""
        line = lineage.mainline(repository, self.head.commit, branch, start)
        self.commits = line if since else _from_adoption(repository, self.head, line, branch)
        first = GitTree(repository, self.commits[0].id)
        self._first_authority = Authority.read(first)
        if not self._first_authority.reviewers.names:
            raise UsageError(
                f"{start[:12]} lists no reviewers, so nothing after it could be signed.",
                "Leave out --since to start where the gate was adopted.",
            )
        self.replay = Replay(repository, analyser, self._first_authority)
        self.steps: list[Step] = []
        self._vouchers = vouchers
        self._voucher_faults = vouchers.faults if vouchers else ()
        self._on_other_copies: list[Step] = []  # these left no change, so they are no evidence
        self._since_flag = ("--since", since) if since else ()
        self._spending = Spending(repository, self.head.commit)
        self._trails: dict[Unit, Trail] = {}
        self._later_reviews: dict[tuple[Unit, str], list[Envelope]] = defaultdict(list)
        self._gate_versions: dict[int, Snapshot] = {}  # by the position that brought each
        self._drafts: dict[str, list[Step]] = {}  # of each statement, by its path, as of now
        self._now, self._time = 0, self.commits[0].time
        # The last commit that did more than add approvals. Its comparison is still at hand.
        self._content = self.commits[0].id
        self.withdrawals = Withdrawals(repository, self.commits)
        self.withdrawals.take(revocation_store.read(first), self._first_authority, 0, on_trust=True)
        for envelope in store.signed_ahead(first):
            self.withdrawals.note_approval(envelope, 0)
            self._keep_for_later(envelope)
        while self._now + 1 < len(self.commits):
            self._read_next_commit()
        self.replay.day = date.today()
        self.apply_revocations()

    @property
    def source_faults(self) -> tuple[str, ...]:
        """Why a trusted source vouches for nothing, or the content behind a pin was not read."""
        return *self._voucher_faults, *dict.fromkeys(self.replay.pin_faults)

    def apply_revocations(self) -> None:
        """Work out which versions have fallen. Call it again once more steps are settled."""
        # Every version that is revoked at the head, with who revoked it and why.
        self.revocations = self.falling_with(self.withdrawals.named())
        for step in self.steps:
            step.fall = self.revocations.fallen.get(step.after) if step.unit != POLICY else None

    @property
    def authority(self) -> Authority:
        """The last policy and reviewers that were themselves signed."""
        return self.replay.authority

    @property
    def unsigned(self) -> list[Step]:
        return [step for step in self._all_steps if step.state == "unsigned"]

    @property
    def _all_steps(self) -> list[Step]:
        return sorted([*self._on_other_copies, *self.steps], key=lambda step: step.position)

    @property
    def report(self) -> AuditReport:
        gate_steps = self._trail(POLICY).steps
        return AuditReport(
            self.head.name,
            self.commits[0].id,
            self.head.commit,
            len(self.commits) - 1,
            tuple(step for step in self._all_steps if not step.whole),
            policy_is_signed=not gate_steps or self._leaves_a_signed_gate(gate_steps[-1]),
            rejections=tuple(self._rejections()),
            forge_approvals=any(account.approves for account in self.authority.policy.accounts),
            sign_command=("skillgate", "sign", "--base", self.head.name, *self._since_flag),
            source_faults=self.source_faults,
            revoked=tuple(self.revoked_holdings(self.revocations)),
            store_faults=tuple(self.withdrawals.remarks(self.head.tree)),
        )

    def evidence(self, until: int | None = None) -> Evidence:
        """Return what the history says about its units, up to a position or to the head.

        The revocations are always those of the head.
        """
        return evidence_of(self.steps, self._now if until is None else until, self.revocations)

    def falling_with(self, named: Revocations) -> Revocations:
        """Return some revocations, with each version of the history that falls with them."""
        if self._vouchers:
            named = self._vouchers.falling(named, self.steps)
        return evidence_of(self.steps, self._now, named).revocations if named else named

    def revoked_holdings(self, revocations: Revocations) -> Iterator[tuple[Unit, Standing]]:
        """Give each unit whose version at the head is revoked."""
        evidence = Evidence((), revocations)
        for whole in self.holdings() if revocations else ():
            if (found := standing(whole.unit, whole.after, evidence)).fall:
                yield whole.unit, found

    def last_good(self, unit: Unit, revocations: Revocations, until: int | None = None) -> Snapshot:
        """Return the newest version that a unit had before a position, and that still stands.

        It has no files if the unit has had no such version since it came to its path.
        """
        for step in reversed(self._trail(unit).steps):
            if (until is not None and step.position > until) or step.before in revocations.fallen:
                continue
            if step.before == ABSENT:
                break
            version = self.whole(unit, step.parent).after
            shown_as_new = {new.path for old, new in step.edits if new and not old}
            if any(file.path in shown_as_new for file in version.files):
                break  # It was not under review until that step.
            evidence = evidence_of(self.steps, step.position - 1, revocations)
            if standing(unit, version, evidence).is_good:
                return version
        return Snapshot()

    def whole(self, unit: Unit, commit: str) -> Change:
        """Return all that a unit holds at a commit, as if it were new."""
        units = self.replay.compare(commit, commit).units
        return Change(unit, Snapshot(), units.snapshot(unit, self.replay.tree(commit)))

    def holdings(self, commit: str = "") -> list[Change]:
        """Return every unit at a commit or at the head, as if it were new."""
        trees = MemoryTree(), self.replay.tree(commit) if commit else self.head.tree
        found = compare_under(self.authority.policy, self.repository, trees)
        return [change for change in found.changes if change.unit != POLICY]

    def later_reviews(self, unit: Unit, landed: str) -> list[Envelope]:
        """Return the statements so far about a step that had landed, or about a whole unit."""
        return self._later_reviews[unit, landed]

    def _rejections(self) -> Iterator[tuple[Unit, str]]:
        """Give each unit whose present version a reviewer has rejected, with that reviewer."""
        offered = [(t.unit, each.envelope) for t in self._trails.values() for each in t.waiting]
        for (unit, _), envelopes in self._later_reviews.items():
            offered += [(unit, envelope) for envelope in envelopes]
        for unit, envelope in offered:
            if envelope.said and envelope.said.by_unit[unit].decision is Decision.REJECT:
                rejection = self.replay.approval(envelope, unit)
                now = self.whole(unit, self.head.commit).after
                if rejection.valid and rejection.after == now.digest:
                    yield unit, rejection.reviewer

    @property
    def _commit(self) -> Commit:
        return self.commits[self._now]

    def _read_next_commit(self) -> None:
        parent = self._commit.id
        self.replay.leave(parent)
        self._now += 1
        self._drafts.clear()
        if self._now % _COMMITS_IN_MEMORY == 0:
            self.repository.parsed_trees.clear()
        # A commit's time is its author's claim, which may not turn back the clock on a key.
        self._time = min(max(self._time, self._commit.time), int(time.time()))
        self.replay.day = date.fromtimestamp(self._time)

        comparison = self.replay.compare(parent, self._commit.id)
        if comparison.changes or comparison.ungated or not comparison.approvals:
            self._content = self._commit.id
        changed = self._add_steps(parent, comparison.changes)  # 1
        named = set(self._take_statements(parent, comparison.approvals))  # 2
        named.update((unit, "") for unit in changed if self._approvals_ahead(self._trail(unit)))
        for unit, landed in sorted(named):  # 3
            if landed:
                self._settle_afterwards(unit, landed)
            else:
                self._settle(self._trail(unit))
        if self.withdrawals.register.statements or (self._vouchers and self._vouchers.revocations):
            is_revoking = revocation_store.among(comparison.approvals)
            touched = {*changed, *(unit for unit, _ in named)}
            for unit in sorted(self._trails if is_revoking else touched):
                self._settle_replacement(self._trail(unit))
        for unit in changed:
            step = self._trail(unit).steps[-1]
            if self._vouchers and step.state == "unsigned" and not step.rejected:
                self._vouchers.ask(self, step)
            self._explain(self._trail(unit))
        if POLICY in changed or any(unit == POLICY for unit, _ in named):  # 4
            self.replay.authority = self._signed_authority()
        if self._with_other_copies and lineage.joins_two_copies(self._commit, self._branch):  # 5
            self._on_other_copies += self._hidden_by_merge(parent, changed)

    def _hidden_by_merge(self, parent: str, changed: Sequence[Unit]) -> list[Step]:
        """Return the unsigned steps of a merge's other side that the merge itself does not show."""
        (other,) = set(self._commit.parents) - {parent}
        start = self._last_gate_before(other)
        if start is None:
            return []  # That side is older than the start of the audit.
        side = Audit(
            self.repository,
            self.analyser,
            other,
            start,
            self._branch,
            with_other_copies=False,
            vouchers=self._vouchers,
        )
        known = {(step.commit.id, step.unit) for step in self._all_steps}
        return [
            replace(step, position=self._now)
            for step in side.unsigned
            if (step.undone_in or step.unit not in changed)
            and (step.commit.id, step.unit) not in known
        ]

    def _last_gate_before(self, commit: str) -> str | None:
        """Return the latest audited ancestor of a commit at which an audit can start."""
        own = lineage.not_in(self.repository, self._commit.id, commit)
        for earlier in reversed(self.commits[: self._now]):
            if earlier.id not in own and _lists_a_reviewer(self.repository, earlier.id):
                return earlier.id
        return None

    def _add_steps(self, parent: str, changes: Sequence[Change]) -> list[Unit]:
        # The new place of a moved skill comes before the loss of its old one.
        for change in sorted(changes, key=lambda change: change.status != "added"):
            step = Step.of(change, self._commit, self._now, parent)
            step.exempt = is_exempt(change, self.authority.policy)
            self.steps.append(step)
            self._trail(change.unit).add(step)
            if change.unit == POLICY:
                self._gate_versions[self._now] = change.after
        return [change.unit for change in changes]

    def _take_statements(self, parent: str, paths: Sequence[str]) -> Iterator[tuple[Unit, str]]:
        """Give each unit whose statements a commit changes, with the subject's `landed`."""
        before, after = self.replay.tree(parent), self.replay.tree(self._commit.id)
        if revocation_store.among(paths) or self._commit.is_merge:
            reviewers = self.authority.reviewers.on(self.replay.day)
            authority = replace(self.authority, reviewers=reviewers)
            self.withdrawals.take_merge(authority, self._now)
            self.withdrawals.take_commit((before, after), paths, authority, self._now)
        if deleted := set(store.lost(before, after, paths)):
            yield from ((t.unit, "") for t in self._trails.values() if t.withdraw(deleted))
        offered = store.Offered(
            before, after, paths, lambda envelope: self._spending.was_deleted(parent, envelope)
        )
        for envelope in offered.usable():
            assert envelope.said
            self.withdrawals.note_approval(envelope, self._now)
            self._keep_for_later(envelope)
            for unit, subject in envelope.said.by_unit.items():
                if subject.landed:
                    self.later_reviews(unit, subject.landed).append(envelope)
                else:
                    self._trail(unit).waiting.append(Arrival(self._now, envelope, envelope.said))
                yield unit, subject.landed

    def _keep_for_later(self, envelope: Envelope) -> None:
        """Only a statement of `sign --ahead` counts for a later proposal."""
        if envelope.said and envelope.said.ahead_of:
            for unit in filter(envelope.is_about, envelope.said.by_unit):
                self._trail(unit).ahead.append(Arrival(self._now, envelope, envelope.said))

    def _approvals_ahead(self, trail: Trail) -> list[Arrival]:
        """Return the statements that landed ahead of the version that the unit now has."""
        version = trail.steps[-1].after if trail.steps else None
        return [each for each in trail.ahead if each.said.by_unit[trail.unit].after == version]

    def _settle(self, trail: Trail) -> None:
        """Sign a unit's latest steps, if `check` would have passed them as one proposal."""
        arrivals = [*trail.waiting, *self._approvals_ahead(trail)]
        drafts = max((self._drafts_of(each, trail.unit) for each in arrivals), key=len, default=[])
        for base in trail.bases(arrivals, drafts):
            run = trail.run_after(base)
            is_needed = any(step.state in ("unsigned", "vouched") for step in run)
            if is_needed and (signing := self._sign_run(trail, run, base)):
                trail.settle(run, signing)
                self._settle_dropped_drafts(drafts, base, signing)
                return

    def _settle_replacement(self, trail: Trail) -> None:
        """Sign a unit's latest steps, if they replace a revoked version as `check` would allow."""
        unit, last = trail.unit, trail.steps[-1] if trail.steps else None
        if unit == POLICY or not last or last.state != "unsigned" or last.after == ABSENT:
            return
        goes_back = any(step.before == last.after for step in trail.steps)
        if not (goes_back or trail.waiting or self._approvals_ahead(trail)):
            return
        revocations = self.falling_with(self.withdrawals.named())
        unsigned = takewhile(lambda step: step.state == "unsigned", reversed(trail.steps))
        first = next((step for step in unsigned if step.before in revocations.fallen), None)
        if first is None or not (run := trail.run_after(base := first.position - 1)):
            return
        good = self.last_good(unit, revocations, base)
        change = Change(unit, good, self.whole(unit, last.commit.id).after)
        if good.digest == last.after:
            # The revocation is the signature that sends the unit back.
            fall = revocations.fallen[first.before]
            said = self.withdrawals.register.statements.get(fall.id)  # None if it is a source's
            shown = Transition.of(change, Adoption())
            signing: Signing | None = Signing(
                (fall.by,),
                said.time if said else "",
                first.parent,
                last.position,
                self._commit.id,
                shown,
            )
        else:
            signing = self._sign_change(trail, run, base, change)
        if signing and signing.shown:
            trail.settle(run, replace(signing, shown=replace(signing.shown, replaces=True)))

    def _drafts_of(self, arrival: Arrival, unit: Unit) -> list[Step]:
        """Return the latest steps, if a reviewer's statement lists them as its proposal's."""
        envelope, origin = arrival.envelope, arrival.said.origin
        if not origin.drafts or not self.replay.approval(envelope, unit).valid:
            return []
        if envelope.path not in self._drafts:
            self._drafts[envelope.path] = drafts_of(origin, self.steps)
        return self._drafts[envelope.path]

    def _settle_dropped_drafts(self, drafts: Sequence[Step], base: int, signing: Signing) -> None:
        """Sign the drafts that left no change of their own, once the whole proposal is signed.

        Such a draft was undone, or its files became part of another unit.
        """
        changes = self.replay.compare(signing.base, self._content).changes
        if not drafts or any(self._is_open(change, base) for change in reversed(changes)):
            return
        kept = {change.unit for change in changes}
        unseen = replace(signing, last=drafts[-1].position, shown=None)
        for step in drafts:
            if step.position > base and step.unit not in kept:
                step.signings.append(unseen)

    def _is_open(self, change: Change, base: int) -> bool:
        """Whether a change since a base has yet to be signed from that base."""
        if is_exempt(change, self.authority.policy):
            return False
        run = self._trail(change.unit).run_after(base)
        if not run or any(step.state == "unsigned" for step in run):
            return True
        signed = (signing.shown for signing in run[0].signings if signing.shown)
        return all(transition.before != change.before.digest for transition in signed)

    def _sign_run(self, trail: Trail, run: Sequence[Step], base: int) -> Signing | None:
        change = self.replay.change(trail.unit, self.commits[base].id, self._content)
        return self._sign_change(trail, run, base, change) if change else None

    def _sign_change(
        self, trail: Trail, run: Sequence[Step], base: int, change: Change
    ) -> Signing | None:
        unit, base_commit, last = trail.unit, self.commits[base].id, run[-1]
        arrivals = trail.offered_after(base, run)
        units = self.replay.compare(base_commit, self._content).units
        arrivals += [
            each
            for each in trail.ahead
            if each.position <= base
            and self._spending.counts_ahead(base_commit, each.envelope, change, units)
        ]
        if not arrivals:
            return None
        valid = [each.said for each in arrivals if self.replay.approval(each.envelope, unit).valid]
        if trail.has_unlisted_draft(run, valid):
            last.reason = "Its approval is for a proposal with other commits."
            return None
        author = _author_before_squash(run, valid)
        author = author or self.replay.author(unit, base_commit, last.commit.id)
        if author and not self.authority.policy.self_review:
            # A run may span several proposals, and so have more authors than its first.
            arrivals = [e for e in arrivals if not _is_by_another_author(e.said, unit, author)]
        envelopes = [each.envelope for each in arrivals]
        # If the gate has changed since the base, the change must pass under both.
        then = self.replay.as_on(base_commit)
        if then is not self.replay:
            author_then = author or then.author(unit, base_commit, last.commit.id)
            if not self._signing(then, change, base_commit, last, envelopes, author_then):
                return None
        return self._signing(self.replay, change, base_commit, last, envelopes, author)

    def _settle_afterwards(self, unit: Unit, landed: str) -> None:
        envelopes = self.later_reviews(unit, landed)
        for step, change in self._reviewable(unit, landed):
            author = self.replay.author(unit, step.parent, step.commit.id)
            if signing := self._signing(self.replay, change, step.parent, step, envelopes, author):
                step.signings.append(replace(signing, afterwards=True))
                envelopes.clear()
                if step.whole:
                    self.steps.append(step)

    def _reviewable(self, unit: Unit, landed: str) -> Iterator[tuple[Step, Change]]:
        """Give what a review afterwards is about: a whole unit, or an unsigned step."""
        now = self._commit
        if landed == WHOLE and (whole := self.whole(unit, now.id)).after.files:
            yield replace(Step.of(whole, now, self._now, now.id), whole=True), whole
        elsewhere = [step for step in self._on_other_copies if step.unit == unit]
        for step in (*self._trail(unit).steps, *elsewhere):
            is_meant = step.commit.id == landed and step.state == "unsigned"
            if is_meant and (change := self.replay.change(unit, step.parent, landed)):
                yield step, change

    def _signing(
        self,
        replay: Replay,
        change: Change,
        base: str,
        last: Step,
        envelopes: Sequence[Envelope],
        author: str | None,
    ) -> Signing | None:
        """Judge a change that ends in a step. If it is not signed, the step is told why."""
        judgement = replay.judge_change(change, last.commit.id, envelopes, author)
        verdict = judgement.verdict
        if verdict.passed and verdict.signed:
            signed_at = max(approval.time for approval in verdict.approvals if approval.valid)
            shown = replay.transition(judgement, author)
            return Signing(verdict.signed, signed_at, base, last.position, self._commit.id, shown)
        if verdict.rejected:
            last.rejected, last.vouched = True, None
        doubts = (f"{a.reviewer}: {a.reason}." for a in verdict.approvals if not a.valid)
        last.reason = " ".join(dict.fromkeys((*verdict.reasons, *doubts)))
        return None

    def _explain(self, trail: Trail) -> None:
        """Say why the statements that are waiting do not sign a unit's new step."""
        step = trail.steps[-1]
        if step.reason or not trail.waiting:
            return
        if any(each.said.by_unit[trail.unit].after == step.after for each in trail.waiting):
            step.reason = "Its approval is spent, or was signed on another before-state."
        elif trail.waiting[-1].position == self._now:
            step.reason = "Its approval is for other content."

    def _leaves_a_signed_gate(self, step: Step) -> bool:
        evidence = evidence_of(self._trail(POLICY).steps, step.position)
        return standing(POLICY, self._gate_versions[step.position], evidence).is_good

    def _signed_authority(self) -> Authority:
        for step in reversed(self._trail(POLICY).steps):
            if self._leaves_a_signed_gate(step):
                with suppress(PolicyError):  # nothing could be signed under it
                    return Authority.read(self.replay.tree(step.commit.id))
        return self._first_authority

    def _trail(self, unit: Unit) -> Trail:
        if unit not in self._trails:
            self._trails[unit] = Trail(unit)
        return self._trails[unit]


def _author_before_squash(run: Sequence[Step], statements: Sequence[Statement]) -> str | None:
    """Return the author that the signers recorded, if one plain commit stands for the change.

    Whoever squashes a proposal becomes the author of that commit, and is often its reviewer.
    """
    if len(run) > 1 or run[0].commit.is_merge:
        return None
    authors = {said.origin.authors.get(run[0].unit.path) for said in statements}
    return authors.pop() if len(authors) == 1 else None


def _is_by_another_author(said: Statement, unit: Unit, first_author: str) -> bool:
    """Whether a statement records its own signer as the author, and that is not the first one."""
    recorded = address(said.origin.authors.get(unit.path))
    return recorded == address(said.reviewer) and recorded != address(first_author)


def _lists_a_reviewer(repository: Repository, commit: str) -> bool:
    try:
        return bool(Authority.read(GitTree(repository, commit)).reviewers.names)
    except PolicyError:
        return False


def _from_adoption(
    repository: Repository, head: git.Base, line: list[Commit], branch: str
) -> list[Commit]:
    """Return a mainline from its first commit that lists a reviewer."""
    candidates = lineage.touching(repository, REVIEWERS, head.commit)
    for position, commit in enumerate(line):
        if commit.id not in candidates or not _lists_a_reviewer(repository, commit.id):
            continue
        ours = commit.parents[0] if lineage.joins_two_copies(commit, branch) else None
        if ours and _lists_a_reviewer(repository, ours):
            # The branch had its gate already, and pulled from a copy that is older than the gate.
            earlier = lineage.mainline(repository, ours, branch)
            return _from_adoption(repository, head, earlier, branch) + line[position:]
        if GitTree(repository, commit.id).node(APPROVALS):
            raise SourceError(
                f"{commit.id[:12]} is the first commit of {head.name} with a gate, and has "
                "approvals already. The history before it was rewritten or cut off.",
                "Audit a clone that has the old history, or take that commit on trust with "
                f"--since {commit.id[:12]}.",
            )
        return line[position:]
    raise UsageError(
        f"{head.name} has never had a gate with a reviewer.",
        "Run `skillgate init` and merge the result, or name another branch with --head.",
    )
