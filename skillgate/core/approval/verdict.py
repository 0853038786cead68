"""Whether a proposed change passes, and what to tell its author. Nothing here does I/O.

1. A change that the policy forbids is held, and cannot be signed.
2. The policy and the whole change say how many reviewers must sign, and who may.
   Content that was not seen takes the highest quorum, so a reviewer who was not shown what has
   been fetched since counts only toward that one.
3. The change passes if its result has a standing that passes. `standing.py` decides that.
   A trusted source's voucher stands for the signatures, unless a reviewer here rejects it.
4. Where self-review is forbidden, the author must be known as well.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from skillgate.core import globs
from skillgate.core.approval import fetched
from skillgate.core.approval.chain import Chains
from skillgate.core.approval.requirement import Requirement, address
from skillgate.core.approval.reviewers import Reviewers
from skillgate.core.evidence import Exemption, Signatures, Voucher
from skillgate.core.model import Approval, Change, Decision, Review, State, UnitType, Verdict
from skillgate.core.policy import Deny, Policy, exempts
from skillgate.core.standing import standing_after
from skillgate.core.text import count

SIGNED_OTHERWISE = "The content or its base changed after it was signed."


def decide(
    review: Review,
    approvals: Sequence[Approval],
    policy: Policy,
    reviewers: Reviewers,
    *,
    author: str | None = None,
    obstacles: Sequence[str] = (),
    voucher: Voucher | None = None,
) -> Verdict:
    """Judge one change. `obstacles` are the caller's own reasons why nobody can sign it."""
    change = review.change
    if is_exempt(change, policy):
        exempt = standing_after(change, Exemption())
        what = "skill" if change.unit.type is UnitType.SKILL else "file"
        return Verdict(exempt.passes, (f"The policy exempts this {what} from review.",))
    if forbidden := (*obstacles, *denials(review, policy)):  # 1
        return Verdict(False, forbidden, approvals=tuple(approvals))

    requirement = Requirement.of(change, review.rating, policy, reviewers, author)  # 2
    quorum, barred = requirement
    approvals = [_unless_barred(approval, barred) for approval in approvals]
    approvals = [fetched.unless_other_content(approval, review) for approval in approvals]
    if change.fetched and quorum < policy.quorum.highest:
        highest = requirement._replace(quorum=policy.quorum.highest)
        if not standing_after(change, signatures_on(change, approvals, highest)).passes:
            approvals = [fetched.unless_unfetched(approval, change) for approval in approvals]
    found = standing_after(change, signatures_on(change, approvals, requirement))  # 3

    signed = found.reviewers
    eligible = [name for name in reviewers.names if name not in barred]
    awaiting = tuple(name for name in eligible if name not in signed)
    marked = tuple(_unless_stale(approval, change, approvals) for approval in approvals)
    held = Verdict(False, (), quorum, signed, awaiting, marked, signable=True)
    if found.state is State.REJECTED:
        rejections = tuple(_rejections(change, approvals))
        return replace(held, reasons=rejections, signable=False, rejected=True)
    if voucher and not found.passes and (vouched := standing_after(change, voucher)).passes:
        where = f"in {vouched.source}, commit {vouched.commit[:12]}"
        approved = f"Approved by {', '.join(vouched.reviewers)} {where}, which the policy trusts."
        return replace(
            held, passed=True, reasons=(approved,), awaiting=(), signed=(), vouched=vouched
        )
    if not policy.self_review and not address(author):  # 4
        unknown = "The policy forbids self-review and the author is unknown. Give --author EMAIL."
        return replace(held, reasons=(unknown,))
    if found.passes:
        approved = f"Approved by {', '.join(signed)}."
        caveats = *fetched.caveats(change, approvals, signed), *_beyond_denials(review, policy)
        return replace(held, passed=True, reasons=(approved, *caveats), awaiting=())

    why = _why_raised(review, quorum, policy)
    if len(eligible) < quorum:
        short = (
            f"It needs {count(quorum, 'reviewer')}{why}, and {len(eligible)} may sign it. "
            "Add a reviewer in a change of its own, or split this change by owner."
        )
        return replace(held, reasons=(short,), signable=False)
    needs = f"It needs {count(quorum, 'signature')}{why}, and has {len(signed)}."
    if not signed and approvals and all(approval.valid for approval in approvals):
        return replace(held, reasons=(SIGNED_OTHERWISE, needs))
    return replace(held, reasons=(needs, *_beyond_denials(review, policy)))


def signatures_on(
    change: Change, approvals: Sequence[Approval], *requirements: Requirement
) -> Signatures:
    """Present the approvals that were offered for a change as evidence."""
    return Signatures(change.before.digest, change.after.digest, tuple(approvals), requirements)


def is_exempt(change: Change, policy: Policy) -> bool:
    """Whether the policy exempts a change. It never exempts a skill that comes under review."""
    if change.may_be_exempt:
        return globs.matches(change.unit.path, policy.gate.exempt_paths)
    names = policy.gate.exempt_skills
    return exempts(names, change.unit, change.before.has_skill_file) and not change.unseen


def denials(review: Review, policy: Policy) -> Iterator[str]:
    """Give a reason for each host or command that a change gains and the policy denies."""
    for capability in review.gained:
        if policy.deny.covers(capability):
            yield f"The policy denies {capability.value}. Remove it, or change the policy first."


def _beyond_denials(review: Review, policy: Policy) -> Iterator[str]:
    if policy.deny != Deny() and any(gap.pin for gap in review.gaps):
        yield "The policy's denials were not applied to the content that was not seen."


def _why_raised(review: Review, quorum: int, policy: Policy) -> str:
    """Return a clause that says why the quorum is above the default, if it is."""
    if quorum <= policy.quorum.default:
        return ""
    if review.change.unit.type is UnitType.POLICY:
        return " because it changes the gate itself"
    if any(gap.pin for gap in review.gaps):
        return " because the content behind a pin was not fetched, or could not be"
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
    """Mark a well-signed approval as outdated, unless it is a step of this change."""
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
