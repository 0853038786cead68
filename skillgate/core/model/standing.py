"""How far a version of a unit can be relied on. `core/standing.py` works it out."""

from dataclasses import dataclass
from enum import StrEnum

from skillgate.core.model.revocations import Fall

# It follows the name of a reviewer who signed nothing. No name has a space, so none can mimic it.
FORGE_MARK = " (review on "


class State(StrEnum):
    REVIEWED = "reviewed"  # reviewers signed all of it
    ATTESTED = "attested"  # all of it was reviewed, and some only on a forge, with no signature
    NOT_SEEN = "not-seen"  # its files were reviewed, and content that they pin was not shown
    ADOPTED = "adopted"  # part of it was accepted without review, and every change since is signed
    VOUCHED = "vouched"  # the same bytes have good standing in a trusted source
    EXEMPT = "exempt"  # nobody signed it, and the policy does not ask them to
    UNSIGNED = "unsigned"
    REJECTED = "rejected"
    REVOKED = "revoked"  # its approval was taken back, or that of a version that it builds on


@dataclass(frozen=True)
class Standing:
    """Whether a version counts as signed, and on what grounds."""

    state: State
    reason: str  # a clause, to follow "because"
    reviewers: tuple[str, ...] = ()  # who approved its last change, even if they were too few
    time: str = ""  # of the last of those signatures, as its signer claims
    fall: Fall | None = None  # if it is revoked: by whom, why, and the id of the revocation
    source: str = ""  # if it is vouched for: the trusted source, where `reviewers` signed it
    commit: str = ""  # of that source

    @property
    def is_good(self) -> bool:
        """Whether the version was reviewed, adopted or vouched for. Others may build on it."""
        good = State.REVIEWED, State.ATTESTED, State.NOT_SEEN, State.ADOPTED, State.VOUCHED
        return self.state in good

    @property
    def names_a_forge_review(self) -> bool:
        """Whether any of its reviewers approved on a forge, and did not sign."""
        return any(FORGE_MARK in name for name in self.reviewers)

    @property
    def passes(self) -> bool:
        """Whether the gate that was asked lets the version through."""
        return self.is_good or self.state is State.EXEMPT
