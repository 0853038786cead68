"""Whether a change passes. Pure: signatures are checked before, and nothing is read here.

1. A skill that the policy exempts passes.
2. A change that the policy forbids is held, and cannot be signed.
3. The quorum and who may make it up come from the policy and the whole change.
4. A rejection of the after-state holds it.
5. It passes when a quorum's approvals lead from its before-state to its after-state.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from skillgate.core.approval.chain import Chains
from skillgate.core.approval.requirement import Requirement, address
from skillgate.core.approval.reviewers import Reviewers
from skillgate.core.model import Approval, Change, Decision, Kind, Review, UnitType, Verdict
from skillgate.core.policy import Policy
from skillgate.core.text import count
from skillgate.scope.units import Scope


def decide(
    review: Review,
    approvals: Sequence[Approval],
    policy: Policy,
    reviewers: Reviewers,
    *,
    author: str | None = None,
    obstacles: Sequence[str] = (),
) -> Verdict:
    """`obstacles` are the caller's own reasons why no signature can pass this change."""
    change = review.change
    if is_exempt(change, policy):  # 1
        return Verdict(True, ("The policy exempts this skill from review.",))

    if forbidden := (*obstacles, *denials(review, policy)):  # 2
        return Verdict(False, forbidden, approvals=tuple(approvals))

    requirement = Requirement.of(change, review.rating, policy, reviewers, author)  # 3
    quorum, barred = requirement
    why = _why(review, quorum, policy)
    eligible = [name for name in reviewers.names if name not in barred]
    approvals = [_unless_barred(approval, barred) for approval in approvals]
    signed = requirement.chains(change.before.digest, approvals).signers(change.after.digest)
    awaiting = tuple(name for name in eligible if name not in signed)
    marked = tuple(_unless_stale(approval, change, approvals) for approval in approvals)
    held = Verdict(False, (), quorum, signed, awaiting, marked, signable=True)

    if rejections := tuple(_rejections(change, approvals)):  # 4
        return replace(held, reasons=rejections, signable=False, rejected=True)
    if not policy.self_review and not address(author):
        unknown = "The policy forbids self-review and the author is unknown. Give --author EMAIL."
        return replace(held, reasons=(unknown,))
    if len(signed) >= quorum:  # 5
        return replace(
            held, passed=True, reasons=(f"Approved by {', '.join(signed)}.",), awaiting=()
        )
    if len(eligible) < quorum:
        short = (
            f"It needs {count(quorum, 'reviewer')}{why}, and {len(eligible)} may sign it. "
            "Add a reviewer in a change of its own, or split this change by owner."
        )
        return replace(held, reasons=(short,), signable=False)
    needs = f"It needs {count(quorum, 'signature')}{why}, and has {len(signed)}."
    if not signed and approvals and all(approval.valid for approval in approvals):
        return replace(
            held, reasons=("The content or its base changed after it was signed.", needs)
        )
    return replace(held, reasons=(needs,))


def is_exempt(change: Change, policy: Policy) -> bool:
    """An exemption does not cover files that the change brings under review."""
    scope = Scope(exempt_skills=policy.gate.exempt_skills)
    return scope.exempts(change.unit, change.before.has_skill_file) and not change.unseen


def denials(review: Review, policy: Policy) -> Iterator[str]:
    hosts = [host.lower().removeprefix("*.") for host in policy.deny.hosts]
    for capability in review.gained:
        value = (capability.unmasked or capability.value).lower()
        if capability.kind is Kind.NETWORK:
            denied = any(f".{value.rstrip('.')}".endswith(f".{host}") for host in hosts)
        elif capability.kind is Kind.COMMAND:
            denied = any(f"{value} ".startswith(f"{c.lower()} ") for c in policy.deny.commands)
        else:
            denied = False
        if denied:
            yield f"The policy denies {capability.value}. Remove it, or change the policy first."


def _why(review: Review, quorum: int, policy: Policy) -> str:
    """A clause that says why the quorum is above the default, if it is."""
    if quorum <= policy.quorum.default:
        return ""
    if review.change.unit.type is UnitType.POLICY:
        return " because it changes the gate itself"
    why = (
        f"its severity is {review.severity}"
        if review.is_analysed
        else "part of it was not analysed"
    )
    return f" because {why}"


def _unless_barred(approval: Approval, barred: Mapping[str, str]) -> Approval:
    if approval.valid and approval.reviewer in barred:
        return replace(approval, valid=False, reason=barred[approval.reviewer])
    return approval


def _unless_stale(approval: Approval, change: Change, approvals: Sequence[Approval]) -> Approval:
    """A well-signed approval is shown as valid only if it lies on a way through this change."""
    if not approval.valid:
        return approval
    if approval.decision is Decision.REJECT:
        if approval.after == change.after.digest:
            return approval
        return replace(
            approval, valid=False, reason="it rejected an earlier version", outdated=True
        )
    signed = [other for other in approvals if other.valid]
    if approval.before not in Chains(change.before.digest, signed, 1).settled:
        reason = "it was signed on another before-state"
    elif change.after.digest in Chains(approval.after, signed, 1).settled:
        return approval
    elif any(other.before == approval.after for other in approvals):
        reason = "a later step has no approval that counts"
    else:
        reason = "the content changed after it was signed"
    return replace(approval, valid=False, reason=reason, outdated=True)


def _rejections(change: Change, approvals: Sequence[Approval]) -> Iterator[str]:
    for approval in approvals:
        rejects = approval.valid and approval.decision is Decision.REJECT
        if rejects and approval.after == change.after.digest:
            yield f"Rejected by {approval.reviewer}" + (
                f": {approval.note}" if approval.note else "."
            )
