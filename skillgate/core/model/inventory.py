"""What each unit can do, and who signed the change that let it."""

from dataclasses import dataclass
from typing import NamedTuple

from skillgate.core.model.change import Unit
from skillgate.core.model.review import Capability, Gap
from skillgate.core.model.standing import Standing, State


class Grant(NamedTuple):
    """A capability, and who signed the change that brought it. Nobody, if it was adopted."""

    capability: Capability
    approved_by: tuple[str, ...] = ()
    approved_at: str = ""
    approved_in: str = ""  # a trusted source, if that is where it was signed
    through: str = ""  # the file of another unit that has it, if the unit only uses that file
    denied: bool = False  # the policy would hold a change that added it


@dataclass(frozen=True, kw_only=True)
class Listed:
    """One unit of an inventory or of a scan, with all that it can do."""

    unit: Unit
    grants: tuple[Grant, ...]
    gaps: tuple[Gap, ...] = ()
    digest: str = ""

    @property
    def names(self) -> tuple[str, ...]:
        """The texts in which a search for a skill looks."""
        return (self.unit.path,)

    @property
    def digests(self) -> tuple[str, ...]:
        """The digests by which a search finds it."""
        return (self.digest,)


@dataclass(frozen=True, kw_only=True)
class Holding(Listed):
    """A unit with the standing that its history gives it."""

    standing: State
    exempt: bool = False
    grounds: Standing | None = None  # who gave it that standing, and why
    # Gated files of other units that it holds or uses, and that are unsigned or revoked.
    bad_files: tuple[tuple[str, State], ...] = ()
    # Each pin's file and id, and the digest of its content if reviewers have read that.
    pins: tuple[tuple[str, str, str], ...] = ()


@dataclass(frozen=True)
class Inventory:
    of: str  # a revision or an agent, in words
    holdings: tuple[Holding, ...]
    review_command: str  # takes the path of an adopted skill
    notices: tuple[str, ...] = ()
