"""Folders for scratch files, which hold what is about to be signed, compared or verified.

A sealed agent shares /tmp with its reviewer, and runs as the same user. So where an agent is
guarded, these folders lie in one that no sealed run can see into.
"""

import os
import sys
import tempfile
from pathlib import Path

_SUFFIX = "-skillgate"


def unseen() -> Path:
    """Return the folder that each sealed run of this user hides from its agent."""
    return Path(os.path.realpath(os.path.expanduser("~/.local/state/skillgate/seals")))  # noqa: PTH111


def scratch_folder(*, ignore_cleanup_errors: bool = False) -> tempfile.TemporaryDirectory[str]:
    """Make a folder that is removed at the end of a `with` block."""
    return tempfile.TemporaryDirectory(
        _SUFFIX, dir=chosen_parent(), ignore_cleanup_errors=ignore_cleanup_errors
    )


def lasting_folder() -> Path:
    """Make a folder that the caller removes."""
    return Path(tempfile.mkdtemp(_SUFFIX, dir=chosen_parent()))


def hidden_parent() -> Path:
    """Make the hidden folder that scratch folders go in, and return it."""
    unseen().mkdir(0o700, parents=True, exist_ok=True)
    (parent := unseen() / "tmp").mkdir(exist_ok=True)
    return parent


def chosen_parent() -> Path | None:
    """Return where to make a folder. None stands for the system's own place."""
    state = unseen().parent  # `agent install` makes it.
    if sys.platform != "linux" or not os.access(state, os.W_OK):
        return None  # There is no guard, or this process is itself sealed.
    return hidden_parent() if state.stat().st_uid == os.getuid() else None
