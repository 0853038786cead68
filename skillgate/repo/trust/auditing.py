"""An audit that also counts the reviews, and the revocations, of the branch's trusted sources."""

from collections.abc import Iterable
from dataclasses import replace

from skillgate.core.analyser import Analyser
from skillgate.core.approval.verdict import denials
from skillgate.core.evidence import Transition, Voucher
from skillgate.core.model import ABSENT, Change, Edit, FileVersion, Revocations, State
from skillgate.core.policy import Deny
from skillgate.repo.history.audit import Audit
from skillgate.repo.history.records import count_records
from skillgate.repo.history.steps import Step
from skillgate.repo.sources.repository import Repository
from skillgate.repo.trust.sources import Sources


def audit_with_sources(
    repository: Repository, analyser: Analyser, head: str | None, since: str | None = None
) -> Audit:
    """Audit a branch. A source counts for a step if the policy trusted it then, and still does."""
    # Only an audit can tell which policy is the last signed one, and so which sources to ask.
    audit = Audit(repository, analyser, head, since)
    if audit.authority.policy.trusted:
        sources = Sources(repository, analyser, audit.authority.policy)
        audit = Audit(repository, analyser, head, since, vouchers=Asking(sources))
    count_records(audit)
    return audit


class Asking:
    """What an audit asks of some sources."""

    def __init__(self, sources: Sources) -> None:
        self.revocations, self.faults = sources.revocations, tuple(sources.faults)
        self._sources = sources
        self._lineages: dict[Step, list[str]] = {}  # what each vouched version builds on there

    def may_revoke_here(self) -> bool:
        """Whether anything in the repository can fall by the sources' revocations."""
        return self._sources.revocations_may_reach_here

    def ask(self, audit: Audit, step: Step) -> None:
        """Give a new step its voucher, or else say why it has none."""
        policy = audit.authority.policy
        change = audit.replay.change(step.unit, step.parent, step.commit.id)
        if change is None or not any(self._sources.able_to_vouch(change, policy)):
            return
        revocations = audit.falling_with(audit.withdrawals.named())
        replaces = change.status == "modified" and step.before in revocations.fallen
        if replaces:
            change = replace(change, before=audit.last_good(step.unit, revocations, step.position))
        # A revocation does not unsign a step. It makes the step's version fall: see `falling`.
        found = self._sources.vouching(change, policy, Revocations(), has_landed=True)
        objections: list[str] = []
        if found is None:
            objections += self._sources.refusals(change, policy, revocations)
        elif policy.deny != Deny():
            objections += denials(audit.replay.review([change], step.commit.id)[0], policy)
        if objections:
            step.reason = " ".join(objections)
        elif found:
            step.vouched = _transition(change, found.voucher, replaces=replaces)
            self._lineages[step] = found.lineage

    def falling(self, named: Revocations, steps: Iterable[Step]) -> Revocations:
        """Add the sources' revocations, and each vouched version that builds on a revoked one."""
        joined, fallen = named | self.revocations, {}
        for step in (step for step in steps if step.vouched and not step.signings):
            for digest in self._lineages[step][1:]:
                if fall := joined.fallen.get(digest):
                    fallen[step.after] = fall.of(step.unit, fall.through or digest)
        return joined | Revocations(fallen)


def _transition(change: Change, voucher: Voucher, *, replaces: bool) -> Transition:
    """Present a change as the source's reviewers read it: whole, or as a step."""
    if voucher.standing.state is not State.REVIEWED:
        return replace(Transition.of(change, voucher), replaces=replaces)
    kept = {file.path for file in change.after.files}
    edits = [Edit(FileVersion.of(f), None) for f in change.before.files if f.path not in kept]
    edits += [Edit(None, FileVersion.of(file)) for file in change.after.files]
    return Transition(change.unit, ABSENT, change.after.digest, tuple(edits), voucher)
