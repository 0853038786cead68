"""How approvals add up along a branch. Pure: `audit.py` reads, and `verdict.py` decides.

Git does not record which commits were merged together. So an approval may cover a run of steps,
under these rules:

1. The run starts at the latest step that had the signed before-state. A change that was undone
   before then is not part of it.
2. It does not reach back over a commit that brought a change together with its approval, as a
   merge or a squash does.
3. An approval leads to its after-state once. It cannot bring that state back.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from skillgate.core.approval.envelope import Envelope
from skillgate.core.model import Unit
from skillgate.repo.history.steps import Signing, Step


@dataclass
class Trail:
    """The steps of one unit, and the statements about it that are not used up."""

    unit: Unit
    steps: list[Step] = field(default_factory=list)
    offered: list[Envelope] = field(default_factory=list)
    _used: list[tuple[int, Envelope]] = field(default_factory=list)  # each with its last step
    _first: int = 0  # the earliest step that a run can start at

    def add(self, step: Step) -> None:
        for earlier in reversed(self.steps):
            if earlier.signing or earlier.undone_in:
                break
            if earlier.before == step.after:
                for undone in self.steps[self.steps.index(earlier) :]:
                    undone.undone_in = step.commit.id
                break
        self.steps.append(step)

    def runs(self) -> Iterator[tuple[list[Step], list[Envelope]]]:
        """Each run up to now that the offered statements may cover, the longest first."""
        wanted = {e.said.by_unit[self.unit].before for e in self.offered if e.said}
        starts = {s.before: i for i, s in enumerate(self.steps[self._first :], self._first)}  # 1
        for start in sorted(starts[digest] for digest in wanted & starts.keys()):
            run = self.steps[start:]
            earlier = [
                envelope
                for index, envelope in self._used
                if index >= start
                and envelope.said
                and envelope.said.by_unit[self.unit].after != run[-1].after  # 3
            ]
            if any(step.state == "unsigned" for step in run):
                yield run, [*earlier, *self.offered]

    def settle(self, run: list[Step], signing: Signing) -> None:
        for step in run:
            step.signing = step.signing or signing
        self._used += [(len(self.steps) - 1, envelope) for envelope in self.offered]
        self.offered = []
        if len(run) == 1 and signing.last == signing.arrived:  # 2
            self._first, self._used = len(self.steps), []
