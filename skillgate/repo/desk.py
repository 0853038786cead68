"""Signing in a repository: what a reviewer has yet to see, and which files record a decision."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from skillgate.core.approval import store
from skillgate.core.approval.desk import Case, Desk, Outcome
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.requirement import Requirement
from skillgate.core.approval.statement import Origin
from skillgate.core.model import Approval, Decision, Judgement, Report, Review, Unit
from skillgate.core.text import some
from skillgate.repo.inspection import Inspection
from skillgate.repo.sources.git_tree import GitTree


class RepositoryDesk(Desk[Case]):
    def __init__(self, inspection: Inspection) -> None:
        self._inspection = inspection
        self.authority, self.where = inspection.authority, f"on {inspection.base.name}"
        self.files: dict[str, bytes] = {}  # what is decided, for the caller to write or commit
        self.uncommitted: list[str] = []  # files that those decisions cover

    def cases(self) -> list[Case]:
        return list(map(self._case, self._inspection.report.in_reading_order))

    def named(self, ids: Collection[str]) -> list[Case]:
        """Return the cases with these ids. They are analysed only if the verdict needs it."""
        inspection = self._inspection
        if inspection.request.fetch:  # An id then depends on what is fetched.
            return [case for case in self.cases() if case.id in ids]
        changes = [change for change in inspection.comparison.changes if change.id in ids]
        needed = self.authority.policy.needs_analysis
        reviews = inspection.review(changes) if needed else map(Review.skipped, changes)
        return [self._case(inspection.judge(review)) for review in reviews]

    def to_show(self, cases: Sequence[Case], reviewer: str) -> tuple[list[Case], Report]:
        """Show each case from the latest signed version that this reviewer can build on."""
        # An earlier version may have been signed without the content behind its pins.
        plain = [case for case in cases if not case.change.fetched]
        steps = self._inspection.steps(
            {case.change.unit: self._signed_versions(case, reviewer) for case in plain}
        )
        shown = [_as_shown(case, steps.get(case.change.unit), reviewer) for case in cases]
        report = self._inspection.report
        notices = list(report.notices)
        if steps:
            units = some([unit.path for unit in steps])
            notices.append(f"Only the step since the last signature is shown for {units}.")
        if uncommitted := self._uncommitted(shown):
            notices.append(f"A signature would cover the uncommitted {', '.join(uncommitted)}.")
        changes = tuple(case.judgement for case in shown)
        return shown, replace(report, changes=changes, notices=tuple(notices))

    def restore_approvals(self) -> list[str]:
        """Put back the approvals that the proposal edits or deletes."""
        lost, base = self._inspection.lost_approvals, self._inspection.base.tree
        self.files |= {path: b"".join(base.chunks(path)) for path in lost}
        return lost

    def _origin(self, units: Sequence[Unit]) -> Origin:
        return self._inspection.commits.origin(units, self._inspection.request.author)

    def _keep(self, decided: list[tuple[Case, Approval]], envelope: Envelope) -> list[Outcome]:
        self.files |= store.files_of(envelope)
        self.uncommitted += self._uncommitted([case for case, _ in decided])
        return [
            Outcome(case.change.unit, approval, _who_is_left(case, approval))
            for case, approval in decided
        ]

    def _case(self, judgement: Judgement) -> Case:
        review, author = judgement.review, self._inspection.request.author
        policy, reviewers = self.authority.policy, self.authority.reviewers
        return Case(
            self, judgement, Requirement.of(review.change, review.rating, policy, reviewers, author)
        )

    def _signed_versions(self, case: Case, reviewer: str) -> set[str]:
        before = case.change.before.digest
        chains = case.requirement.chains(before, self._inspection.approvals(case.change))
        return chains.starting_points(reviewer) - {before}

    def _uncommitted(self, cases: Sequence[Case]) -> list[str]:
        proposal = self._inspection.proposal
        if proposal.uncommitted is None or proposal.head is None:
            return []
        committed = GitTree(self._inspection.repository, proposal.head)
        paths = {
            file.path for c in cases for file in (*c.change.before.files, *c.change.after.files)
        }
        return sorted(p for p in paths if committed.node(p) != proposal.uncommitted.node(p))


def _as_shown(case: Case, step: Review | None, reviewer: str) -> Case:
    """Narrow a case to a step. A near copy that nobody has signed keeps its comparison."""
    review, verdict = case.judgement.review, case.judgement.verdict
    if not step and reviewer in case.judgement.edit_signed_by:
        return replace(case, judgement=case.judgement.as_read_by(reviewer))
    if step or verdict.approvals:
        return replace(case, judgement=Judgement(step or review, verdict))
    return case


def _who_is_left(case: Case, approval: Approval) -> str:
    verdict = case.judgement.verdict
    is_short = len({*verdict.signed, approval.reviewer}) < verdict.quorum
    others = ", ".join(name for name in verdict.awaiting if name != approval.reviewer)
    return f"Still to sign: {others}." if is_short and approval.decision is Decision.APPROVE else ""
