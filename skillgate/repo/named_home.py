"""Where the agent's home that a check names lies: in the repository, or elsewhere."""

import os
from pathlib import Path
from typing import NamedTuple

from skillgate.core.policy import Hermes
from skillgate.core.tree import Tree
from skillgate.repo.sources.repository import Repository


class NamedHome(NamedTuple):
    """The agent's home that a flag or the policy names."""

    top: Path  # of the repository
    path: Path | None  # None if no home is named
    profile: str | None
    folder: str | None  # where it is in the tree, if it is there


def name_home(
    repository: Repository,
    trees: tuple[Tree, Tree],
    flag: Path | None,
    profile: str | None,
    policy: Hermes,
) -> NamedHome:
    """Find the home that the flag names, or else the one that the policy names.

    A flag is relative to the current folder, and the policy to the top of the repository.
    """
    top = repository.git_dir if repository.is_bare else repository.top
    profile = profile or policy.profile
    if flag is not None:
        path = Path(os.path.normpath(Path.cwd() / flag.expanduser()))
    elif policy.home is not None:
        path = Path(os.path.normpath(top / Path(policy.home).expanduser()))
    else:
        return NamedHome(top, None, profile, None)
    folder = tree_path(top, path)
    # A home that merely lies in the folder, ignored by Git, is not part of any proposal.
    tracked = folder is not None and any(not folder or tree.node(folder) for tree in trees)
    relative_in_policy = flag is None and not Path(policy.home or "").expanduser().is_absolute()
    return NamedHome(top, path, profile, folder if tracked or relative_in_policy else None)


def tree_path(top: Path, path: Path) -> str | None:
    """Return a path as the repository's trees spell it, or None if it lies outside."""
    return "/".join(path.relative_to(top).parts) if path.is_relative_to(top) else None
