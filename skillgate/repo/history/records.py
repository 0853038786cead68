"""Counting the recorded reviews of a forge in an audit.

The records lie on a branch of their own, because the gated one is protected and a fork cannot be
pushed to. That branch needs no trust: each record is signed, and losing one only takes trust away.

A record settles a unit's unsigned steps if all of this holds:

1. It names two commits of the audited line: those before and after the merge.
2. The recorder that the policy lists *now* signed it. So replacing a stolen key ends all that the
   thief could sign, and the new recorder asks the forge again.
3. The unit is not the gate, and changed between those commits exactly as the forge showed it.
4. Under the policy *of that time*, the reviews and any signatures would have passed `check`.
"""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from datetime import date
from functools import cached_property

from skillgate.core.approval import store
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.record import Record, Shown
from skillgate.core.approval.requirement import possible_authors
from skillgate.core.approval.statement import MalformedStatementError
from skillgate.core.approval.verdict import decide
from skillgate.core.evidence import ForgeReviews, Transition
from skillgate.core.layout import APPROVALS
from skillgate.core.model import Approval, Change, Review, UnitType
from skillgate.core.policy.forge import FORGES
from skillgate.core.standing import standing_after
from skillgate.repo.history.audit import Audit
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
        for commit in tips(audit.repository):
            tree = GitTree(audit.repository, commit)
            for envelope in store.read(tree, tree.walk("")):
                counter.count(envelope)
        audit.apply_revocations()


class RecordCounter:
    """Takes records into one audit."""

    def __init__(self, audit: Audit) -> None:
        self.audit = audit
        self.positions = {commit.id: position for position, commit in enumerate(audit.commits)}

    def count(self, envelope: Envelope) -> list[Step]:
        """Take in a record, and return the steps that it settles."""
        with suppress(MalformedStatementError):
            record = Record.decode(envelope.statement)
            if record.base in self.positions and record.merged in self.positions:  # 1
                base, last = self.positions[record.base], self.positions[record.merged]
                steps = [s for s in self.audit.steps if base < s.position <= last and not s.whole]
                unsigned = [step for step in steps if step.state == "unsigned"]
                if unsigned and record.is_signed(envelope, self.audit.authority):  # 2
                    _Merge(self.audit, record, steps).settle()
                    self._note_reviews(record, last)
                    return [step for step in unsigned if step.state != "unsigned"]
        return []

    def _note_reviews(self, record: Record, position: int) -> None:
        """Let a revocation of a reviewer's approvals reach their reviews too."""
        for name in self.audit.replay.as_on(record.base).authority.reviewers.names:
            self.audit.withdrawals.note_review(name, position, _review_id(record, name))


class _Merge:
    """One recorded pull request, and the steps by which it landed."""

    def __init__(self, audit: Audit, record: Record, steps: list[Step]) -> None:
        self._record, self._steps = record, steps
        self._replay = copy(audit.replay.as_on(record.base))
        landed = max(commit.time for commit in audit.commits[: steps[-1].position + 1])
        self._replay.day = date.fromtimestamp(min(landed, int(time.time())))
        self._comparison = self._replay.compare(record.base, record.merged)

    def settle(self) -> None:
        signing = None
        for change in self._comparison.changes:
            run = [step for step in self._steps if step.unit == change.unit]
            is_open = any(step.state == "unsigned" for step in run)
            if is_open and (found := self._signing(change, run[-1])):
                signing = found
                for step in run:
                    step.signings.append(signing)
        # A rebase also lands the drafts that the pull request undid. They left no change.
        kept = {change.unit for change in self._comparison.changes}
        unsigned = [step for step in self._steps if step.state == "unsigned"]
        if signing and not any(step.unit in kept for step in unsigned):
            for step in unsigned:
                if step.unit.type is not UnitType.POLICY:
                    step.signings.append(
                        replace(signing, last=self._steps[-1].position, shown=None)
                    )

    def _signing(self, change: Change, last: Step) -> Signing | None:
        record, replay = self._record, self._replay
        shown = Shown(change.unit, change.before.digest, change.after.digest)
        if change.unit.type is UnitType.POLICY or shown not in record.subjects:  # 3
            return None
        policy, reviewers = replay.authority.policy, replay.authority.reviewers
        review = Review.skipped(change)
        if policy.needs_analysis:
            (review,) = replay.review([change], record.merged)
        approvals = list(self._approvals(change))
        verdict = decide(review, approvals, policy, reviewers, author=record.author)  # 4
        forge = record.reviews.forge
        if not (verdict.passed and verdict.signed) or possible_authors(approvals, policy, forge):
            last.reason = f"The reviews of pull request {record.pull_request} are not enough."
            return None
        needed = replay.requirement(review, record.author)
        grounds = ForgeReviews(
            shown.before, shown.after, verdict.approvals, (needed,), FORGES[forge]
        )
        names = standing_after(change, grounds).reviewers
        seen = Transition.of(change, grounds)
        place = record.base, last.position, record.merged
        return Signing(names, record.time, *place, seen, pull_request=record.pull_request)

    def _approvals(self, change: Change) -> Iterator[Approval]:
        """Give the reviews on the forge, and the signatures that the pull request brought."""
        record, authority = self._record, self._replay.authority
        for approval in record.reviews.approvals(change, authority.policy, authority.reviewers):
            yield replace(approval, time=record.time, path=_review_id(record, approval.reviewer))
        for envelope in self._envelopes:
            if envelope.is_about(change.unit):
                yield self._replay.approval(envelope, change.unit)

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
