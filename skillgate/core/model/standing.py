"""How far a version of a unit can be relied on. `core/standing.py` works it out."""

from dataclasses import dataclass
from enum import StrEnum


class State(StrEnum):
    REVIEWED = "reviewed"  # reviewers signed all of it
    ADOPTED = "adopted"  # part of it was accepted without review, and every change since is signed
    EXEMPT = "exempt"  # nobody signed it, and the policy does not ask them to
    UNSIGNED = "unsigned"
    REJECTED = "rejected"


@dataclass(frozen=True)
class Standing:
    state: State
    reason: str  # a clause, to follow "because"
    reviewers: tuple[str, ...] = ()  # who approved its last change, even if they were too few
    time: str = ""  # of the last of those signatures, as its signer claims

    @property
    def is_good(self) -> bool:
        """Whether the version was signed or adopted. Others may build on it, and copy it."""
        return self.state in (State.REVIEWED, State.ADOPTED)

    @property
    def passes(self) -> bool:
        """Whether the gate that was asked lets the version through."""
        return self.is_good or self.state is State.EXEMPT
