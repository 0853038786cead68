"""The Hermes home that a check speaks of. One in the repository is read as it would land."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from skillgate.core import limits
from skillgate.core.errors import HermesError
from skillgate.core.files import DISK, Files
from skillgate.core.model import WriteApproval
from skillgate.core.policy import Hermes
from skillgate.core.tree import Tree
from skillgate.hermes import write_approval
from skillgate.repo.sources.repository import Repository

_SHARED_VARIABLES = ("HOME", "HERMES_MANAGED_DIR")


@dataclass(frozen=True)
class NamedHome:
    top: Path  # of the repository
    path: Path | None
    profile: str | None
    folder: str | None  # where it is in the tree, if it is there

    def write_approval(self, proposed: Tree) -> WriteApproval:
        if self.folder is None:
            return write_approval.check(self.path, self.profile)
        # A proposed .env file could otherwise copy any variable of this job into the report.
        environ = {name: os.environ[name] for name in _SHARED_VARIABLES if name in os.environ}
        files = _Proposed(self.top, proposed)
        found = write_approval.check(self.path, self.profile, environ=environ, files=files)
        inside = f"{self.top}{os.sep}"
        texts = (text.replace(inside, "") for text in (found.source, found.reason, found.fix))
        source, reason, fix = texts
        return replace(found, source=source, reason=reason, fix=fix)


def name_home(
    repository: Repository,
    trees: tuple[Tree, Tree],
    flag: Path | None,
    profile: str | None,
    policy: Hermes,
) -> NamedHome:
    """A flag is relative to the current folder, and the policy to the top of the repository."""
    top = repository.git_dir if repository.is_bare else repository.top
    profile = profile or policy.profile
    if flag is not None:
        path = Path(os.path.normpath(Path.cwd() / flag.expanduser()))
    elif policy.home is not None:
        path = Path(os.path.normpath(top / Path(policy.home).expanduser()))
    else:
        return NamedHome(top, None, profile, None)
    folder = _tree_path(top, path)
    # A home that merely lies in the folder, ignored by Git, is not part of any proposal.
    tracked = folder is not None and any(not folder or tree.node(folder) for tree in trees)
    relative_in_policy = flag is None and not Path(policy.home or "").expanduser().is_absolute()
    return NamedHome(top, path, profile, folder if tracked or relative_in_policy else None)


def _tree_path(top: Path, path: Path) -> str | None:
    return "/".join(path.relative_to(top).parts) if path.is_relative_to(top) else None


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
        if (named := _tree_path(self.top, Path(os.path.normpath(path)))) is None:
            return None
        if (reached := self.tree.follow(named)) is None:
            raise HermesError(
                f"{named} is a link that leaves the repository.", "Commit the file itself."
            )
        return reached
