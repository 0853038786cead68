"""Links that hide what a path holds, so that finding nothing there proves nothing."""

import os
from pathlib import Path

from skillgate.core.errors import HermesError


def dangles(path: Path) -> bool:
    """Whether the path is missing because a link leads nowhere, as to a volume not mounted."""
    nearest = next((each for each in (path, *path.parents) if os.path.lexists(each)), None)
    return nearest is not None and not os.path.exists(nearest)  # noqa: PTH110 - never raises


def require_target(path: Path) -> None:
    """Raise FileError if the path lies behind a link that leads nowhere."""
    if dangles(path):
        raise HermesError(
            f"A link on the way to {path} leads nowhere.", "Restore its target, or remove it."
        )


def hard_linked(path: Path) -> bool:
    """Whether a file has other names. SQLite keeps a separate WAL beside each."""
    try:
        return path.stat().st_nlink > 1
    except OSError:
        return False
