"""The one answer to "is this signed?". Nothing here does I/O.

`check`, `audit`, `inventory`, `sync`, `verify`, `log` and the hook all ask `standing`. Each first
gathers the transitions that led to a version. Whatever was there before the first transition is
taken on trust: the tip of the base for `check`, and the adoption of the gate for `audit`.

A reviewer reads a diff, so a signature speaks only for the files in that diff. The evidence is
therefore kept by file. A signed typo on top of unsigned content leaves that content unsigned, and
so does a signed move.
"""

from collections.abc import Iterable
from typing import NamedTuple

from skillgate.core.evidence import (
    Adoption,
    Exemption,
    Grounds,
    NoGrounds,
    Signatures,
    Transition,
    Voucher,
)
from skillgate.core.layout import is_under
from skillgate.core.model import (
    ABSENT,
    Change,
    Decision,
    FileVersion,
    Snapshot,
    Standing,
    State,
    Unit,
)
from skillgate.core.text import count, some


def standing(unit: Unit, version: Snapshot, evidence: "Evidence") -> Standing:
    """Return the standing of the version at which the evidence leaves a unit.

    1. If the unit's last transition has no grounds that count, the version is unsigned, rejected
       or exempt, as those grounds say. A transition that only undoes such a one is let off.
    2. A version on the way to a signed one is unsigned, because reviewers saw only the result.
    3. A version is unsigned if any of its files came, changed or went with no grounds that count.
    4. It is reviewed if signed transitions lead to each of its files from nothing.
    5. Otherwise it is adopted: some of it was accepted without a review.
    """
    last = evidence.last_outcome(unit)
    if last and evidence.is_unsettled(unit):  # 1
        return last
    if evidence.is_midway(unit):  # 2
        return Standing(State.UNSIGNED, "its reviewers saw only a later version")
    if paths := evidence.unsigned_paths(unit, version):  # 3
        return Standing(State.UNSIGNED, f"nobody signed an earlier change to {some(paths)}")
    reviewers, time = (last.reviewers, last.time) if last and last.is_good else ((), "")
    if all(evidence.is_reviewed(file.path) for file in version.files):  # 4
        return Standing(State.REVIEWED, "reviewers signed all of it", reviewers, time)
    return Standing(State.ADOPTED, "some of it was adopted without review", reviewers, time)  # 5


def standing_after(change: Change, grounds: Grounds) -> Standing:
    """Return the standing of a change's result, for a caller who trusts its before-state."""
    return standing(change.unit, change.after, Evidence([Transition.of(change, grounds)]))


class _Unsigned(NamedTuple):
    """A file that changed with no grounds that count."""

    unit: Unit
    last_good: FileVersion | None  # None if there was no such file


class Evidence:
    """Transitions, oldest first, summed up so that a long history is read only once."""

    def __init__(self, transitions: Iterable[Transition] = ()) -> None:
        self._outcomes: dict[Unit, Standing] = {}  # of each unit's last transition, by itself
        self._unsettled: dict[Unit, str] = {}  # each with the digest that it had before
        self._midway: set[Unit] = set()
        self._files: dict[str, FileVersion | None] = {}  # as the transitions leave them
        self._unsigned: dict[str, _Unsigned] = {}
        self._reviewed: set[str] = set()
        for transition in transitions:
            self.add(transition)

    def add(self, transition: Transition) -> None:
        unit, grounds = transition.unit, transition.grounds
        outcome = self._outcomes[unit] = _weigh(grounds)
        if (
            outcome.is_good
            and isinstance(grounds, Signatures)
            and grounds.after != transition.after
        ):
            self._midway.add(unit)
        else:
            self._midway.discard(unit)

        files: dict[str, FileVersion | None] = {o.path: None for o, _ in transition.edits if o}
        files |= {new.path: new for _, new in transition.edits if new}
        self._files |= files
        if outcome.is_good:
            self._add_good(transition)
        else:
            self._add_unsigned(transition)
        self._follow_reviews(transition, outcome)

        for path, file in files.items():
            if path in self._unsigned and self._unsigned[path].last_good == file:
                del self._unsigned[path]  # It is back to what it was.

    def last_outcome(self, unit: Unit) -> Standing | None:
        return self._outcomes.get(unit)

    def is_unsettled(self, unit: Unit) -> bool:
        return unit in self._unsettled

    def is_midway(self, unit: Unit) -> bool:
        return any(_covers(unit, other.path) or _covers(other, unit.path) for other in self._midway)

    def is_reviewed(self, path: str) -> bool:
        return path in self._reviewed

    def unsigned_paths(self, unit: Unit, version: Snapshot) -> list[str]:
        """List the files of a unit that no good transition accounts for."""
        paths = {path for path in self._unsigned if _covers(unit, path)}
        for file in map(FileVersion.of, version.files):
            if self._files.get(file.path, file) != file:
                paths.add(file.path)
        return sorted(paths)

    def _add_good(self, transition: Transition) -> None:
        self._unsettled.pop(transition.unit, None)
        if transition.before == ABSENT:
            # The unit was accepted whole, and so without the files that it had lost.
            for path, unsigned in list(self._unsigned.items()):
                if unsigned.unit == transition.unit and self._files[path] is None:
                    del self._unsigned[path]
        moved = {}
        for old, new in transition.edits:
            if old is None and new:
                self._unsigned.pop(new.path, None)
            elif old and old.path in self._unsigned and (new is None or new.path != old.path):
                unsigned = self._unsigned.pop(old.path)
                if new:
                    moved[new.path] = unsigned._replace(unit=transition.unit)
        self._unsigned |= moved

    def _add_unsigned(self, transition: Transition) -> None:
        unit = transition.unit
        if self._unsettled.get(unit) == transition.after != transition.before:
            del self._unsettled[unit]
        else:
            self._unsettled.setdefault(unit, transition.before)
        for old, _ in transition.edits:
            if old:
                self._unsigned.setdefault(old.path, _Unsigned(unit, old))
        for _, new in transition.edits:
            if new:
                self._unsigned.setdefault(new.path, _Unsigned(unit, None))

    def _follow_reviews(self, transition: Transition, outcome: Standing) -> None:
        """A file is reviewed from the time that it is signed as new. Edits and moves keep that."""
        reviewed = {}
        for old, new in transition.edits:
            if new and old:
                reviewed[new.path] = old.path in self._reviewed
            elif new and outcome.is_good:
                reviewed[new.path] = outcome.state is State.REVIEWED
        self._reviewed.difference_update(reviewed)
        self._reviewed.update(path for path, is_reviewed in reviewed.items() if is_reviewed)


def _covers(unit: Unit, path: str) -> bool:
    return unit.path == "." or is_under(path, unit.path)


def _weigh(grounds: Grounds) -> Standing:
    """Return the standing that some grounds give to what their transition changed."""
    match grounds:
        case Signatures():
            return _count(grounds)
        case Adoption():
            return Standing(State.ADOPTED, "it was adopted without review")
        case Exemption():
            return Standing(State.EXEMPT, "the policy exempts it from review")
        case Voucher(there) if there.state is State.EXEMPT:
            return Standing(State.UNSIGNED, "its source exempts it, so nobody signed it")
        case Voucher(there):
            return there
        case NoGrounds(reason):
            return Standing(State.UNSIGNED, reason)


def _count(signatures: Signatures) -> Standing:
    """One rejection outweighs any number of approvals. Otherwise it takes a quorum."""
    valid = [approval for approval in signatures.approvals if approval.valid]
    outcome = Standing(State.UNSIGNED, "no policy applies to it")
    for requirement in signatures.requirements:
        signers = requirement.chains(signatures.before, valid).signers(signatures.after)
        rejecting = [
            approval.reviewer
            for approval in valid
            if approval.decision is Decision.REJECT
            and approval.after == signatures.after
            and approval.reviewer not in requirement.barred
        ]
        if rejecting:
            return Standing(State.REJECTED, f"{some(rejecting)} rejected it", signers)
        if len(signers) >= requirement.quorum:
            time = max(approval.time for approval in valid if approval.reviewer in signers)
            return Standing(State.REVIEWED, "a quorum signed it", signers, time)
        outcome = Standing(
            State.UNSIGNED, _shortfall(signatures, requirement.quorum, signers), signers
        )
    return outcome


def _shortfall(signatures: Signatures, quorum: int, signers: tuple[str, ...]) -> str:
    if not signatures.approvals:
        return "there is no approval for it"
    for approval in signatures.approvals:
        if not approval.valid:
            return f"an approval does not count, because {approval.reason}"
    if not signers and all(approval.after != signatures.after for approval in signatures.approvals):
        return "its approval is for other content"
    return f"it needed {count(quorum, 'reviewer')}, and has {len(signers)}"
