"""Who published a skill, by its own signature. That never stands in for a review."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


class PublisherRoot(NamedTuple):
    """A certificate that the user or the base's policy trusts to name publishers."""

    der: bytes
    source: str  # where it was named, for messages


class PublisherState(StrEnum):
    NONE = "none"  # the skill has no signature
    UNVERIFIED = "unverified"  # no root was given, or the signature cannot be checked
    VERIFIED = "verified"  # the signer leads to a root, and the files are those that were signed
    CHANGED = "changed"  # the signer leads to a root, and the files are not those
    OTHER_SIGNER = "other-signer"  # the signer leads to none of the roots


@dataclass(frozen=True)
class Publisher:
    """What the signature of one version of a skill shows."""

    state: PublisherState = PublisherState.NONE
    name: str = ""  # from the signer's certificate; only a claim unless that leads to a root
    reason: str = ""  # whole sentences that explain the state
    signer: str = ""  # equal for two signatures by one signer, even after a renewed certificate
    matches_files: bool | None = None  # whoever the signer is; None if that could not be checked
    is_malformed: bool = False
