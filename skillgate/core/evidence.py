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


@dataclass(frozen=True)
class Adoption:
    """The version was accepted as it was, and nobody reviewed it."""


@dataclass(frozen=True)
class Exemption:
    """The policy lets this change through without a review."""


@dataclass(frozen=True)
class Voucher:
    """A trusted repository holds the same bytes, and they have this standing there."""

    standing: Standing


@dataclass(frozen=True)
class NoGrounds:
    """Nothing speaks for the version."""

    reason: str


Grounds = Signatures | Adoption | Exemption | Voucher | NoGrounds


@dataclass(frozen=True)
class Transition:
    """One move of a unit from a version to the next."""

    unit: Unit
    before: str
    after: str
    edits: tuple[Edit, ...]
    grounds: Grounds

    @classmethod
    def of(cls, change: Change, grounds: Grounds) -> Self:
        return cls(change.unit, change.before.digest, change.after.digest, change.edits, grounds)
