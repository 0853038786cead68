"""`check` and `diff` as functions. Here the trusted code is given its analyser and Hermes."""

from collections.abc import Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from skillgate.core.model import PublisherRoot, Report
    from skillgate.repo.inspection import Advisers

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
    adopted: Sequence[str] = (),
    landed: str | None = None,
    since: str | None = None,
    publisher_roots: Sequence[PathName] = (),
    fetch: bool = False,
) -> "Report":
    """Judge what a proposal would land on the base. Raises SkillgateError if it cannot.

    With `adopted` or `landed`, it judges the proposal's review of what is on the base already.
    """
    from skillgate.repo.sources.repository import Repository

    with Repository(Path(repository)) as opened:
        # Git looks at every file of a working tree, and the rest can load meanwhile.
        of_working_tree = head is None and patch is None and not staged and not opened.is_bare
        staging = opened.start_staging() if of_working_tree else None
        from skillgate.repo.inspection import Inspection, Request
        from skillgate.repo.sources.git import Selector

        selector = Selector(base, head, staged, _path(patch))
        roots = read_publisher_roots(publisher_roots)
        request = Request(
            selector, author, _path(hermes_home), profile, publisher_roots=roots, fetch=fetch
        )
        inspection = Inspection(opened, request, advisers(), staging)
        if not (adopted or landed):
            return inspection.report
        from skillgate.repo.history.afterwards import AfterwardsDesk

        return AfterwardsDesk(inspection, adopted, landed, since).report


def diff(
    old: PathName,
    new: PathName,
    *,
    hermes_home: PathName | None = None,
    profile: str | None = None,
    publisher_roots: Sequence[PathName] = (),
) -> "Report":
    """Review every difference between two folders, archives or Git URLs. Any is a hold."""
    from skillgate.hermes import write_approval
    from skillgate.repo.folders import compare_folders

    roots = read_publisher_roots(publisher_roots)
    report = compare_folders(fspath(old), fspath(new), advisers().analyser, roots)
    return report.under((write_approval.check(_path(hermes_home), profile).as_check(),))


def advisers() -> "Advisers":
    """Return what every inspection of a repository consults."""
    from skillgate.analysis.analyser import ANALYSER
    from skillgate.hermes.in_repository import environment
    from skillgate.repo.inspection import Advisers

    return Advisers(ANALYSER, environment)


def read_publisher_roots(files: Sequence[PathName]) -> tuple["PublisherRoot", ...]:
    """Return the certificates in the files that the user named. Raises SkillgateError."""
    from skillgate.core.policy.publishers import read_roots

    return tuple(root for file in files for root in read_roots(Path(file)))


def _path(name: PathName | None) -> Path | None:
    return None if name is None else Path(name)
