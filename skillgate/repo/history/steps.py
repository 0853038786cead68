"""What landed on a branch, and who signed it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, Self

from skillgate.core.evidence import Exemption, NoGrounds, Transition, Voucher
from skillgate.core.model import Change, Edit, Fall, Revocations, Standing, Unit
from skillgate.core.standing import Evidence
from skillgate.repo.sources.lineage import Commit


@dataclass(frozen=True, eq=False)
class Signing:
    """A quorum's approval of a change, which one commit or several made."""

    reviewers: tuple[str, ...]
    time: str  # of the last signature, as its signer claims
    base: str  # the commit that the reviewers compared with
    last: int  # the position of the last commit that it covers
    arrived: str  # the commit that completed the quorum
    # The change as the reviewers saw it. It is None for drafts that left no change of their own.
    shown: Transition | None
    afterwards: bool = False
    pull_request: int | None = None  # if it rests on that one's reviews on a forge


@dataclass(eq=False)
class Step:
    """What one commit did to one unit. It is unsigned until an approval arrives."""

    commit: Commit
    position: int  # of its commit on the mainline, where the audit starts at 0
    parent: str
    unit: Unit
    before: str
    after: str
    edits: tuple[Edit, ...]
    exempt: bool = False
    whole: bool = False  # no change, but a review of all that the unit then held
    signings: list[Signing] = field(default_factory=list)  # each later one covers more commits
    reason: str = ""  # why the approvals that arrived do not count
    undone_in: str = ""  # the commit that brought back its before-state
    rejected: bool = False
    vouched: Transition | None = None  # as the reviewers of a trusted source read it
    moved_from: str = ""  # the digest of the skill that it moved here
    fall: Fall | None = None  # why its after-state is revoked at the head

    @classmethod
    def of(cls, change: Change, commit: Commit, position: int, parent: str) -> Self:
        digests = change.before.digest, change.after.digest
        step = cls(commit, position, parent, change.unit, *digests, change.edits)
        step.moved_from = change.moved_from.digest if change.moved_from else ""
        return step

    @property
    def signing(self) -> Signing | None:
        return self.signings[0] if self.signings else None

    @property
    def state(self) -> Literal["signed", "attested", "vouched", "unsigned", "exempt", "revoked"]:
        if self.fall and (self.signings or self.vouched or self.exempt):
            return "revoked"
        if self.signing:
            return "signed" if self.signing.pull_request is None else "attested"
        if self.vouched:
            return "vouched"
        return "exempt" if self.exempt else "unsigned"

    @property
    def voucher(self) -> Voucher | None:
        grounds = self.vouched.grounds if self.vouched else None
        return grounds if isinstance(grounds, Voucher) else None

    @property
    def was_seen(self) -> bool:
        """Whether its after-state is what was signed, and not a draft on the way there."""
        return any(each.shown and each.last == self.position for each in self.signings)


def evidence_of(
    steps: Iterable[Step], until: int, revocations: Revocations | None = None
) -> Evidence:
    """Sum up the steps of a branch as far as a position."""
    return Evidence(transitions_of(steps, until), revocations)


def transitions_of(steps: Iterable[Step], until: int) -> Iterator[Transition]:
    """Present the steps of a branch as evidence, as far as a position.

    Steps that were signed together count as the one change that their reviewers saw. So a draft
    has no standing, and a file that drafts deleted and put back does not become reviewed.
    """
    for step in steps:
        if step.position > until:
            break
        signing = next((each for each in reversed(step.signings) if each.last <= until), None)
        if signing is None and step.vouched:
            yield step.vouched
        elif signing is None:
            grounds = Exemption() if step.exempt else NoGrounds(_why_unsigned(step))
            move = step.unit, step.before, step.after, step.edits
            yield Transition(*move, grounds, step.moved_from)
        elif signing.shown and signing.last == step.position:
            yield signing.shown


def _why_unsigned(step: Step) -> str:
    if step.signings:
        return "its reviewers saw only a later version"
    return "it landed with no approval that counts"


@dataclass(frozen=True)
class AuditReport:
    name: str  # of the branch
    since: str
    head: str
    commits: int
    steps: tuple[Step, ...]
    policy_is_signed: bool
    rejections: tuple[tuple[Unit, str], ...]  # of what the branch holds now, with the reviewer
    forge_approvals: bool
    sign_command: tuple[str, ...]
    source_faults: tuple[str, ...] = ()  # why a trusted source, or a pin's, was not read
    revoked: tuple[tuple[Unit, Standing], ...] = ()  # versions that the branch holds now
    # Revocations that were lost or do not count: a sentence, and whether it is still to be mended.
    store_faults: tuple[tuple[str, bool], ...] = ()

    @property
    def passed(self) -> bool:
        if self.revoked or any(is_open for _, is_open in self.store_faults):
            return False
        return all(step.state != "unsigned" for step in self.steps)
