"""The units of an agent's home. Each is a whole folder or a single file, and no two overlap."""

from collections.abc import Iterable

from skillgate.agents.hook.watch import STATE_FOLDER
from skillgate.core.layout import is_under
from skillgate.core.model import Unit, UnitType
from skillgate.core.tree import parent

POLICY = Unit(UnitType.POLICY, STATE_FOLDER)
SOUL, CRON = Unit(UnitType.SUPPORT, "SOUL.md"), Unit(UnitType.SUPPORT, "cron")
# A change to these stays on disk, and has no force until it is signed.
NOTED = (POLICY, CRON)


def root_of(unit: Unit) -> str:
    """Return the folder that a unit's digest names files from."""
    return parent(unit.path) if unit.type is UnitType.SUPPORT and unit != CRON else unit.path


def overlap(one: Unit, other: Unit) -> bool:
    return meets(one.path, [other.path])


def meets(path: str, others: Iterable[str]) -> bool:
    return any(is_under(path, other) or is_under(other, path) for other in others)
