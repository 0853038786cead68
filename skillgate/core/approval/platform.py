"""Reviews that a code host vouches for. The caller fetches them; the gate stays offline."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from skillgate.core.approval.reviewers import Reviewers
from skillgate.core.model import Approval, Change, Decision, Unit, UnitType
from skillgate.core.policy import Policy
from skillgate.core.policy.forge import FORGES


class Attestation(NamedTuple):
    """The logins whose standing review of exactly this commit approves it, or asks for changes."""

    commit: str
    approved: Sequence[str] = ()
    rejected: Sequence[str] = ()
    forge: str = "github"

    def approvals(self, seen: Change, policy: Policy, reviewers: Reviewers) -> Iterator[Approval]:
        """Give the reviews as decisions on `seen`, the change that the forge's diff showed."""
        decisions = {login.casefold(): Decision.APPROVE for login in self.approved}
        decisions |= {login.casefold(): Decision.REJECT for login in self.rejected}
        can_approve = reviews_can_approve(seen.unit, policy, reviewers)
        for name, forge, login, approves in policy.accounts:
            is_listed = approves and forge == self.forge and name in reviewers.names
            decision = decisions.get(login.casefold())
            if decision is Decision.APPROVE and not can_approve:
                continue
            if is_listed and decision:
                reason = (
                    f"attested by {FORGES[forge]} for {login} at {self.commit[:12]}, not signed"
                )
                step = seen.before.digest, seen.after.digest
                yield Approval(name, decision, *step, True, reason, basis="platform")


def reviews_can_approve(unit: Unit, policy: Policy, reviewers: Reviewers) -> bool:
    """Whether a review on a forge can pass a change to a unit.

    No record covers a gate that lists keys, or the recorder's key could appoint signers. So where
    reviews are recorded, `check` asks for a signature there, as the audit will.
    """
    return unit.type is not UnitType.POLICY or not (policy.has_recorder and reviewers.signers)
