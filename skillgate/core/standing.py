"""The one answer to "is this signed?". Nothing here does I/O.

`check`, `audit`, `inventory`, `sync`, `verify`, `log` and the hook all ask `standing`. Each first
gathers the transitions that led to a version. Whatever was there before the first transition is
taken on trust: the tip of the base for `check`, and the adoption of the gate for `audit`.

A reviewer reads a diff, so a signature speaks only for the files in that diff. The evidence is
therefore kept by file. A signed typo on top of unsigned content leaves that content unsigned, and
so does a signed move.

Revocations are evidence too. A revoked version has no standing under any name or path, and a
version that was approved only as a step from it falls with it.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from skillgate.core.evidence import (
    Adoption,
    Exemption,
    ForgeReviews,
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
    Fall,
    FetchedPin,
    FileVersion,
    Revocations,
    Snapshot,
    Standing,
    State,
    Unit,
    UnitType,
)
from skillgate.core.model.standing import FORGE_MARK
from skillgate.core.text import count, some

_ATTESTED = "some of it was reviewed on a forge, and no reviewer signed that"
_READ = State.REVIEWED, State.ATTESTED
_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


def standing(unit: Unit, version: Snapshot, evidence: "Evidence") -> Standing:
    """Return the standing of the version at which the evidence leaves a unit.

    0. It is revoked if a revocation names it, or it fell with a version that one names.
       The gate itself is never revoked, or one stolen key could lock the other reviewers out.
    1. If the unit's last transition has no grounds that count, the version is unsigned, rejected
       or exempt, as those grounds say. The exception is a transition that only goes back to
       the version from before such changes.
    2. A version is unsigned if any of its files came, changed or went with no grounds that count.
    3. It is also unsigned if it is not the version that the unit's last transition led to.
    4. It is vouched for if its last transition was. It is reviewed if signed transitions lead
       to each of its files from nothing, or only attested if a forge's review is among them.
    5. Otherwise it is adopted: some of it was accepted without a review.
    """
    if unit.type is not UnitType.POLICY and (fall := evidence.revocations.of(version)):  # 0
        return Standing(State.REVOKED, fall.reason, fall=fall)
    last = evidence.last_outcome(unit)
    if last and evidence.is_unsettled(unit):  # 1
        return last
    if paths := evidence.unsigned_paths(unit, version):  # 2
        return Standing(State.UNSIGNED, f"nobody signed an earlier change to {some(paths)}")
    if version.files and not evidence.leads_to(unit, version):  # 3
        return Standing(State.UNSIGNED, "it is not the version that was last signed")
    if last and last.state is State.VOUCHED:  # 4
        return last
    reviewers, time = (last.reviewers, last.time) if last and last.is_good else ((), "")
    if evidence.is_reviewed(unit, version):  # 4
        if evidence.rests_on_a_forge(unit):
            return Standing(State.ATTESTED, _ATTESTED, reviewers, time)
        return Standing(State.REVIEWED, "reviewers signed all of it", reviewers, time)
    return Standing(State.ADOPTED, "some of it was adopted without review", reviewers, time)  # 5


def standing_after(
    change: Change, grounds: Grounds, revocations: Revocations | None = None
) -> Standing:
    """Return the standing of a change's result, for a caller who trusts its before-state."""
    evidence = Evidence([Transition.of(change, grounds)], revocations)
    return standing(change.unit, change.after, evidence)


def standing_with_pins(found: Standing, unseen: Sequence[str]) -> Standing:
    """Return a version's standing, given its files that bring in content which nobody was shown.

    The version still passes, because its own files are signed. It is not called reviewed.
    """
    if not unseen or found.state not in (*_READ, State.VOUCHED):
        return found
    reason = f"no reviewer was shown all of the content behind {some(unseen)}"
    return replace(found, state=State.NOT_SEEN, reason=reason)


def standing_together(parts: Iterable[Standing]) -> Standing:
    """Return the standing of units that are taken as one, which is that of the weakest."""
    return min(
        parts, key=lambda part: (part.is_good, part.state in _READ, part.state is State.REVIEWED)
    )


class _Unsigned(NamedTuple):
    """A file that changed with no grounds that count."""

    unit: Unit
    last_good: FileVersion | None  # None if there was no such file


class _Earlier(NamedTuple):
    """What was known of a unit before a transition, so that a replacement can go back to it."""

    digest: str
    outcome: Standing | None
    unsettled: str | None
    # By path: the file, its entry among the unsigned files, and whether it was reviewed.
    files: dict[str, tuple[FileVersion | None, _Unsigned | None, bool]]
    attested: frozenset[str]  # its paths that rested on a forge's review


class Evidence:
    """Transitions, oldest first, summed up so that a long history is read only once."""

    def __init__(
        self, transitions: Iterable[Transition] = (), revocations: Revocations | None = None
    ) -> None:
        self._falling = _Falling(revocations or Revocations())
        self._past: dict[Unit, list[_Earlier]] = {}
        # By unit: what the grounds of its last transition are worth, and where that one led.
        self._outcomes: dict[Unit, Standing] = {}
        self._digests: dict[Unit, str] = {}
        # Units whose latest transitions have no grounds that count, with the digest before those.
        self._unsettled: dict[Unit, str] = {}
        # By path: each file as the transitions leave it, and which are unsigned or reviewed.
        self._files: dict[str, FileVersion | None] = {}
        self._unsigned: dict[str, _Unsigned] = {}
        self._reviewed: set[str] = set()
        self._attested: set[str] = set()  # changed or removed on the word of a forge
        # Unsigned files whose removal was signed. One that turns up elsewhere is still unsigned.
        self._removed_unsigned: dict[FileVersion, _Unsigned] = {}
        # The content behind pins that a quorum has read: its digests, and those by each pin's id.
        self._read_content = {ABSENT}
        self.reviewed_pins: dict[str, str] = {}
        for transition in transitions:
            self.add(transition)

    @property
    def revocations(self) -> Revocations:
        """The revocations that were given, and every version that has fallen with them."""
        return self._falling.revocations

    def add(self, transition: Transition) -> None:
        outcome = _weigh(transition)
        self._falling.follow(transition, outcome)
        if self._only_goes_back(transition):
            return
        self._remember(transition)
        self._outcomes[transition.unit] = outcome
        self._digests[transition.unit] = transition.after

        files: dict[str, FileVersion | None] = {o.path: None for o, _ in transition.edits if o}
        files |= {new.path: new for _, new in transition.edits if new}
        self._files |= files
        if outcome.is_good:
            self._add_good(transition)
        else:
            self._add_unsigned(transition)
        self._follow_reviews(transition, outcome)
        self._follow_forge(transition, outcome)
        self._follow_pins(transition, outcome)

        for path, file in files.items():
            if path in self._unsigned and self._unsigned[path].last_good == file:
                del self._unsigned[path]  # It is back to what it was.

    def last_outcome(self, unit: Unit) -> Standing | None:
        return self._outcomes.get(unit)

    def is_unsettled(self, unit: Unit) -> bool:
        """Whether a unit's latest transitions have no grounds that count, and were not undone."""
        return unit in self._unsettled

    def leads_to(self, unit: Unit, version: Snapshot) -> bool:
        """Whether a unit's last transition ends in a version. With none, any version will do."""
        return self._digests.get(unit, version.digest) == version.digest

    def is_reviewed(self, unit: Unit, version: Snapshot) -> bool:
        """Whether reviewers signed each file of a version, or the removal that left it none."""
        if version.files:
            return all(file.path in self._reviewed for file in version.files)
        return unit in self._outcomes and self._outcomes[unit].state in _READ

    def rests_on_a_forge(self, unit: Unit) -> bool:
        """Whether some change to a unit's files has only a forge's review for its grounds."""
        return bool(self._attested_in(unit))

    def _attested_in(self, unit: Unit) -> frozenset[str]:
        return frozenset(path for path in self._attested if _covers(unit, path))

    def unsigned_paths(self, unit: Unit, version: Snapshot) -> list[str]:
        """List the files of a unit that no good transition accounts for."""
        own = {file.path for file in version.files}
        paths = {
            path
            for path, unsigned in self._unsigned.items()
            if _covers(unit, path) and (path in own or not self._is_exempt_beside(unit, unsigned))
        }
        for file in map(FileVersion.of, version.files):
            if self._files.get(file.path, file) != file:
                paths.add(file.path)
        return sorted(paths)

    def _is_exempt_beside(self, unit: Unit, unsigned: _Unsigned) -> bool:
        """Whether a file is an exempt unit by itself, and only lies in another unit's folder."""
        other = unsigned.unit
        is_exempt = other in self._outcomes and self._outcomes[other].state is State.EXEMPT
        return is_exempt and other != unit and other.type is unit.type is UnitType.SUPPORT

    def _remember(self, transition: Transition) -> None:
        unit, files = transition.unit, {}
        for old, new in transition.edits:
            for path, file in ((new and new.path, None), (old and old.path, old)):
                if path:
                    known = self._files.get(path, file)
                    files[path] = known, self._unsigned.get(path), path in self._reviewed
        digest = self._digests.get(unit, transition.before)
        outcome, unsettled = self._outcomes.get(unit), self._unsettled.get(unit)
        earlier = _Earlier(digest, outcome, unsettled, files, self._attested_in(unit))
        self._past.setdefault(unit, []).append(earlier)

    def _only_goes_back(self, transition: Transition) -> bool:
        """Undo the revoked versions that a transition replaces. Return whether that is all."""
        unit, fallen = transition.unit, self.revocations.fallen
        if transition.replaces:
            return self._rewind(unit, transition.before) and transition.before == transition.after
        if self._digests.get(unit) not in fallen or transition.after in fallen:
            return False
        if transition.before != self._digests[unit]:
            self._rewind(unit, transition.before)
            return False
        return transition.after != ABSENT and self._rewind(unit, transition.after)

    def _rewind(self, unit: Unit, digest: str) -> bool:
        """Forget a unit's transitions since it last had a digest. Return False if it never did."""
        past = self._past.get(unit, [])
        if all(earlier.digest != digest for earlier in past):
            return False
        while True:
            earlier = past.pop()
            for path, (file, unsigned, is_reviewed) in earlier.files.items():
                self._files[path] = file
                _restore(self._unsigned, path, unsigned)
                self._reviewed.discard(path)
                if is_reviewed:
                    self._reviewed.add(path)
            if earlier.digest == digest:
                self._digests[unit] = digest
                self._attested = self._attested - self._attested_in(unit) | earlier.attested
                _restore(self._outcomes, unit, earlier.outcome)
                _restore(self._unsettled, unit, earlier.unsettled)
                return True

    def _add_good(self, transition: Transition) -> None:
        """Take in a transition whose grounds count.

        It clears a file that it adds, because that was shown whole. An unsigned file that it
        edits or moves stays unsigned, because only the difference was shown.
        """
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
            elif old and new is None and old.path in self._unsigned:
                self._removed_unsigned[old] = self._unsigned.pop(old.path)
            elif old and new and new.path != old.path:
                if old.path in self._unsigned:
                    self._removed_unsigned[old] = self._unsigned.pop(old.path)
                if old in self._removed_unsigned:
                    moved[new.path] = self._removed_unsigned.pop(old)._replace(unit=transition.unit)
        self._unsigned |= moved
        if transition.before == ABSENT:
            self._carry_losses(transition.unit, [old.path for old, _ in transition.edits if old])

    def _carry_losses(self, unit: Unit, old_paths: list[str]) -> None:
        """When a skill moves, carry the unsigned deletions of its files to its new place."""
        for path, lost in list(self._unsigned.items()):
            if self._files.get(path) is None and any(_covers(lost.unit, old) for old in old_paths):
                name = path.removeprefix(f"{lost.unit.path}/")
                new_path = name if unit.path == "." else f"{unit.path}/{name}"
                if self._files.setdefault(new_path, None) is None:
                    self._unsigned[new_path] = lost._replace(unit=unit)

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

    def _follow_pins(self, transition: Transition, outcome: Standing) -> None:
        """Content is reviewed once a quorum was shown it whole, or as a step from such content."""
        grounds = transition.grounds
        is_revoked = transition.after in self.revocations.fallen
        if is_revoked or not (outcome.is_good and isinstance(grounds, Signatures)):
            return
        readers: dict[FetchedPin, set[str]] = defaultdict(set)
        for approval in grounds.approvals:
            counts = approval.valid and approval.path not in self.revocations.approvals
            if counts and approval.decision is Decision.APPROVE:
                for shown in approval.fetched:
                    if approval.after == transition.after and shown.before in self._read_content:
                        readers[shown._replace(before=ABSENT)].add(approval.reviewer)
        for shown, names in readers.items():
            if any(len(names - {*need.barred}) >= need.quorum for need in grounds.requirements):
                self._read_content.add(shown.digest)
                if not shown.has_pins:
                    self.reviewed_pins[shown.pin] = shown.digest

    def _follow_reviews(self, transition: Transition, outcome: Standing) -> None:
        """A file is reviewed from the time that it is signed as new, until an edit is adopted."""
        reviewed, grounds = {}, transition.grounds
        if isinstance(grounds, Voucher) and outcome.is_good:
            outcome = grounds.standing
        for old, new in transition.edits:
            if new and old:
                is_adopted = outcome.state is State.ADOPTED
                reviewed[new.path] = old.path in self._reviewed and not is_adopted
            elif new and outcome.is_good:
                reviewed[new.path] = outcome.state in _READ
        self._reviewed.difference_update(reviewed)
        self._reviewed.update(path for path, is_reviewed in reviewed.items() if is_reviewed)

    def _follow_forge(self, transition: Transition, outcome: Standing) -> None:
        """A file rests on a forge's review until its unit is signed whole. A move keeps that."""
        grounds = transition.grounds
        state = grounds.standing.state if isinstance(grounds, Voucher) else outcome.state
        olds = {old.path for old, _ in transition.edits if old}
        moves = transition.moved_from and not self._attested.isdisjoint(olds)
        if state is State.REVIEWED and transition.before == ABSENT and not transition.moved_from:
            self._attested -= self._attested_in(transition.unit)
        elif state is State.ATTESTED or moves:
            self._attested |= olds | {new.path for _, new in transition.edits if new}


class _Falling:
    """The versions that fall with revoked ones, as the transitions bring them to light."""

    def __init__(self, given: Revocations) -> None:
        self._fallen = dict(given.fallen)
        self.revocations = Revocations(self._fallen, given.approvals)
        self._unsigned_on_top: dict[str, Fall] = {}  # These did not fall, as they never stood.
        self._sound = {ABSENT}  # digests that stand with no help from a revoked one
        self._seen: set[Unit] = set()

    def follow(self, transition: Transition, outcome: Standing) -> None:
        unit, after = transition.unit, transition.after
        if not self.revocations or unit.type is UnitType.POLICY:
            return
        if unit not in self._seen and transition.before not in self._fallen:
            self._sound.add(transition.before)  # It is taken on trust.
        self._seen.add(unit)
        fall = self._content_of(transition)
        if after in self._fallen or (after in self._sound and not fall):
            return
        fall = fall or self._start_of(transition) or self._approval_of(transition)
        if fall and outcome.passes:
            self._fallen[after] = fall
        elif fall:
            self._unsigned_on_top[after] = fall
        elif outcome.is_good:
            self._sound.add(after)
            self._unsigned_on_top.pop(after, None)

    def _content_of(self, transition: Transition) -> Fall | None:
        """Return why the content that a signer fetched for a version's pin is revoked, if it is."""
        if not isinstance(grounds := transition.grounds, Signatures):
            return None
        current = (a for a in grounds.approvals if a.valid and a.after == transition.after)
        for shown in (shown for approval in current for shown in approval.fetched):
            if fall := self._fallen.get(shown.digest):
                return fall.of(transition.unit, fall.through or shown.digest)
        return None

    def _start_of(self, transition: Transition) -> Fall | None:
        """Return why the version that a transition was compared with is revoked, if it is."""
        if isinstance(transition.grounds, Voucher):
            return None  # The source judged all of it.
        start = transition.moved_from or transition.before
        fall = self._fallen.get(start) or self._unsigned_on_top.get(start)
        return fall.of(transition.unit, fall.through or start) if fall else None

    def _approval_of(self, transition: Transition) -> Fall | None:
        """Return a revocation that takes away an approval without which there is no quorum."""
        if not isinstance(grounds := transition.grounds, Signatures):
            return None
        cause, kept = None, []
        for approval in grounds.approvals:
            if fall := self.revocations.approvals.get(approval.path):
                cause = fall.of(transition.unit)
            elif fall := self._fallen.get(approval.before):
                cause = fall.of(transition.unit, approval.before)
            else:
                kept.append(approval)
        if cause and not _count(replace(grounds, approvals=tuple(kept))).is_good:
            return cause
        return None


def _restore(entries: dict[_Key, _Value], key: _Key, value: _Value | None) -> None:
    if value is None:
        entries.pop(key, None)
    else:
        entries[key] = value


def _covers(unit: Unit, path: str) -> bool:
    return unit.path == "." or is_under(path, unit.path)


def _weigh(transition: Transition) -> Standing:
    """Return the standing that a transition's grounds give to what it changed."""
    match grounds := transition.grounds:
        case Signatures(before, after) if (before, after) != (transition.before, transition.after):
            return Standing(State.UNSIGNED, "its approval is for other content")
        case ForgeReviews():
            return _attest(grounds)
        case Signatures():
            return _count(grounds)
        case Adoption():
            return Standing(State.ADOPTED, "it was adopted without review")
        case Exemption():
            return Standing(State.EXEMPT, "the policy exempts it from review")
        case Voucher(there) if there.state is State.EXEMPT:
            return Standing(State.UNSIGNED, "its source exempts it, so nobody signed it")
        case Voucher(there) if there.state is State.VOUCHED:
            return Standing(State.UNSIGNED, "its source only trusts another source for it")
        case Voucher(there, source, commit) if source and there.is_good:
            reason = f"{source} vouches for it"
            return replace(there, state=State.VOUCHED, reason=reason, source=source, commit=commit)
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


def _attest(reviews: ForgeReviews) -> Standing:
    """Count reviews as signatures are counted, and name them so that no report mixes the two up."""
    outcome = _count(reviews)
    if not outcome.is_good:
        return outcome
    on_forge = {each.reviewer for each in reviews.approvals if each.basis == "platform"}
    names = tuple(
        f"{name}{FORGE_MARK}{reviews.forge})" if name in on_forge else name
        for name in outcome.reviewers
    )
    return Standing(State.ATTESTED, _ATTESTED, names, outcome.time)


def _shortfall(signatures: Signatures, quorum: int, signers: tuple[str, ...]) -> str:
    if not signatures.approvals:
        return "there is no approval for it"
    for approval in signatures.approvals:
        if not approval.valid:
            return f"an approval does not count, because {approval.reason}"
    if not signers and all(approval.after != signatures.after for approval in signatures.approvals):
        return "its approval is for other content"
    return f"it needed {count(quorum, 'reviewer')}, and has {len(signers)}"
