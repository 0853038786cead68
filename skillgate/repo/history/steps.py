"""What landed on a branch, and who signed it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from skillgate.core.evidence import Exemption, Grounds, NoGrounds, Signatures, Transition
from skillgate.core.model.change import Change, Edit, Unit
from skillgate.repo.sources.lineage import Commit


class Signing(NamedTuple):
    """A quorum's approval of the way from one commit to another."""

    reviewers: tuple[str, ...]
    time: str  # of the last signature, as its signer claims
    base: str  # the commit that the reviewers compared with
    last: str  # the commit of the step whose content they saw
    arrived: str  # the commit that completed the quorum
    signatures: Signatures
    afterwards: bool = False


@dataclass(eq=False)
class Step:
    """What one commit did to one unit. It is unsigned until an approval arrives."""

    commit: Commit
    parent: str
    unit: Unit
    before: str
    after: str
    edits: tuple[Edit, ...]
    exempt: bool = False
    whole: bool = False  # no change, but a review of all that the unit then held
    signing: Signing | None = None
    reason: str = ""  # why the approvals that arrived do not count
    undone_in: str = ""  # the commit that brought back its before-state

    @classmethod
    def of(cls, change: Change, commit: Commit, parent: str) -> Self:
        digests = change.before.digest, change.after.digest
        return cls(commit, parent, change.unit, *digests, change.edits)

    @property
    def state(self) -> Literal["signed", "unsigned", "exempt"]:
        return "signed" if self.signing else "exempt" if self.exempt else "unsigned"

    @property
    def transition(self) -> Transition:
        """The step as evidence for a standing."""
        grounds: Grounds = NoGrounds("it landed with no approval that counts")
        if self.signing:
            grounds = self.signing.signatures
        elif self.exempt:
            grounds = Exemption()
        return Transition(self.unit, self.before, self.after, self.edits, grounds)

    @property
    def was_seen(self) -> bool:
        """Whether its after-state is what was signed, and not a state on the way there."""
        return self.signing is not None and self.signing.last == self.commit.id


@dataclass(frozen=True)
class AuditReport:
    name: str  # of the branch
    since: str
    head: str
    commits: int
    steps: tuple[Step, ...]
    policy_is_signed: bool
    forge_approvals: bool
    sign_command: tuple[str, ...]

    @property
    def passed(self) -> bool:
        return all(step.state != "unsigned" for step in self.steps)
