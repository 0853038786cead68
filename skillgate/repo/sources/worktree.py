"""The index and the working tree, as Git would store them. The real index is never written."""

import os
import re
from pathlib import Path

from skillgate.core.errors import SourceError
from skillgate.core.layout import GATE
from skillgate.core.text import decode_name, encode_name
from skillgate.core.tree import Tree, ancestors, changed_paths, join
from skillgate.repo.sources.git_command import Command
from skillgate.repo.sources.git_tree import GitTree
from skillgate.repo.sources.repository import Repository

_IGNORE_FILE = ".gitignore"
# In `git ls-files -v`, a small letter marks assume-unchanged, and S or s marks skip-worktree.
_MARKED_ENTRY = re.compile(rb"\0(?P<mark>[a-zS]) (?P<entry>[^\t]*\t(?P<path>[^\0]*))")


def store_index(repository: Repository) -> str:
    """Store what is staged as a tree, and return its id."""
    status, tree, complaint = repository.attempt(
        "write-tree", GIT_INDEX_FILE=repository.copy_index()
    )
    if status:
        raise SourceError(
            f"Git cannot make a tree of the index: {complaint}", "Resolve any conflicts first."
        )
    return tree.decode().strip()


def store_worktree(repository: Repository, base: Tree, staging: Command | None = None) -> str:
    """Store the working tree, less what the base's rules ignore, and return the tree's id."""
    staging = staging or repository.start_staging()
    listing = repository.start("ls-files", "-v", "--stage", "-z")
    for folder in ("", GATE):  # These hold the longest listings, and Git is still at work.
        base.list_ahead(folder)
    staging.output()
    index = repository.scratch_index
    if overlooked := _overlooked_entries(repository, listing.output()):
        # An entry that is written afresh has no mark and no timestamps, so Git reads its file.
        repository.run("update-index", "-z", "--index-info", stdin=overlooked, GIT_INDEX_FILE=index)
        repository.start_staging(index).output()
    tree = repository.write_tree(index)
    changed = changed_paths(base, GitTree(repository, tree))
    hidden = _hidden_by_new_rules(repository, base, changed, index)
    return repository.write_tree(index, hidden) if hidden else tree


def _overlooked_entries(repository: Repository, listing: bytes) -> bytes:
    """Return the index entries whose files `git add` does not look at, as a list for `git -z`.

    An agent loads such a file as it is on disk, so its edits count. A skip-worktree file that is
    absent has not been deleted: that is how a sparse checkout leaves files out.
    """
    top, entries = os.fsencode(repository.top), []
    for found in _MARKED_ENTRY.finditer(b"\0" + listing):
        is_skipped = found["mark"] in (b"S", b"s")
        if not is_skipped or os.path.lexists(top + b"/" + found["path"]):
            entries.append(found["entry"] + b"\0")
    return b"".join(entries)


def _hidden_by_new_rules(
    repository: Repository, base: Tree, changed: list[str], index: str
) -> bytes:
    """Return the files that only the change's own rules ignore, as a list for `git -z`."""
    if not any(path.rpartition("/")[2] == _IGNORE_FILE for path in changed):
        return b""
    listed = repository.run(
        "ls-files", "-z", "--others", "--ignored", "--exclude-standard", GIT_INDEX_FILE=index
    )
    ignored = {path for path in listed.split(b"\0") if path and not path.endswith(b"/")}
    rules = repository.scratch / "base-ignore-rules"
    rules.mkdir(exist_ok=True)
    for folder in {folder for path in ignored for folder in ancestors(decode_name(path))}:
        if (file := base.read(join(folder, _IGNORE_FILE))) and file.content:
            copy = Path(rules, os.fsdecode(encode_name(file.path)))
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(file.content)
    _, still_ignored, _ = repository.attempt(
        "-C", str(rules), "check-ignore", "--no-index", "-z", "--stdin",
        stdin=b"".join(b"./%b\0" % path for path in ignored),
        GIT_DIR=str(repository.git_dir), GIT_WORK_TREE=str(rules), GIT_LITERAL_PATHSPECS="0",
    )  # fmt: skip
    hidden = ignored - {path.removeprefix(b"./") for path in still_ignored.split(b"\0")}
    return b"".join(path + b"\0" for path in hidden)
