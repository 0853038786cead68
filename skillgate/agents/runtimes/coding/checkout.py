"""What a project's Git checkout tells of it. A project need not have one."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from skillgate.core.errors import SkillgateError
from skillgate.repo.sources.git_command import Command


def around(start: Path) -> list[Path]:
    """List the folder, and those above it as far as the top of its checkout."""
    folders = [start, *start.parents]
    top = next((n for n, folder in enumerate(folders) if (folder / ".git").exists()), 0)
    return folders[: top + 1]


def top_of(place: Path) -> Path | None:
    return next((top for top in (place, *place.parents) if (top / ".git").exists()), None)


def worktrees(project: Path) -> list[Path]:
    """List the folders that stand for a project in its repository's other working trees."""
    if (top := top_of(project)) is None or not _has_worktrees(top):
        return []
    rows = git(top, "worktree", "list", "--porcelain").splitlines()
    trees = (Path(row.removeprefix("worktree ")) for row in rows if row.startswith("worktree "))
    checked_out = (tree.resolve() for tree in trees if (tree / ".git").exists())
    folders = (tree / project.relative_to(top) for tree in checked_out)
    return [folder for folder in folders if folder != project and folder.is_dir()]


def _has_worktrees(top: Path) -> bool:
    return (top / ".git").is_file() or (top / ".git/worktrees").is_dir()


def folders_with(top: Path, names: Collection[str]) -> list[Path]:
    """List the subfolders that hold something with one of these names.

    That may be a file that Git ignores. A folder that Git ignores as a whole is not searched.
    """
    if top_of(top) is None:
        return []
    seen = _listed(top, "--cached", "--others", "--", *_patterns(names))
    return _folders(top, [*seen, *_listed(top, "--others", "--ignored", "--directory")], names)


def all_folders_with(top: Path, names: Collection[str]) -> Iterator[Path]:
    """Give such subfolders whatever Git says of them. This is too slow for a hook."""
    for folder, folders, files in os.walk(top):
        if any(name in names for name in (*folders, *files)) and Path(folder) != top:
            yield Path(folder)
        folders[:] = [name for name in folders if name != ".git"]


def is_ignored(top: Path, folder: Path) -> bool:
    """Whether the checkout at `top` ignores a subfolder, which need not exist."""
    return bool(git(top, "check-ignore", "--", f"{folder.relative_to(top)}/"))


def has_nested(folder: Path, names: Collection[str]) -> bool:
    """Whether a folder is the top of a checkout that has one of these names further down."""
    return (folder / ".git").exists() and bool(folders_with(folder, names))


def _patterns(names: Collection[str]) -> list[str]:
    return [f":(glob)*/**/{name}{below}" for name in names for below in ("", "/**")]


def _listed(top: Path, *options: str) -> list[str]:
    return git(top, "ls-files", "-z", "--exclude-standard", *options).split("\0")


def _folders(top: Path, paths: list[str], names: Collection[str]) -> list[Path]:
    return sorted({folder for path in paths if (folder := folder_of(top, top / path, names))})


def folder_of(top: Path, place: Path, names: Collection[str]) -> Path | None:
    """Return the subfolder of `top` in which a path first takes one of these names."""
    steps = place.relative_to(top).parts
    depth = next((depth for depth, step in enumerate(steps) if step in names), 0)
    return top.joinpath(*steps[:depth]) if depth else None


def records_of_moves(project: Path) -> list[Path]:
    """List what Git writes when it checks something out, or makes or removes a worktree."""
    if (top := top_of(project)) is None:
        return []
    own = common = top / ".git"
    if own.is_file():
        own = Path(git(top, "rev-parse", "--absolute-git-dir"))
        common = top / git(top, "rev-parse", "--git-common-dir")
    return [own / "HEAD", own / "logs/HEAD", common / "worktrees"]


def git(folder: Path, *arguments: str) -> str:
    """Run Git and return its output, or nothing if it fails."""
    with suppress(SkillgateError):
        command = Command(arguments, folder, os.environ, ["core.fsmonitor=false"])
        return os.fsdecode(command.output()).strip()
    return ""
