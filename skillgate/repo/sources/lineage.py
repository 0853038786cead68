"""The commits that a branch has pointed at, which are its first parents."""

from collections.abc import Iterator
from itertools import dropwhile
from typing import NamedTuple

from skillgate.core.errors import SourceError
from skillgate.repo.sources.repository import Repository

_FORMAT = "--no-commit-header", "--format=%H%x00%ct%x00%ae%x00%s%x00"


class Commit(NamedTuple):
    id: str
    time: int  # as its committer claims
    author: str
    subject: str


def commits(repository: Repository, *selection: str) -> list[Commit]:
    """What `git rev-list` selects, oldest first."""
    listed = repository.run("rev-list", "--reverse", *_FORMAT, *selection)
    rows = (row.split("\0") for row in listed.decode(errors="replace").split("\0\n")[:-1])
    return [Commit(id, int(time or 0), author, subject) for id, time, author, subject in rows]


def descends(repository: Repository, commit: str, ancestor: str) -> bool:
    return repository.attempt("merge-base", "--is-ancestor", ancestor, commit)[0] == 0


def first_parents(repository: Repository, since: str, head: str) -> list[Commit]:
    """From `since` to `head`, both included."""
    if not descends(repository, head, since):
        raise SourceError(
            f"{head[:12]} does not descend from {since[:12]}: the history was rewritten, or they "
            "are on two branches.",
            "Put the branch back as it was, or review what it holds now and start from there "
            "with --since.",
        )
    later = commits(repository, "--first-parent", head, f"^{since}", "--")
    # A branch that merged `since` and was then fast-forwarded to has older commits of its own.
    later = list(dropwhile(lambda commit: not descends(repository, commit.id, since), later))
    return [*commits(repository, "--max-count=1", since, "--"), *later]


def lost_blobs(repository: Repository, head: str, folder: str) -> Iterator[bytes]:
    """Every version of a file in a folder that some commit of a branch edited or deleted."""
    raw = "--raw", "--no-abbrev", "--no-renames", "--diff-filter=DMT", "--no-show-signature"
    walk = "--first-parent", "--diff-merges=first-parent", "--format="
    rows = repository.line("log", *raw, *walk, head, "--", folder).splitlines()
    blobs = [row.split()[2] for row in rows if row.startswith(":100")]
    return map(b"".join, repository.objects.read(blobs, "blob"))
