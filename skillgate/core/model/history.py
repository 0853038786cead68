"""What landed on a branch, who signed it, and what its skills can do as a result."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from skillgate.core.model.change import Change, File, Mode, Unit
from skillgate.core.model.review import Capability, Gap


class Commit(NamedTuple):
    id: str
    time: int  # as its committer claims
    author: str
    subject: str


class Version(NamedTuple):
    """A file without its content."""

    path: str
    mode: Mode
    sha256: str

    @classmethod
    def of(cls, file: File | None) -> Self | None:
        return cls(file.path, file.mode, file.sha256) if file else None


class Signing(NamedTuple):
    """A quorum's approval of the way from one commit to another."""

    reviewers: tuple[str, ...]
    time: str  # of the last signature, as its signer claims
    base: str  # the commit that the reviewers compared with
    last: str  # the commit of the step whose content they saw
    arrived: str  # the commit that completed the quorum
    afterwards: bool = False


@dataclass(eq=False)
class Step:
    """What one commit did to one unit. It is unsigned until an approval arrives."""

    commit: Commit
    parent: str
    unit: Unit
    before: str
    after: str
    edits: tuple[tuple[Version | None, Version | None], ...]
    exempt: bool = False
    whole: bool = False  # no change, but a review of all that the unit then held
    signing: Signing | None = None
    reason: str = ""  # why the approvals that arrived do not count
    undone_in: str = ""  # the commit that brought back its before-state

    @classmethod
    def of(cls, change: Change, commit: Commit, parent: str) -> Self:
        pairs = [(pair.old, pair.new) for pair in change.pairs]
        pairs += [(file, None) for file in change.before.files if change.moved_to]
        edits = tuple((Version.of(old), Version.of(new)) for old, new in pairs)
        return cls(commit, parent, change.unit, change.before.digest, change.after.digest, edits)

    @property
    def state(self) -> Literal["signed", "unsigned", "exempt"]:
        return "signed" if self.signing else "exempt" if self.exempt else "unsigned"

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


Standing = Literal["reviewed", "adopted", "unsigned"]


class Grant(NamedTuple):
    """A capability, and who signed the change that brought it. Nobody, if it was adopted."""

    capability: Capability
    approved_by: tuple[str, ...] = ()
    approved_at: str = ""


@dataclass(frozen=True)
class Holding:
    unit: Unit
    standing: Standing
    grants: tuple[Grant, ...]
    gaps: tuple[Gap, ...] = ()
    exempt: bool = False


@dataclass(frozen=True)
class Inventory:
    of: str  # a revision or an agent, in words
    holdings: tuple[Holding, ...]
    review_command: str  # takes the path of an adopted skill
