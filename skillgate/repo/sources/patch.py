"""A patch file, applied exactly or not at all.

Git applies it, since it alone reads every name, mode and binary hunk correctly. But Git moves a
hunk to wherever its context fits, so unidiff then checks that each landed where it said it would.
"""

import re
from pathlib import Path

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchedFile, PatchSet

from skillgate.core import limits
from skillgate.core.errors import NoDiffError, SourceError
from skillgate.core.regex import regex
from skillgate.core.text import decode_name
from skillgate.core.tree import Tree
from skillgate.repo.sources.folder import read_bounded
from skillgate.repo.sources.git_tree import GitTree
from skillgate.repo.sources.repository import Repository

_CURE = "Make it again with `git diff --binary BASE` against the current base."
_MERGE_DIFF = regex(rb"^(diff --(cc|combined) |@@@ )", re.MULTILINE)
# unidiff misreads unusual names in these lines, and only the hunks are wanted from it.
_GIT_HEADER = regex(
    rb"(diff --git|(old|new|new file|deleted file) mode|(rename|copy) (from|to)|index|Binary files"
    rb"|GIT binary) "
)
_LINE = regex(rb"[^\n]*\n|[^\n]+")


def store_patched(repository: Repository, base: str, patch_file: Path, carry: str) -> str:
    """Store `base` with the patch applied, and return the tree's id.

    Files of the working tree under the folder `carry` that the base lacks are added to it.
    """
    patch = read_bounded(patch_file, limits.PATCH_BYTES)
    if len(patch) > limits.PATCH_BYTES:
        raise SourceError(f"{patch_file} is too large.", "Commit it and check with --head REV.")
    if _MERGE_DIFF.search(patch):
        raise NoDiffError(
            f"{patch_file} is a merge diff, which shows only part of a change.", _CURE
        )
    index = str(repository.scratch / "patched-index")
    repository.run("read-tree", base, GIT_INDEX_FILE=index)
    others = ("ls-files", "-z", "--others", "--", carry)
    carried = b"" if repository.is_bare else repository.run(*others, GIT_INDEX_FILE=index)
    status, counts, complaint = repository.attempt(
        "apply", "--cached", "--apply", "--numstat", "-z", "--whitespace=nowarn",
        "--no-ignore-whitespace", stdin=patch, GIT_INDEX_FILE=index,
    )  # fmt: skip
    if status:
        raise NoDiffError(f"{patch_file} does not apply to the base: {complaint}", _CURE)
    tree = repository.write_tree(index)
    _require_exact(patch_file, patch, _edited_paths(counts), GitTree(repository, tree))
    return repository.write_tree(index, carried) if carried else tree


def _edited_paths(counts: bytes) -> list[str]:
    """Return the files that have text hunks, in the patch's order."""
    rows = (row.split(b"\t", 2) for row in counts.split(b"\0") if row)
    return [decode_name(path) for plus, minus, path in rows if {plus, minus} - {b"0", b"-"}]


def _require_exact(patch_file: Path, patch: bytes, paths: list[str], after: Tree) -> None:
    lines = [decode_name(line) for line in _LINE.findall(patch) if not _GIT_HEADER.match(line)]
    try:
        files = [file for file in PatchSet(lines) if len(file)]
    except UnidiffParseError as error:
        raise NoDiffError(f"{patch_file} is not a well-formed patch: {error}.", _CURE) from error
    if len(files) != len(paths) or len(set(paths)) != len(paths):
        raise NoDiffError(f"{patch_file} does not give one diff for each file.", _CURE)
    for file, path in zip(files, paths, strict=True):
        content = b"".join(after.chunks(path)) if after.node(path) else b""
        if not _landed_in_place(file, decode_name(content).split("\n")):
            raise NoDiffError(
                f"{patch_file} fits {path} only at other lines than it states, so it was made "
                "against other content.",
                _CURE,
            )


def _landed_in_place(file: PatchedFile, result: list[str]) -> bool:
    for hunk in file:
        expected = [line.value.removesuffix("\n") for line in hunk.target_lines()]
        start = hunk.target_start - 1
        found = result[start : start + len(expected)]
        is_submodule = len(expected) == 1 and expected[0].startswith("Subproject commit ")
        if found != expected and not (file.is_removed_file or is_submodule):
            return False
    return True
