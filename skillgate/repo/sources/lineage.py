"""Commits, and the mainline: the commits that a branch has pointed at, one after another.

Git does not store that line. It follows first parents, except at a catch-up merge, which brought
the branch into a topic branch. Once the branch is fast-forwarded to such a merge, its own past
is the second parent. Only the merge's message tells the two kinds apart.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from skillgate.core.errors import SourceError
from skillgate.core.regex import regex
from skillgate.repo.sources.repository import Repository

_FORMAT = "--no-commit-header", "--format=%H%x00%P%x00%ct%x00%ae%x00%s%x00"
_USUAL_BRANCHES = ("main", "master")
_BRANCH_FOLDERS = ("refs/heads/", "refs/remotes/")
_BRANCH_PREFIX = regex(r"^(?:refs/heads/|(?:refs/)?remotes/[^/]+/|origin/|upstream/)")
# As Git and the forges word it: "Merge branch 'main' into topic".
_MERGE_SUBJECT = regex(
    r"Merge (?:remote-tracking )?(?:branch )?'?(?P<fork>[^\s':]+:)?(?P<source>[^\s']+)'?"
    r"(?P<address> of \S+)?(?: into '?(?P<target>[^\s']+)'?)?"
)


class Commit(NamedTuple):
    id: str
    parents: tuple[str, ...]
    time: int  # as its committer claims
    author: str
    subject: str

    @property
    def is_merge(self) -> bool:
        return len(self.parents) > 1


def commits(repository: Repository, *selection: str) -> list[Commit]:
    """List what `git rev-list` selects, oldest first."""
    listed = repository.run("rev-list", "--reverse", *_FORMAT, *selection)
    rows = (row.split("\0") for row in listed.decode(errors="replace").split("\0\n")[:-1])
    return [
        Commit(id, tuple(parents.split()), int(time or 0), author, subject)
        for id, parents, time, author, subject in rows
    ]


def descends(repository: Repository, commit: str, ancestor: str) -> bool:
    return repository.attempt("merge-base", "--is-ancestor", ancestor, commit)[0] == 0


def not_in(repository: Repository, head: str, other: str) -> set[str]:
    """Return the commits that `head` has and `other` lacks."""
    return set(repository.line("rev-list", head, f"^{other}", "--").split())


def branch_name(revision: str) -> str:
    """Return the branch that a revision such as origin/main names, or "" for a commit's id."""
    if re.fullmatch(r"[0-9a-f]{7,64}|HEAD", revision):
        return ""
    return _BRANCH_PREFIX.sub("", revision)


def branch_of(repository: Repository, revision: str) -> str:
    """Return the branch whose history a revision stands for, or "" if that cannot be told.

    The revision may be a branch, HEAD, a tag or a commit's id.
    """
    ref = repository.line(
        "rev-parse", "--symbolic-full-name", "--verify", "--end-of-options", revision
    )
    if ref.startswith(_BRANCH_FOLDERS):
        return branch_name(ref)
    commit = repository.commit(revision)
    for relation in "--contains", "--points-at":
        listed = repository.line(
            "for-each-ref", "--format=%(refname)", relation, commit, *_BRANCH_FOLDERS
        )
        names = set(map(branch_name, listed.splitlines())) - {"HEAD"}
        names = names.intersection(_USUAL_BRANCHES) or names
        if len(names) == 1:
            return names.pop()
    return ""


def merged_branch(commit: Commit) -> str:
    """Return the branch that a merge says it brought in, or "" if its message names none."""
    said = _MERGE_SUBJECT.fullmatch(commit.subject)
    return branch_name(said["source"]) if said else ""


def is_catch_up(commit: Commit, branch: str) -> bool:
    """Whether a commit says that it merged the branch into another one, or into a copy of it."""
    said = _MERGE_SUBJECT.fullmatch(commit.subject)
    if not said or len(commit.parents) != 2:
        return False
    source, target = branch_name(said["source"]), said["target"]
    if source not in (branch, *_USUAL_BRANCHES):
        return False
    if target and target not in (source, branch):
        return True
    is_from_remote = bool(said["address"] or said["fork"]) or source != said["source"]
    return is_from_remote and branch in (source, "")  # as `git pull` makes it


def joins_two_copies(commit: Commit, branch: str) -> bool:
    """Whether a merge joins two copies of the branch, so that either may be its own past.

    `git pull` words it alike for a clone that pulls from the server, and for a maintainer who
    pulls from the `main` of a fork.
    """
    said = _MERGE_SUBJECT.fullmatch(commit.subject)
    if not (said and is_catch_up(commit, branch)):
        return False
    return said["target"] in (None, branch, branch_name(said["source"]))


def mainline_first(commit: Commit, branch: str) -> tuple[str, ...]:
    """Return a commit's parents, starting with the one that the branch pointed at."""
    return commit.parents[::-1] if is_catch_up(commit, branch) else commit.parents


def _follow(known: Mapping[str, Commit], head: str, branch: str) -> list[Commit]:
    """Follow the mainline back from a commit, without leaving some commits. Oldest first."""
    line: list[Commit] = []
    commit = known.get(head)
    while commit:
        line.append(commit)
        parents = (known[each] for each in mainline_first(commit, branch) if each in known)
        commit = next(parents, None)
    return line[::-1]


def mainline(repository: Repository, head: str, branch: str, since: str = "") -> list[Commit]:
    """List the mainline up to `head`, oldest first. It starts at `since`, if that is given."""
    if not since:
        found = commits(repository, head, "--")
    elif descends(repository, head, since):
        found = commits(repository, "--max-count=1", since, "--")
        found += commits(repository, "--ancestry-path", head, f"^{since}", "--")
    else:
        raise SourceError(
            f"{head[:12]} does not descend from {since[:12]}: the history was rewritten, or they "
            "are on two branches.",
            "Put the branch back as it was, or review what it holds now and start from there "
            "with --since.",
        )
    return _follow({commit.id: commit for commit in found}, head, branch)


def touching(repository: Repository, path: str, *selection: str) -> set[str]:
    """Return the selected commits that differ from any of their parents under a path."""
    return set(repository.line("rev-list", "--full-history", *selection, "--", path).split())


def first_author(repository: Repository, path: str, *selection: str) -> str | None:
    """Return who first changed a path in the selected commits. Merges are not authorship."""
    found = commits(repository, "--no-merges", *selection, "--", path)
    return found[0].author if found else None


def next_author(repository: Repository) -> str:
    """Return the address that Git would give the author of a new commit, or "" if it has none."""
    _, identity, _ = repository.attempt("var", "GIT_AUTHOR_IDENT")
    return identity.decode(errors="replace").partition("<")[2].partition(">")[0]


def lost_blobs(repository: Repository, head: str, folder: str) -> list[tuple[str, bytes]]:
    """List each file in a folder that `head` or an ancestor edited or deleted, with that commit."""
    raw = "--raw", "--no-abbrev", "--no-renames", "--diff-filter=DMT", "--no-show-signature"
    walk = "--full-history", "--diff-merges=separate", "--format=%H"
    commit, losers, blobs = "", [], []
    for row in repository.line("log", *raw, *walk, head, "--", folder).splitlines():
        if row.startswith(":100"):
            losers.append(commit)
            blobs.append(row.split()[2])
        elif row and not row.startswith(":"):
            commit = row
    return list(zip(losers, map(b"".join, repository.objects.read(blobs, "blob")), strict=True))
