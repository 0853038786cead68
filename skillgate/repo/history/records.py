"""Counting the recorded reviews of a forge in an audit.

The records lie on a branch of their own, because the gated one is protected and a fork cannot be
pushed to. That branch needs no trust: each record is signed, and losing one only takes trust away.

A record settles a unit's unsigned steps if all of this holds:

1. It names two commits of the audited line: those before and after the merge.
2. The recorder that the policy lists *now* signed it. So replacing a stolen key ends all that the
   thief could sign, and the new recorder asks the forge again.
3. The unit changed between those commits exactly as the forge showed it, and by way of no revoked
   version.
4. Under each policy *of that time*, the reviews and any signatures would have passed `check`. So a
   record gains nothing by naming a base from before a stricter one.
5. The unit is not the gate, unless that lists no key and changes only who has to approve.
"""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from datetime import date
from functools import cached_property

from skillgate.core.approval import store
from skillgate.core.approval.authority import Authority
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.record import Record, Shown
from skillgate.core.approval.requirement import possible_authors
from skillgate.core.approval.statement import MalformedStatementError
from skillgate.core.approval.verdict import decide
from skillgate.core.errors import PolicyError
from skillgate.core.evidence import ForgeReviews, Transition
from skillgate.core.layout import APPROVALS, POLICY
from skillgate.core.model import Approval, Change, Review, UnitType
from skillgate.core.policy.forge import FORGES
from skillgate.core.standing import standing_after
from skillgate.repo.history.audit import Audit
from skillgate.repo.history.replay import Replay
from skillgate.repo.history.spending import Spending
from skillgate.repo.history.steps import Signing, Step
from skillgate.repo.sources.git_tree import GitTree
from skillgate.repo.sources.repository import Repository

BRANCH = "skillgate-reviews"


def refspec(source: str, copy_name: str) -> str:
    """Return what fetches the records from a folder of refs, such as refs/heads/.

    It is a pattern, because Git then takes no offence if there are no records yet.
    """
    return f"+{source}{BRANCH}*:refs/remotes/{copy_name}/{BRANCH}*"


def tips(repository: Repository) -> list[str]:
    """List the commits of each copy of the records that a repository has."""
    refs = f"refs/heads/{BRANCH}", f"refs/remotes/*/{BRANCH}"
    return sorted(set(repository.line("for-each-ref", "--format=%(objectname)", *refs).split()))


def files_of(envelopes: Iterable[Envelope]) -> dict[str, bytes]:
    """Return the files that hold some records. They are named as approvals are, by their hash."""
    files = (file for envelope in envelopes for file in store.files_of(envelope).items())
    return {path.removeprefix(f"{APPROVALS}/"): content for path, content in files}


def count_records(audit: Audit) -> None:
    """Settle the unsigned steps of an audit that its repository has a record for."""
    if audit.unsigned and audit.authority.policy.has_recorder:
        counter = RecordCounter(audit)
        trees = (GitTree(audit.repository, commit) for commit in tips(audit.repository))
        stored = [envelope for tree in trees for envelope in store.read(tree, tree.walk(""))]
        # A record of a change to the gate bears on those that follow it.
        for envelope in sorted(stored, key=counter.position_of):
            counter.count(envelope)
        audit.apply_revocations()


class RecordCounter:
    """Takes records into one audit."""

    def __init__(self, audit: Audit) -> None:
        self.audit = audit
        self.positions = {commit.id: position for position, commit in enumerate(audit.commits)}

    def position_of(self, envelope: Envelope) -> int:
        """Return the place of a record's merge on the audited line, or 0 if it has none."""
        with suppress(MalformedStatementError):
            return self.positions.get(Record.decode(envelope.statement).merged, 0)
        return 0

    def count(self, envelope: Envelope) -> list[Step]:
        """Take in a record, and return the steps that it settles."""
        with suppress(MalformedStatementError):
            record = Record.decode(envelope.statement)
            if record.base in self.positions and record.merged in self.positions:  # 1
                base, last = self.positions[record.base], self.positions[record.merged]
                steps = [s for s in self.audit.steps if base < s.position <= last and not s.whole]
                unsigned = [step for step in steps if step.state == "unsigned"]
                if unsigned and self._is_by_the_recorder(record, envelope):  # 2
                    _Merge(self.audit, record, steps).settle()
                    self._note_reviews(record, last)
                    return [step for step in unsigned if step.state != "unsigned"]
        return []

    def _is_by_the_recorder(self, record: Record, envelope: Envelope) -> bool:
        authority, forge = self.audit.authority, record.reviews.forge
        is_keyless = not authority.reviewers.signers
        # Such a gate cannot sign for a new recorder. The old one ends all the same.
        if is_keyless and self._gate_at_head.recorder(forge) != authority.recorder(forge):
            return False
        return record.is_signed(envelope, authority)

    @cached_property
    def _gate_at_head(self) -> Authority:
        with suppress(PolicyError):
            return Authority.read(self.audit.head.tree)
        return Authority()

    def _note_reviews(self, record: Record, position: int) -> None:
        """Let a revocation of a reviewer's approvals reach their reviews too."""
        for name in self.audit.replay.as_on(record.base).authority.reviewers.names:
            self.audit.withdrawals.note_review(name, position, _review_id(record, name))


class _Merge:
    """One recorded pull request, and the steps by which it landed."""

    def __init__(self, audit: Audit, record: Record, steps: list[Step]) -> None:
        self._audit, self._record, self._steps = audit, record, steps
        landed = max(commit.time for commit in audit.commits[: steps[-1].position + 1])
        self._day = date.fromtimestamp(min(landed, int(time.time())))
        self._replay = self._as_on(record.base)
        self._comparison = self._replay.compare(record.base, record.merged)

    def settle(self) -> None:
        signing, new_gate = None, None
        for change in self._comparison.changes:
            run = [step for step in self._steps if step.unit == change.unit]
            is_open = any(step.state == "unsigned" for step in run)
            is_gate = change.unit.type is UnitType.POLICY
            if not is_open or (is_gate and not self._may_change_the_gate(change, run)):  # 5
                continue
            if found := self._signing_under_each_policy(change, run):
                signing = found
                for step in run:
                    step.signings.append(signing)
                if is_gate:
                    new_gate = self._gate_afterwards
        if new_gate:
            commits = [commit.id for commit in self._audit.commits]
            self._audit.replay.amend(new_gate, commits[commits.index(self._record.merged) :])
        # A rebase also lands the drafts that the pull request undid. They left no change.
        kept = {change.unit for change in self._comparison.changes}
        unsigned = [step for step in self._steps if step.state == "unsigned"]
        if signing and not any(step.unit in kept for step in unsigned):
            for step in unsigned:
                if step.unit.type is not UnitType.POLICY:
                    step.signings.append(
                        replace(signing, last=self._steps[-1].position, shown=None)
                    )

    def _as_on(self, commit: str) -> Replay:
        replay = copy(self._audit.replay.as_on(commit))
        replay.day = self._day
        return replay

    def _may_change_the_gate(self, change: Change, run: list[Step]) -> bool:
        first_unsigned = next(step for step in self._audit.unsigned if step.unit == change.unit)
        paths = {file.path for edit in change.edits for file in edit if file}
        if first_unsigned is not run[0] or paths != {POLICY} or not self._gate_afterwards:
            return False
        return self._replay.authority.lets_a_record_lead_to(self._gate_afterwards.policy)

    @cached_property
    def _gate_afterwards(self) -> Authority | None:
        with suppress(PolicyError):
            return Authority.read(self._replay.tree(self._record.merged))
        return None

    def _signing_under_each_policy(self, change: Change, run: list[Step]) -> Signing | None:
        shown = Shown(change.unit, change.before.digest, change.after.digest)
        drafts = (step for step in run if step.after != shown.after)
        if shown not in self._record.subjects or any(step.fall for step in drafts):  # 3
            return None
        for step in run:  # 4
            later = self._as_on(step.parent)
            is_other = later.authority is not self._replay.authority
            if is_other and not self._signing(later, change, run[-1]):
                return None
        return self._signing(self._replay, change, run[-1])

    def _signing(self, replay: Replay, change: Change, last: Step) -> Signing | None:
        record = self._record
        policy, reviewers = replay.authority.policy, replay.authority.reviewers
        review = Review.skipped(change)
        if policy.needs_analysis:
            review = replay.review_in_full(change, record.merged)
        approvals = list(self._approvals(replay, change))
        verdict = decide(review, approvals, policy, reviewers, author=record.author)
        forge = record.reviews.forge
        if not (verdict.passed and verdict.signed) or possible_authors(approvals, policy, forge):
            last.reason = f"The reviews of pull request {record.pull_request} are not enough."
            return None
        needed = replay.requirement(review, record.author)
        digests = change.before.digest, change.after.digest
        grounds = ForgeReviews(*digests, verdict.approvals, (needed,), FORGES[forge])
        names = standing_after(change, grounds).reviewers
        seen = Transition.of(change, grounds)
        place = record.base, last.position, record.merged
        return Signing(names, record.time, *place, seen, pull_request=record.pull_request)

    def _approvals(self, replay: Replay, change: Change) -> Iterator[Approval]:
        """Give the reviews on the forge, and the signatures that the pull request brought."""
        record, authority = self._record, replay.authority
        for approval in record.reviews.approvals(change, authority.policy, authority.reviewers):
            yield replace(approval, time=record.time, path=_review_id(record, approval.reviewer))
        for envelope in self._envelopes:
            if envelope.is_about(change.unit):
                yield replay.approval(envelope, change.unit)

    @cached_property
    def _envelopes(self) -> list[Envelope]:
        base, merged = self._record.base, self._record.merged
        spending = Spending(self._replay.repository, base)
        return store.Offered(
            self._replay.tree(base),
            self._replay.tree(merged),
            self._comparison.approvals,
            lambda envelope: spending.was_deleted(base, envelope),
        ).usable()


def _review_id(record: Record, reviewer: str) -> str:
    """Return what stands for the path of a recorded review, so that a revocation can name it."""
    return f"{BRANCH}:{record.merged}:{reviewer}"
