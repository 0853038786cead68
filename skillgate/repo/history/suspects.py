"""Where a version may be that fell although no revocation lists it.

A statement lists what had fallen at its `as_of` commit. More can fall later, and only an audit can
tell what did. This reads Git's lists of changed files alone, so that most checks need no audit.
It errs towards suspicion. A file is suspect if it changed after some `as_of`, and:

1. its unit is one that a statement names, or
2. it changed while a revocation waited to be merged, or
3. its unit got a copy of a suspect file, or of one in a unit that a statement names, or
4. its unit is a new skill, and a suspect one was removed, which may have been a move.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from skillgate.core.approval import revocation_store
from skillgate.core.approval.revocation import Revocation
from skillgate.core.layout import APPROVALS, GATE, is_skill_file, is_under
from skillgate.core.model import Snapshot
from skillgate.core.tree import Tree, ancestors, parent
from skillgate.repo.sources import git, lineage
from skillgate.repo.sources.repository import Repository


class _Edit(NamedTuple):
    """What one commit of the mainline did to one file."""

    position: int
    path: str
    old: str  # a blob's id, or "" if there was no such file
    new: str


class Suspects:
    """The suspect files of a base, under some statements that are given by their ids."""

    def __init__(
        self, repository: Repository, base: git.Base, statements: Mapping[str, Revocation]
    ) -> None:
        self._repository, self._base = repository, base
        self._line = lineage.mainline(
            repository, base.commit, lineage.branch_of(repository, base.name)
        )
        positions = {commit.id: position for position, commit in enumerate(self._line)}
        revoking = {name: said for name, said in statements.items() if not said.lifts}
        signed = {name: positions.get(said.as_of, 0) for name, said in revoking.items()}
        edits = self._edits_after(min(signed.values(), default=len(self._line)))
        landed = {edit.path: edit.position for edit in reversed(edits)}
        waits = {
            (position, landed.get(revocation_store.path_of(name), len(self._line)))
            for name, position in signed.items()
        }
        waiting = {position for start, end in waits for position in range(start + 1, end + 1)}
        self._edits = [edit for edit in edits if not is_under(edit.path, GATE)]
        self._places = {t.unit.path for said in revoking.values() for t in said.targets}  # 1
        self._places |= {edit.path for edit in self._edits if edit.position in waiting}  # 2
        self._blobs: set[str] = set()
        self._suspect: list[_Edit] = []
        if self._edits:
            self._spread()

    def __bool__(self) -> bool:
        return bool(self._suspect)

    def are_at(self, path: str) -> bool:
        """Whether the unit that the base has at a path may have fallen."""
        return any(path == "." or is_under(edit.path, path) for edit in self._suspect)

    def may_be_copied_in(self, version: Snapshot, tree: Tree) -> bool:
        """Whether a version that a tree holds may be a whole copy of one that fell."""
        nodes = (tree.node(path) for path in _telling(file.path for file in version.files))
        return bool(self) and any(node and node.key in self._blobs for node in nodes)

    def _spread(self) -> None:
        """Follow copies and moves until they lead to nothing new."""
        named = {blob for place in self._places for blob in self._blobs_at(place)}
        followed = 0
        while followed < len(self._places):
            followed = len(self._places)
            suspect = [edit for edit in self._edits if self._is_in_suspect_place(edit.path)]
            self._suspect = suspect
            self._blobs = named | {blob for e in suspect for blob in (e.old, e.new) if blob}
            # A version may differ from the one before in a script, and keep its SKILL.md.
            self._blobs.update(self._skill_files_above(edit.path for edit in suspect))
            removed = (e.old for e in self._edits if is_skill_file(e.path) and not e.new)
            has_lost_a_skill = not self._blobs.isdisjoint(removed)
            for edit in self._edits:
                is_copy = edit.new in self._blobs  # 3
                if is_skill_file(edit.path) and (is_copy or (has_lost_a_skill and not edit.old)):
                    self._places.add(parent(edit.path) or ".")  # 3 and 4
                elif is_copy:
                    self._places.add(edit.path)

    def _is_in_suspect_place(self, path: str) -> bool:
        return not self._places.isdisjoint((path, *ancestors(path), "."))

    def _skill_files_above(self, paths: Iterable[str]) -> set[str]:
        """Return each blob that has lately been the SKILL.md of a folder above some paths."""
        folders = {folder for path in paths for folder in ancestors(path)}
        edits = (e for e in self._edits if is_skill_file(e.path) and parent(e.path) in folders)
        blobs = {blob for edit in edits for blob in (edit.old, edit.new) if blob}
        return blobs.union(*map(self._blobs_at, folders))

    def _blobs_at(self, place: str) -> list[str]:
        return telling_blobs(self._base.tree, "" if place == "." else place)

    def _edits_after(self, start: int) -> list[_Edit]:
        ids = [commit.id for commit in self._line]
        positions = {ids[position]: position for position in range(start + 1, len(ids))}
        if not positions:
            return []
        pairs = "".join(f"{commit} {ids[at - 1]}\n" for commit, at in positions.items())
        options = "--stdin", "-r", "-z", "--no-renames", "--no-abbrev", "--ignore-submodules=none"
        listed = self._repository.run(
            "diff-tree", *options, "--", f":(exclude){APPROVALS}/",
            stdin=pairs.encode(), GIT_LITERAL_PATHSPECS="0",
        )  # fmt: skip
        fields = iter(listed.decode(errors="surrogateescape").split("\0")[:-1])
        edits, position = [], start
        for field in fields:
            if field.startswith(":"):
                old, new = (blob if blob.strip("0") else "" for blob in field.split()[2:4])
                edits.append(_Edit(position, next(fields), old, new))
            else:
                position = positions[field]
        return edits


def telling_blobs(tree: Tree, path: str) -> list[str]:
    """List the id of the file at a path, or of the SKILL.md in the folder there."""
    if path and (node := tree.node(path)) and node.mode:
        return [node.key]
    children = tree.children(path).items()
    return [node.key for name, node in children if node.mode and is_skill_file(name)]


def _telling(paths: Iterable[str]) -> list[str]:
    """List the files by which a copy is known: a skill's SKILL.md, or else all of them."""
    listed = list(paths)
    return [path for path in listed if is_skill_file(path)] or listed
