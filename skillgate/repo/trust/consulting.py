"""What a policy's sources add to the report of a change that is held."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from skillgate.core.model import Change, Judgement, Review, Revocations
from skillgate.core.policy import Policy
from skillgate.repo.trust.nearest import nearest
from skillgate.repo.trust.sources import Sources


def with_advice(
    judgement: Judgement,
    sources: Sources,
    policy: Policy,
    revoked: Revocations,
    review: Callable[[Sequence[Change]], list[Review]],
) -> Judgement:
    """Say why no source vouches for a held change, and show a near copy against its original."""
    change, verdict = judgement.review.change, judgement.verdict
    if verdict.passed or not verdict.signable:
        return judgement
    remarks = list(sources.refusals(change, policy, revoked))
    step = judgement.since_approval
    if not step and (near := nearest(change, sources.able_to_vouch(change, policy), revoked)):
        (step,) = review([near.step])
        remarks.append(near.remark)
    advised = replace(verdict, reasons=(*remarks, *verdict.reasons))
    return replace(judgement, verdict=advised, since_approval=step)
