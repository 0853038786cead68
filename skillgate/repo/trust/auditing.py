"""An audit that also counts the reviews of the branch's trusted sources."""

from skillgate.core.analyser import Analyser
from skillgate.core.approval.verdict import denials
from skillgate.core.evidence import Transition, Voucher
from skillgate.core.model import ABSENT, Change, Edit, FileVersion, State
from skillgate.core.policy import Deny
from skillgate.repo.history.audit import Audit
from skillgate.repo.history.steps import Step
from skillgate.repo.sources.repository import Repository
from skillgate.repo.trust.sources import Sources


def audit_with_sources(
    repository: Repository, analyser: Analyser, head: str | None, since: str | None = None
) -> Audit:
    """Audit a branch, and then ask its sources about each step that nobody here signed.

    A source counts for a step if the policy trusted it then, and still does.
    """
    audit = Audit(repository, analyser, head, since)
    sources = Sources(repository, analyser, audit.authority.policy)
    if sources.each:
        audit.source_faults = tuple(sources.faults)
        for step in audit.steps:
            if step.state == "unsigned" and not step.rejected:
                _ask(sources, audit, step)
    return audit


def _ask(sources: Sources, audit: Audit, step: Step) -> None:
    then = audit.replay.as_on(step.parent)
    policy = then.authority.policy
    change = then.change(step.unit, step.parent, step.commit.id) if policy.trusted else None
    if change is None:
        return
    voucher = sources.voucher(change, policy, sources.revocations, has_landed=True)
    if voucher is None:
        objections = list(sources.refusals(change, policy, sources.revocations))
    elif policy.deny != Deny():
        objections = list(denials(then.review([change], step.commit.id)[0], policy))
    else:
        objections = []
    if objections:
        step.reason = " ".join(filter(None, (step.reason, *objections)))
    elif voucher:
        step.vouched = _transition(change, voucher)


def _transition(change: Change, voucher: Voucher) -> Transition:
    """Present a change as the source's reviewers read it: whole, or as a step."""
    if voucher.standing.state is not State.REVIEWED:
        return Transition.of(change, voucher)
    kept = {file.path for file in change.after.files}
    edits = [Edit(FileVersion.of(f), None) for f in change.before.files if f.path not in kept]
    edits += [Edit(None, FileVersion.of(file)) for file in change.after.files]
    return Transition(change.unit, ABSENT, change.after.digest, tuple(edits), voucher)
