"""Reviewing what is on the base already: an adopted skill, or a commit that landed unsigned."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property

from skillgate.core.approval.desk import Case
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.statement import WHOLE, Origin
from skillgate.core.errors import UsageError
from skillgate.core.model import Change, Judgement, Report, Review, Unit, Verdict
from skillgate.core.text import some
from skillgate.repo.desk import RepositoryDesk
from skillgate.repo.history.audit import Audit
from skillgate.repo.inspection import Inspection


class AfterwardsDesk(RepositoryDesk):
    """A desk for reviews afterwards. Their approvals count once they are merged into the base."""

    def __init__(
        self, inspection: Inspection, adopted: Sequence[str], landed: str | None, since: str | None
    ) -> None:
        if adopted and landed:
            raise UsageError("--adopted and --landed exclude each other.", "Choose one.")
        super().__init__(inspection)
        self._audit = audit = Audit(
            inspection.repository,
            inspection.analyser,
            inspection.base.name,
            since,
            vouchers=inspection.vouchers,
        )
        self.authority = audit.authority
        self._flags = ["--landed", landed] if landed else ["--adopted", *adopted]
        self._flags += ["--since", since] if since else []
        if landed:
            self._landed = self._commit = inspection.repository.commit(landed)
            steps = [step for step in audit.unsigned if step.commit.id == self._commit]
            if not steps:
                raise UsageError(
                    f"Nothing landed unsigned on {audit.head.name} in {landed}.",
                    "`skillgate audit` names the commits that did.",
                )
            self._base = steps[0].parent
            found = (audit.replay.change(step.unit, self._base, self._commit) for step in steps)
            self._changes = list(filter(None, found))
        else:
            self._landed, self._base, self._commit = WHOLE, audit.head.commit, audit.head.commit
            holdings = audit.holdings()
            self._changes = list(dict.fromkeys(named_among(name, holdings) for name in adopted))

    def cases(self) -> list[Case]:
        return self._cases

    def named(self, ids: Collection[str]) -> list[Case]:
        return [case for case in self._cases if case.id in ids]

    def to_show(self, cases: Sequence[Case], reviewer: str) -> tuple[list[Case], Report]:
        return list(cases), replace(self.report, changes=tuple(c.judgement for c in cases))

    @property
    def report(self) -> Report:
        is_whole, base = self._landed == WHOLE, self._audit.head
        return Report(
            before="nothing" if is_whole else self._base[:12],
            after=base.label if is_whole else self._commit[:12],
            changes=tuple(case.judgement for case in self._cases),
            environment=self._inspection.environment,
            notices=(f"This is on {base.name} already. Its approval counts once that is merged.",),
            sign_command=(*self._inspection.sign_command, *self._flags),
        )

    @cached_property
    def _cases(self) -> list[Case]:
        reviews = self._audit.replay.review(self._changes, self._commit)
        return [self._case_of(self._inspection.with_pins(review)) for review in reviews]

    def _origin(self, units: Sequence[Unit]) -> Origin:
        return Origin()  # What is reviewed here is not the proposal.

    def _case_of(self, review: Review) -> Case:
        audit, change = self._audit, review.change
        author = audit.replay.author(change.unit, self._base, self._commit)
        proposed = (
            e for e in self._inspection.offered.usable() if e.is_about(change.unit, self._landed)
        )
        envelopes: list[Envelope] = [*audit.later_reviews(change.unit, self._landed), *proposed]
        judgement = audit.replay.judge(review, envelopes, author)
        if self._landed == WHOLE and (fall := audit.revocations.of(change.after)):
            refusal = f"This version cannot be signed, because {fall.reason}."
            judgement = Judgement(review, Verdict(False, (refusal,)))
        return Case(self, judgement, audit.replay.requirement(review, author), landed=self._landed)


def named_among(name: str, holdings: Sequence[Change]) -> Change:
    """Return the one unit that has a path, or a last part of one. Raises UsageError."""
    path = name.removeprefix("./").rstrip("/")
    found = [c for c in holdings if c.unit.path == path]
    found = found or [c for c in holdings if c.unit.path.endswith(f"/{path}")]
    if len(found) != 1:
        which = f"{some([c.unit.path for c in found])} all are" if found else "No skill is"
        raise UsageError(f"{which} called {name}.", "Give its path, as `skillgate inventory` does.")
    return found[0]
