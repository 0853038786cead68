"""How approvals of single steps add up to an approval of a whole change."""

from collections.abc import Iterable, Mapping

from skillgate.core.model import Approval, Decision


class Chains:
    """The states that reviewers have reached from a before-state.

    A state is settled once a quorum has reached it, and the before-state is settled. A reviewer
    reaches a state by an unbroken run of their own approvals from a settled one. So every
    difference on the way to a settled state was seen by a full quorum.
    """

    def __init__(self, before: str, approvals: Iterable[Approval], quorum: int) -> None:
        """`approvals` are those that count: valid, and by reviewers who may sign this change."""
        approvals = list(approvals)
        rejected = {(a.before, a.after) for a in approvals if a.decision is Decision.REJECT}
        steps: dict[str, dict[str, set[str]]] = {}
        for approval in approvals:
            if (approval.before, approval.after) not in rejected:
                own = steps.setdefault(approval.reviewer, {})
                own.setdefault(approval.before, set()).add(approval.after)

        self.settled = {before}
        while True:
            self._reached = {name: _reach(self.settled, own) for name, own in steps.items()}
            candidates = set().union(*self._reached.values()) - self.settled
            newly = {state for state in candidates if len(self.signers(state)) >= quorum}
            if not newly:
                break
            self.settled |= newly

    def signers(self, state: str) -> tuple[str, ...]:
        """Return the reviewers who have reached a state."""
        return tuple(sorted(name for name, states in self._reached.items() if state in states))

    def starting_points(self, reviewer: str) -> set[str]:
        """Return the states from which this reviewer's next approval would count."""
        return self.settled | self._reached.get(reviewer, set())


def _reach(starts: set[str], steps: Mapping[str, set[str]]) -> set[str]:
    """Return the states that one or more steps lead to from any of the starts."""
    reached: set[str] = set()
    pending = list(starts)
    while pending:
        fresh = steps.get(pending.pop(), set()) - reached
        reached |= fresh
        pending += fresh
    return reached
