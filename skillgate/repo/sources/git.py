"""What a proposal would land: the tip of the base, and the proposal merged into it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from skillgate.core import limits
from skillgate.core.errors import NoDiffError, SourceError, UsageError
from skillgate.core.layout import APPROVALS
from skillgate.core.text import decode_name
from skillgate.core.tree import Tree
from skillgate.repo.sources import worktree
from skillgate.repo.sources.git_command import Command
from skillgate.repo.sources.git_tree import GitTree
from skillgate.repo.sources.repository import Repository

_SCRATCH_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "skillgate"), ("EMAIL", "skillgate@example.invalid"))
}


@dataclass(frozen=True)
class Selector:
    """Which proposal to look at. With no head, index or patch, it is the working tree."""

    base: str | None = None
    head: str | None = None
    staged: bool = False
    patch: Path | None = None

    def __post_init__(self) -> None:
        if sum((self.head is not None, self.staged, self.patch is not None)) > 1:
            raise UsageError("A head, the index and a patch exclude each other.", "Choose one.")


class Base(NamedTuple):
    """The tip of the branch that a change would land on."""

    name: str
    commit: str
    tree: Tree
    label: str


class Proposal(NamedTuple):
    """What the base would hold once a change had landed."""

    label: str
    tree: Tree  # what would land
    head: str | None = None  # the commit that it is, or that it stands on
    uncommitted: Tree | None = None  # the index or working tree, before any merge


def open_base(repository: Repository, name: str | None) -> Base:
    """Open the base with this name, or the repository's default branch."""
    if repository.is_shallow:
        raise SourceError(
            "This is a shallow clone, so what a change would land cannot be worked out.",
            "Run `git fetch --unshallow`. In GitHub Actions, check out with `fetch-depth: 0`.",
        )
    name = repository.default_base() if name is None else name
    commit = repository.commit(name)
    return Base(name, commit, GitTree(repository, commit), _label(name, commit))


def open_proposal(
    repository: Repository, base: Base, selector: Selector, staging: Command | None = None
) -> Proposal:
    """Work out what would land. Raises NoDiffError for a conflict or an inexact patch."""
    if selector.patch is not None:
        from skillgate.repo.sources.patch import store_patched

        # A patch cannot carry the approvals that are made for it, so those on disk count.
        tree = store_patched(repository, base.commit, selector.patch, carry=APPROVALS)
        return Proposal(f"patch {selector.patch}", GitTree(repository, tree))
    head = repository.commit("HEAD" if selector.head is None else selector.head)
    if selector.head is not None:
        landed = _land(repository, base, head, [head])
        return Proposal(_label(selector.head, head), GitTree(repository, landed), head)
    if selector.staged:
        label, tree = "the index", worktree.store_index(repository)
    else:
        label, tree = "the working tree", worktree.store_worktree(repository, base.tree, staging)
    landed = _land(repository, base, tree, [head, *_merging(repository)])
    stored = GitTree(repository, tree)
    return Proposal(label, stored if landed == tree else GitTree(repository, landed), head, stored)


def earlier_trees(repository: Repository, base: Base, head: str) -> Iterator[Tree]:
    """Give the trees of a proposal's own commits, newest first."""
    most = f"--max-count={limits.HISTORY_COMMITS}"
    for commit in repository.line("rev-list", most, head, f"^{base.commit}", "--").split():
        yield GitTree(repository, commit)


def fork_point(repository: Repository, base: Base, commits: list[str]) -> str:
    """Return the newest commit that the base shares with a merge of `commits`."""
    status, shared, _ = repository.attempt("merge-base", base.commit, *commits)
    if status:
        raise SourceError(
            f"The proposal shares no history with {base.name}.",
            "Name the branch that it started from with --base.",
        )
    return shared.decode().strip()


def _land(repository: Repository, base: Base, content: str, parents: list[str]) -> str:
    """Merge `content` into the base, and return the id of the result.

    `content` is either the only commit in `parents`, or a tree that stands on top of them.
    """
    if base.commit in parents or fork_point(repository, base, parents) == base.commit:
        return content
    if content not in parents:
        lineage = [part for commit in parents for part in ("-p", commit)]
        content = repository.line(
            "commit-tree", "--no-gpg-sign", "-m", "proposal", *lineage, content, **_SCRATCH_IDENTITY
        )
    status, output, complaint = repository.attempt(
        "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", base.commit, content
    )
    tree, *conflicts = decode_name(output).strip("\0").split("\0")
    if status == 1 and tree:
        raise NoDiffError(
            f"The proposal conflicts with {base.name} in {', '.join(conflicts) or 'its layout'}, "
            "so what would land is unknown.",
            f"Merge or rebase on {base.name}, resolve the conflict, and check again.",
        )
    if status:
        raise SourceError(
            f"Git could not merge the proposal into {base.name}: {complaint}",
            f"Use Git 2.38 or later, or rebase on {base.name}.",
        )
    return tree


def _merging(repository: Repository) -> list[str]:
    """Return the other parents of a merge that is under way."""
    merge_head = repository.git_dir / "MERGE_HEAD"
    return merge_head.read_text("ascii").split() if merge_head.exists() else []


def _label(name: str, commit: str) -> str:
    return commit[:12] if commit.startswith(name) else f"{name} ({commit[:12]})"
