"""Where source, review and verdict meet: `check` for a repository, `diff` for two folders."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from skillgate.approval.platform import Attestation
    from skillgate.model import Report

PathName = str | PathLike[str]


def check(
    repository: PathName = ".",
    *,
    base: str | None = None,
    head: str | None = None,
    staged: bool = False,
    patch: PathName | None = None,
    author: str | None = None,
    hermes_home: PathName | None = None,
    profile: str | None = None,
    attestation: "Attestation | None" = None,
) -> "Report":
    """Judge what a proposal would land on the base. Raises SkillgateError if it cannot."""
    from skillgate.sources.repository import Repository

    with Repository(Path(repository)) as opened:
        # Git looks at every file of a working tree, and the rest can load meanwhile.
        of_working_tree = head is None and patch is None and not staged and not opened.is_bare
        staging = opened.start_staging() if of_working_tree else None
        from skillgate.gate.repository import Inspection, Request
        from skillgate.sources.git import Selector

        selector = Selector(base, head, staged, _path(patch))
        request = Request(selector, author, _path(hermes_home), profile, attestation)
        return Inspection(opened, request, staging).report


def diff(
    old: PathName,
    new: PathName,
    *,
    hermes_home: PathName | None = None,
    profile: str | None = None,
) -> "Report":
    """Review every difference between two folders or archives. It passes only if there is none."""
    from skillgate.gate.folders import compare_folders

    return compare_folders(Path(old), Path(new), _path(hermes_home), profile)


def _path(name: PathName | None) -> Path | None:
    return None if name is None else Path(name)
