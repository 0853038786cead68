"""Which commits may have landed together, and which statements `check` then had. No I/O.

Git does not record where a rebased or fast-forwarded proposal began. So the audit tries each
commit that could have been its base, under these rules:

1. A statement counts only for a proposal that brought it, so the base is older than the statement.
   Unless it was signed ahead, it does not count for a version that came after it.
2. The base may be the last commit at which the unit had the signed before-state.
3. It is older than an undone change, or than a commit that brought a change with its approval,
   only if a statement lists those changes as drafts of its proposal.
4. If the statements list every draft, a version that they do not list is not covered.
5. The base is not in the middle of a signed run of commits, because nobody saw that version.
6. An approval leads to its after-state once. It cannot bring that state back.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.statement import Origin, Statement
from skillgate.core.model import Decision, Unit
from skillgate.repo.history.steps import Signing, Step


class Arrival(NamedTuple):
    """A statement, with the position of the commit that brought it."""

    position: int
    envelope: Envelope
    said: Statement


@dataclass
class Trail:
    """The steps of one unit, and the statements about it."""

    unit: Unit
    steps: list[Step] = field(default_factory=list)
    waiting: list[Arrival] = field(default_factory=list)  # those that have signed nothing yet
    ahead: list[Arrival] = field(default_factory=list)  # those of `sign --ahead`
    _used: list[Arrival] = field(default_factory=list)
    _last_from: dict[str, Step] = field(default_factory=dict)  # by before-state, for rule 2

    def add(self, step: Step) -> None:
        undone = []
        for earlier in reversed(self.steps):
            if earlier.signing or earlier.undone_in:
                break
            undone.append(earlier)
            if earlier.before == step.after:
                for each in undone:
                    each.undone_in = step.commit.id
                break
        self.steps.append(step)
        self._last_from[step.before] = step

    def withdraw(self, paths: Collection[str]) -> bool:
        """Forget the statements that a commit deleted. Return whether any of them was waiting."""
        was_waiting = any(each.envelope.path in paths for each in self.waiting)
        for arrivals in self.waiting, self.ahead, self._used:
            arrivals[:] = [each for each in arrivals if each.envelope.path not in paths]
        return was_waiting

    def bases(self, arrivals: Iterable[Arrival], drafts: Sequence[Step]) -> list[int]:
        """List the positions at which a proposal with these statements may have begun."""
        signed_from = {each.said.by_unit[self.unit].before for each in arrivals}
        starts = [self._last_from[digest] for digest in signed_from & self._last_from.keys()]  # 2
        starts += drafts[:1]  # 3
        starts += [s for s in drafts if s.unit == self.unit and s.before in signed_from]
        return sorted({step.position - 1 for step in starts})

    def run_after(self, base: int) -> list[Step]:
        """Return the steps after a position, or none if no proposal can have begun there."""
        run = list(takewhile(lambda step: step.position > base, reversed(self.steps)))[::-1]
        if 0 < len(run) < len(self.steps):
            previous = self.steps[-len(run) - 1]
            if any(signing.last > base for signing in previous.signings):  # 5
                return []
        return run

    def offered_after(self, base: int, run: Sequence[Step]) -> list[Arrival]:
        """Return the statements that a proposal on a base would have brought."""
        used = list(takewhile(lambda each: each.position > base, reversed(self._used)))  # 1
        if any(step.state == "unsigned" for step in run):
            used = [e for e in used if e.said.by_unit[self.unit].after != run[-1].after]  # 6
        reached_at = {step.after: step.position for step in reversed(run)}
        offered = []
        for each in (*reversed(used), *self.waiting):
            subject = each.said.by_unit[self.unit]
            came_first = each.position < reached_at.get(subject.after, 0)
            if each.position > base and not (came_first and subject.decision is Decision.APPROVE):
                offered.append(each)
        return offered

    def has_unlisted_draft(self, run: Sequence[Step], statements: Sequence[Statement]) -> bool:
        """Whether a run has an unsigned step that the signed proposal did not have (rule 4)."""
        listed = {said.by_unit[self.unit].after for said in statements}
        if run[-1].after not in listed:
            return False  # The statements are for other content, which the verdict will say.
        for said in statements:
            if not said.origin.is_exact:
                return False
            listed.update(said.origin.drafts.get(self.unit.path, ()))
        return any(step.state == "unsigned" and step.after not in listed for step in run)

    def settle(self, run: Sequence[Step], signing: Signing) -> None:
        for step in run:
            step.signings.append(signing)
        self._used += self.waiting
        self.waiting = []
        if run[-1].commit.id == signing.arrived and len(run) == 1:  # 3
            self._last_from.clear()


def drafts_of(origin: Origin, steps: Sequence[Step]) -> list[Step]:
    """Return the steps of the latest commits, as far back as a statement lists all of them."""
    left = Counter((path, digest) for path, digests in origin.drafts.items() for digest in digests)
    found: list[Step] = []
    for step in reversed(steps):
        if step.whole:
            continue
        if not left[step.unit.path, step.after]:
            found = [each for each in found if each.position != step.position]
            break
        left[step.unit.path, step.after] -= 1
        found.append(step)
    return found[::-1]
