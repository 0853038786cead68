"""What a project's Git checkout tells of it. A project need not have one."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from skillgate.core.errors import SkillgateError
from skillgate.repo.sources.git_command import Command


def around(start: Path) -> list[Path]:
    """The folder, and those above it as far as the top of its checkout."""
    folders = [start, *start.parents]
    top = next((n for n, folder in enumerate(folders) if (folder / ".git").exists()), 0)
    return folders[: top + 1]


def files_named(top: Path, names: Iterable[str]) -> list[Path]:
    """The tracked files in its subfolders that have such a name, or lie in a folder that has."""
    patterns = [f":(glob)*/**/{name}{below}" for name in names for below in ("", "/**")]
    return [top / name for name in git(top, "ls-files", "-z", "--", *patterns).split("\0") if name]


def git(folder: Path, *arguments: str) -> str:
    """Its output, or nothing outside a checkout."""
    with suppress(SkillgateError):
        command = Command(arguments, folder, os.environ, ["core.fsmonitor=false"])
        return os.fsdecode(command.output()).strip()
    return ""
