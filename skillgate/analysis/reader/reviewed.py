"""The folders under review. Nothing in them has a say in who reads them."""

import getpass
import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from skillgate.core.errors import UsageError
from skillgate.core.files import real
from skillgate.core.scratch import chosen_parent


class Reviewed:
    """The checkout that the command runs in, and any folder that it was given."""

    def __init__(self, given: Iterable[Path] = ()) -> None:
        folders = [real(folder) for folder in given if os.path.isdir(folder)]  # noqa: PTH112
        around = (above for folder in (Path.cwd(), *folders) for above in (folder, *folder.parents))
        checkouts = [folder for folder in around if os.path.lexists(folder / ".git")]
        # Some people keep their whole home in Git. Their programs and settings are still theirs.
        home = _home_of_account()
        self._folders = [
            folder
            for folder in (*folders, *checkouts)
            if not (home and home.is_relative_to(folder))
        ]

    def holds(self, path: Path) -> bool:
        """Say whether a path lies in one of the folders, or is reached through one."""
        steps = [real(step) for step in (path, *path.absolute().parents)]
        return any(step.is_relative_to(folder) for step in steps for folder in self._folders)

    def environment(self) -> dict[str, str]:
        """Return this process's environment, without what points into the folders.

        An activated project puts its own programs on PATH, and may move an agent's settings.
        """
        kept = {
            name: value
            for name, value in os.environ.items()
            if not any(self._is_named_by(part) for part in value.split(os.pathsep))
        }
        entries = map(Path, os.get_exec_path())
        outside = [entry for entry in entries if entry.is_absolute() and not self.holds(entry)]
        return kept | {"PATH": os.pathsep.join(map(str, outside)) or os.defpath}

    def temporary_folder(self) -> Path:
        """Return a place for temporary files outside the folders. Raises UsageError if none is.

        A version manager picks a program by the files above the folder in which it starts. The
        reader's settings and login are put there too, so a sealed agent must not see the place.
        """
        places = chosen_parent(), tempfile.gettempdir(), "/tmp", "/var/tmp"
        for folder in (Path(place) for place in places if place):
            if folder.is_dir() and not self.holds(folder):
                return folder
        raise UsageError(
            "The folder for temporary files is inside what is under review.",
            "Set TMPDIR to a folder outside it, or run with `--reader off`.",
        )

    def _is_named_by(self, text: str) -> bool:
        if any(f"{folder}{os.sep}" in text for folder in self._folders):
            return True
        return Path(text).is_absolute() and self.holds(Path(text))


def _home_of_account() -> Path | None:
    """Return the home that the system records for this user, whatever HOME says."""
    with suppress(OSError, KeyError, RuntimeError):
        return real(Path(f"~{getpass.getuser()}").expanduser())
    return None
