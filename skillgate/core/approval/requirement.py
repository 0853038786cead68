"""How many reviewers a change needs, and who may be one of them."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

from skillgate.core import globs
from skillgate.core.approval.chain import Chains
from skillgate.core.approval.reviewers import Reviewers
from skillgate.core.model import Approval, Change, Decision, Report, Severity, UnitType
from skillgate.core.policy import Owners, Policy
from skillgate.core.text import some


class Requirement(NamedTuple):
    quorum: int
    barred: Mapping[str, str]  # the reviewers who may not sign, each with the reason

    @classmethod
    def of(
        cls,
        change: Change,
        rating: Severity,
        policy: Policy,
        reviewers: Reviewers,
        author: str | None,
    ) -> Self:
        rating = Severity.CRITICAL if change.unit.type is UnitType.POLICY else rating
        return cls(policy.quorum.at(rating), _barred(change, policy, reviewers, author))

    def chains(self, before: str, approvals: Iterable[Approval]) -> Chains:
        counted = (item for item in approvals if item.valid and item.reviewer not in self.barred)
        return Chains(before, counted, self.quorum)


def anyone_suffices(policy: Policy) -> bool:
    """Whether any one reviewer can pass any change."""
    return policy.quorum.highest == 1 and not policy.owners and policy.self_review


def possible_self_reviews(report: Report, policy: Policy, forge: str) -> list[str]:
    """Return a reason to hold if a signer has no known login, and so could be the author."""
    # Not only `verdict.signed`: whoever signed the last step relied on those who signed before.
    approvals = (a for judgement in report.changes for a in judgement.verdict.approvals)
    if not (unknown := possible_authors(approvals, policy, forge)):
        return []
    return [
        f"The policy forbids self-review, and {some(unknown)} could be the author. "
        f"Give every reviewer's login under [{forge}.logins] in the base's policy."
    ]


def owners_of(change: Change, policy: Policy) -> list[Owners]:
    """Return the entries of [[owners]] that cover a file which a change touches."""
    touched = {file.path for file in {*change.before.files} ^ {*change.after.files}}
    return [each for each in policy.owners if any(globs.matches(p, each.paths) for p in touched)]


def possible_authors(approvals: Iterable[Approval], policy: Policy, forge: str) -> list[str]:
    """List the signers with no known login, if the policy forbids self-review."""
    if policy.self_review:
        return []
    signers = {a.reviewer for a in approvals if a.valid and a.decision is Decision.APPROVE}
    return sorted(signers - {each.reviewer for each in policy.accounts if each.forge == forge})


def _barred(
    change: Change, policy: Policy, reviewers: Reviewers, author: str | None
) -> dict[str, str]:
    """Return the listed reviewers who may not sign this change, each with the reason."""
    barred: dict[str, str] = {}
    for owners in owners_of(change, policy):
        reason = f"the policy leaves these paths to {', '.join(owners.reviewers)}"
        barred |= {name: reason for name in reviewers.names if name not in owners.reviewers}
    if not policy.self_review:
        aliases = [(each.reviewer, each.login) for each in policy.accounts]
        for name, alias in (*aliases, *zip(reviewers.names, reviewers.names, strict=True)):
            if address(author) == alias.casefold():
                barred[name] = "the policy forbids self-review"
    return barred


def address(author: str | None) -> str:
    """Return the address or login in `a@example.com` or `Name <a@example.com>`, or ""."""
    return (author or "").rpartition("<")[2].strip().removesuffix(">").strip().casefold()
