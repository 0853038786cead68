"""What a store can say about a unit: how it got from one version to the next, and on what grounds.

A repository and an agent's ledger both describe their past in these terms. They check each
signature, and decide nothing: `standing.py` does that.
"""

from dataclasses import dataclass
from typing import Self

from skillgate.core.approval.requirement import Requirement
from skillgate.core.model import Approval, Change, Edit, Standing, Unit


@dataclass(frozen=True, eq=False)
class Signatures:
    """The decisions that reviewers gave on the way from one digest to another."""

    before: str
    after: str
    approvals: tuple[Approval, ...]
    requirements: tuple[Requirement, ...]  # one for each policy that may apply; any is enough


@dataclass(frozen=True, eq=False)
class ForgeReviews(Signatures):
    """Decisions of which some are no signatures, but reviews that a forge's recorder reports."""

    forge: str  # its name, as people write it


@dataclass(frozen=True)
class Adoption:
    """The version was accepted as it was, and nobody reviewed it."""


@dataclass(frozen=True)
class Exemption:
    """The policy lets this change through without a review."""


@dataclass(frozen=True)
class Voucher:
    """A trusted repository holds the same bytes, and they have this standing there.

    If `source` is given, a good standing becomes `State.VOUCHED`. Otherwise it is kept as it is.
    """

    standing: Standing
    source: str = ""
    commit: str = ""


@dataclass(frozen=True)
class NoGrounds:
    """Nothing speaks for the version."""

    reason: str


Grounds = Signatures | Adoption | Exemption | Voucher | NoGrounds


@dataclass(frozen=True)
class Transition:
    """One move of a unit from a version to the next.

    The replacement of a revoked version is signed from the last good one. Its `before` is then
    that earlier version, and `replaces` is set. If `after` is the same, it only goes back there.
    """

    unit: Unit
    before: str
    after: str
    edits: tuple[Edit, ...]
    grounds: Grounds
    moved_from: str = ""  # the digest that a moved skill was compared with
    replaces: bool = False

    @classmethod
    def of(cls, change: Change, grounds: Grounds) -> Self:
        digests = change.before.digest, change.after.digest
        moved_from = change.moved_from.digest if change.moved_from else ""
        return cls(change.unit, *digests, change.edits, grounds, moved_from)
