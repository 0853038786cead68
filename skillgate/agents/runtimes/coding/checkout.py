"""What a project's Git checkout tells of it. A project need not have one."""

import os
from collections.abc import Iterable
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


def files_named(top: Path, names: Iterable[str]) -> list[Path]:
    """List the tracked files in subfolders that have one of these names in their path."""
    patterns = [f":(glob)*/**/{name}{below}" for name in names for below in ("", "/**")]
    return [top / name for name in git(top, "ls-files", "-z", "--", *patterns).split("\0") if name]


def git(folder: Path, *arguments: str) -> str:
    """Run Git and return its output, or nothing if it fails."""
    with suppress(SkillgateError):
        command = Command(arguments, folder, os.environ, ["core.fsmonitor=false"])
        return os.fsdecode(command.output()).strip()
    return ""
