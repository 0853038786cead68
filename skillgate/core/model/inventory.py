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


@dataclass(frozen=True)
class Holding:
    """One unit of an inventory, with all that it can do."""

    unit: Unit
    standing: State
    grants: tuple[Grant, ...]
    gaps: tuple[Gap, ...] = ()
    exempt: bool = False
    digest: str = ""
    grounds: Standing | None = None  # who gave it that standing, and why
    # Gated files of other units that it holds or uses, and that are unsigned or revoked.
    bad_files: tuple[tuple[str, State], ...] = ()


@dataclass(frozen=True)
class Inventory:
    of: str  # a revision or an agent, in words
    holdings: tuple[Holding, ...]
    review_command: str  # takes the path of an adopted skill
    notices: tuple[str, ...] = ()
