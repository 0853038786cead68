"""Checking a Hermes home. One inside the repository is read as it would be after the merge."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from skillgate.core import limits
from skillgate.core.errors import HermesError
from skillgate.core.files import DISK, Files
from skillgate.core.model import EnvironmentCheck
from skillgate.core.tree import Tree
from skillgate.hermes import write_approval
from skillgate.repo.named_home import NamedHome, tree_path

_SHARED_VARIABLES = ("HOME", "HERMES_MANAGED_DIR")


def environment(home: NamedHome, proposed: Tree) -> tuple[EnvironmentCheck, ...]:
    """Check `skills.write_approval` in the home that a proposal would leave."""
    if home.folder is None:
        return (write_approval.check(home.path, home.profile).as_check(),)
    # A proposed .env file could otherwise copy any variable of this job into the report.
    environ = {name: os.environ[name] for name in _SHARED_VARIABLES if name in os.environ}
    files = _Proposed(home.top, proposed)
    found = write_approval.check(home.path, home.profile, environ=environ, files=files)
    inside = f"{home.top}{os.sep}"
    source, reason, fix = (t.replace(inside, "") for t in (found.source, found.reason, found.fix))
    return (replace(found, source=source, reason=reason, fix=fix).as_check(),)


@dataclass(frozen=True)
class _Proposed(Files):
    """The disk, with the proposed tree in place of the working tree."""

    top: Path
    tree: Tree

    def read(self, path: Path) -> bytes | None:
        if (inside := self._inside(path)) is None:
            return DISK.read(path)
        file = self.tree.read(inside, limits.SETTINGS_BYTES)
        if file and file.content is None:
            raise HermesError(f"{inside} is too large to be a settings file.", "Make it smaller.")
        return file.content if file else None

    def is_dir(self, path: Path) -> bool:
        inside = self._inside(path)
        return DISK.is_dir(path) if inside is None else bool(self.tree.children(inside))

    def _inside(self, path: Path) -> str | None:
        if (named := tree_path(self.top, Path(os.path.normpath(path)))) is None:
            return None
        if (reached := self.tree.follow(named)) is None:
            raise HermesError(
                f"{named} is a link that leaves the repository.", "Commit the file itself."
            )
        return reached
