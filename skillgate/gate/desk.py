"""A repository as a desk: what is left to see of a proposal, and where its approvals go."""

from collections.abc import Iterator
from dataclasses import replace

from skillgate.approval import store
from skillgate.approval.envelope import Envelope
from skillgate.approval.requirement import Requirement
from skillgate.gate.case import Case, Desk
from skillgate.gate.repository import Inspection
from skillgate.model import Approval, Change, Judgement, Report
from skillgate.report.wording import in_reading_order
from skillgate.sources import git
from skillgate.sources.git_tree import GitTree


class RepositoryDesk(Desk[Case]):
    def __init__(self, inspection: Inspection) -> None:
        self._inspection, self._top = inspection, inspection.repository.top
        self.authority, self.where = inspection.authority, f"on {inspection.base.name}"

    def cases(self) -> list[Case]:
        policy, reviewers = self.authority.policy, self.authority.reviewers
        author = self._inspection.request.author
        return [
            Case(
                self, j, Requirement.of(j.review.change, j.review.rating, policy, reviewers, author)
            )
            for j in in_reading_order(self._inspection.report)
        ]

    def to_show(self, case: Case, reviewer: str) -> tuple[Case, Report]:
        """The step from the last state that this reviewer can build on, if a commit has it."""
        report, before = self._inspection.report, case.change.before.digest
        notices = list(report.notices)
        chains = case.requirement.chains(before, self._inspection.approvals(case.change))
        starts = chains.starting_points(reviewer) - {before}
        for step in self._steps(case.change) if starts else ():
            if step.before.digest in starts and step.before != step.after:
                (review,) = self._inspection.review([step])
                case = replace(case, judgement=Judgement(review, case.judgement.verdict))
                report = replace(report, before="the last signed state")
                notices.append("This is only the step since the last signature.")
                break
        if uncommitted := self._uncommitted(case.change):
            notices.append(f"A signature would cover the uncommitted {', '.join(uncommitted)}.")
        return case, replace(report, changes=(case.judgement,), notices=tuple(notices))

    def restore_approvals(self) -> list[str]:
        """Put back, in the working tree, the approvals that the proposal edits or deletes."""
        for path in self._inspection.lost_approvals:
            store.write(self._top, path, b"".join(self._inspection.base.tree.chunks(path)))
        return self._inspection.lost_approvals

    def _keep(self, case: Case, envelope: Envelope, approval: Approval) -> list[str]:
        path = store.add(self._top, case.change.unit, envelope)
        uncommitted = self._uncommitted(case.change)
        return [f"Wrote {path}", *(f"It covers the uncommitted {name}" for name in uncommitted)]

    def _uncommitted(self, change: Change) -> list[str]:
        proposal = self._inspection.proposal
        if proposal.uncommitted is None or proposal.head is None:
            return []
        committed = GitTree(self._inspection.repository, proposal.head)
        paths = {file.path for file in (*change.before.files, *change.after.files)}
        return sorted(p for p in paths if committed.node(p) != proposal.uncommitted.node(p))

    def _steps(self, change: Change) -> Iterator[Change]:
        """From each earlier commit of the proposal to its present state."""
        inspection = self._inspection
        if (head := inspection.proposal.head) is not None:
            for tree in git.earlier_trees(inspection.repository, inspection.base, head):
                before = inspection.comparison.units.snapshot(change.unit, tree)
                yield Change(change.unit, before, change.after)
