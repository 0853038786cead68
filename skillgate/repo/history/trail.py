"""How approvals add up along a branch. Pure: `gate/audit.py` reads, and `verdict.py` decides.

Git does not record which commits were merged together. So an approval may cover a run of steps,
under these rules:

1. The run starts at the latest step that had the signed before-state. A change that was undone
   before then is not part of it.
2. It does not reach back over a commit that brought a change together with its approval, as a
   merge or a squash does.
3. An approval leads to its after-state once. It cannot bring that state back.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from skillgate.core.approval.envelope import Envelope
from skillgate.core.layout import is_under
from skillgate.core.model import Snapshot, Unit
from skillgate.core.model.history import Signing, Standing, Step, Version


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


class Provenance:
    """How each file came to be as it is. It follows files, so that a move launders nothing."""

    def __init__(self, steps: Iterable[Step] = ()) -> None:
        self._unsigned: dict[str, Version | None] = {}  # each with its last version that was not
        self._reviewed: set[str] = set()
        for step in steps:
            self.take(step)

    def take(self, step: Step) -> None:
        if step.whole:
            for path in self._unsigned_in(step.unit):
                del self._unsigned[path]
        for old, new in step.edits:
            was_reviewed = old is None or old.path in self._reviewed
            if not step.signing:
                for path in {version.path for version in (old, new) if version}:
                    self._unsigned.setdefault(path, old if old and old.path == path else None)
            elif new and old is None:
                self._unsigned.pop(new.path, None)
            elif old and old.path in self._unsigned and (not new or new.path != old.path):
                origin = self._unsigned.pop(old.path)
                self._unsigned |= {new.path: origin} if new else {}
            if new and (step.signing or old):
                (self._reviewed.add if was_reviewed else self._reviewed.discard)(new.path)
        now: dict[str, Version | None] = {old.path: None for old, _ in step.edits if old}
        now |= {new.path: new for _, new in step.edits if new}
        for path, version in now.items():
            if path in self._unsigned and self._unsigned[path] == version:
                del self._unsigned[path]

    def is_signed(self, unit: Unit) -> bool:
        """Whether all that differs from where the history starts was signed."""
        return not self._unsigned_in(unit)

    def standing(self, unit: Unit, state: Snapshot) -> Standing:
        if not self.is_signed(unit):
            return "unsigned"
        return "reviewed" if all(f.path in self._reviewed for f in state.files) else "adopted"

    def _unsigned_in(self, unit: Unit) -> list[str]:
        return [path for path in self._unsigned if unit.path == "." or is_under(path, unit.path)]
