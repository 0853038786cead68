"""The skills that apm deploys from a package, and what else the package brings."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from skillgate.core import limits
from skillgate.core.files import real
from skillgate.core.installers import documents, hashes
from skillgate.core.installers.documents import LockError
from skillgate.core.layout import is_under
from skillgate.core.model import File
from skillgate.core.regex import regex
from skillgate.core.tree import join, parent, resolve
from skillgate.repo.installed.finding import Installed
from skillgate.repo.sources.folder import read_bounded

_MANIFEST = "apm.yml"
_LINK = regex(rb"(?<=\]\()[^)\s#?:]+(?=[#?][^)]*\)|\))")


def module_of(installed: Installed) -> Path:
    """Return the folder in which apm keeps the whole package."""
    return real(installed.top / installed.entry.copies[-1])


def folder_of(name: str, package: Sequence[File]) -> str | None:
    """Return the folder of a package from which the skill with this name is deployed."""
    folders = {parent(file.path) for file in package if file.name == "SKILL.md"}
    named = sorted(folder for folder in folders if folder.rpartition("/")[2] == name)
    choices = (f".apm/skills/{name}", f"skills/{name}", *named, "")
    return next((folder for folder in choices if folder in folders), None)


def deployed(package: Sequence[File], folder: str, module: Path, place: Path) -> Iterator[File]:
    """Give the files that apm writes at a place, for the skill in one folder of a package."""
    paths = {file.path for file in package}

    def relinked(file: File, link: re.Match[bytes]) -> bytes:
        target = resolve(parent(file.path), os.fsdecode(link[0]))
        if target is None or target not in paths or is_in_skill(target, folder):
            return link[0]
        start = (place / _within(file.path, folder)).parent
        return os.fsencode(Path(os.path.relpath(module / target, start)).as_posix())

    for file in package:
        is_bytecode = "__pycache__" in file.path.split("/") or file.name.endswith((".pyc", ".pyo"))
        if is_in_skill(file.path, folder) and not is_bytecode:
            content = file.content or b""
            if file.name.endswith(".md"):
                content = _LINK.sub(partial(relinked, file), content)
            yield File.of(_within(file.path, folder), content, file.mode)


def is_in_skill(path: str, folder: str) -> bool:
    return is_under(path, folder) if folder else not is_under(path, ".apm")


def _within(path: str, folder: str) -> str:
    return path.removeprefix(join(folder, ""))


def edited_files(installed: Installed) -> list[Path]:
    """List the deployed files that are missing, or do not have their recorded hash."""
    top = real(installed.top)

    def is_intact(path: str, recorded: str) -> bool:
        if not (installed.may_read(top / path) and os.path.isfile(top / path)):  # noqa: PTH113
            return False
        content = read_bounded(top / path, limits.ARCHIVE_EXPANDED_BYTES)
        return hashes.of_deployed_file(content) == recorded

    return [top / path for path, hash in installed.entry.file_hashes if not is_intact(path, hash)]


def dependencies(package: Sequence[File]) -> object:
    """Return what a package asks apm to install with it, in a form that can be compared."""
    for file in package:
        if file.path == _MANIFEST:
            try:
                return documents.from_yaml(file.content or b"").get("dependencies") or None
            except LockError:
                return file.sha256
    return None
