"""Approvals in a repository: a pair of files for each statement.

A statement is spent once the base has held it. It counts only at its proper path, so that a copy
cannot pass for a new one. Format 2 is named by its hash. Format 1 lies in a folder of its unit.
"""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from skillgate.core import atomic, limits
from skillgate.core.approval import stops
from skillgate.core.approval.envelope import Envelope, unix_lines
from skillgate.core.approval.reviewers import Reviewers
from skillgate.core.errors import StorageError
from skillgate.core.layout import APPROVALS, REVOCATIONS, REVOCATIONS_MARK
from skillgate.core.model import Approval, Mode, Unit
from skillgate.core.regex import regex
from skillgate.core.text import encode_name
from skillgate.core.tree import Tree, ancestors, parent

_STATEMENT = ".json"
_SIGNATURE = ".sig"
_AHEAD = f"{APPROVALS}/ahead"
_FORMAT_2_FOLDER = regex(rf"{re.escape(APPROVALS)}/(?:[0-9a-f]{{2}}|ahead)")
_STORED_PATH = regex(
    rf"{re.escape(APPROVALS)}/(ahead|[0-9a-f]{{2}}|[a-z0-9-]+-[0-9a-f]{{12}})/\w[^/]*\.json(\.sig)?"
    rf"|{re.escape(REVOCATIONS)}/[0-9a-f]{{16}}\.json(\.sig)?|{re.escape(REVOCATIONS_MARK)}"
)


def folder_of(unit: Unit) -> str:
    """Return a unit's folder in format 1, which is unique even where file names ignore case."""
    slug = re.sub(r"[^a-z0-9]+", "-", unit.path.lower()).strip("-")[-60:].lstrip("-") or "root"
    tag = hashlib.sha256(encode_name(f"{unit.type}:{unit.path}")).hexdigest()[:12]
    return f"{APPROVALS}/{slug}-{tag}"


def path_of(envelope: Envelope) -> str:
    """Return a statement's path in format 2. Many folders keep each Git tree short."""
    is_ahead = envelope.said and envelope.said.ahead_of
    folder = _AHEAD if is_ahead else f"{APPROVALS}/{envelope.hash[:2]}"
    return f"{folder}/{envelope.hash[:16]}{_STATEMENT}"


def signed_ahead(base: Tree) -> list[Envelope]:
    """Return the statements of `sign --ahead` that a tree holds, spent or not."""
    return [
        envelope for envelope in read(base, base.walk(_AHEAD)) if envelope.path == path_of(envelope)
    ]


def files_of(envelope: Envelope) -> dict[str, bytes]:
    """Return a statement's two files. The signature is first, so that it is written first."""
    return {
        path_of(envelope) + _SIGNATURE: envelope.signature,
        path_of(envelope): envelope.statement,
    }


def read(tree: Tree, paths: Iterable[str]) -> Iterator[Envelope]:
    for path in sorted(paths):
        if path.endswith(_STATEMENT) and path != stops.STATEMENT_PATH and tree.node(path):
            yield Envelope.stored(_content(tree, path), _content(tree, path + _SIGNATURE), path)


class Offered:
    """The statements that a change adds to the store."""

    def __init__(
        self,
        before: Tree,
        after: Tree,
        changed: Iterable[str],
        was_deleted: Callable[[Envelope], bool],
    ) -> None:
        """`was_deleted` tells whether the history of `before` once held a statement."""
        self._before, self._was_deleted = before, was_deleted
        self._added = list(read(after, (path for path in changed if not before.node(path))))

    def usable(self) -> list[Envelope]:
        """Return the statements that can be read, lie where they belong, and are not spent."""
        return [
            envelope
            for envelope in self._added
            if envelope.said
            and not self._fault(envelope, folder_of(envelope.said.subjects[0].unit))
        ]

    def approvals(self, unit: Unit, gate: str, reviewers: Reviewers) -> list[Approval]:
        """Check the statements about a unit or in its folder, and any that cannot be read."""
        folder = folder_of(unit)
        return [
            envelope.check(unit, gate, reviewers, self._fault(envelope, folder))
            for envelope in self._added
            if parent(envelope.path) == folder
            or (
                _FORMAT_2_FOLDER.fullmatch(parent(envelope.path))
                and (not envelope.said or envelope.is_about(unit))
            )
        ]

    def _fault(self, envelope: Envelope, folder: str) -> str:
        """Return why a statement cannot be used, or "". Format 1 belongs in `folder`."""
        if envelope.said and envelope.said.format == 1:
            earlier = read(self._before, self._before.walk(folder))
            is_spent = any(envelope.hash == other.hash for other in earlier)
            in_place = parent(envelope.path) == folder
        else:
            is_spent = bool(self._before.node(path_of(envelope)))
            in_place = envelope.path == path_of(envelope)
        if is_spent:
            return "it is spent: the base already holds it"
        if not in_place:
            return "it was edited after it was signed, or moved from where `sign` put it"
        if self._was_deleted(envelope):
            return "it is spent: the base once held it"
        return ""


def lost(before: Tree, after: Tree, changed: Iterable[str]) -> list[str]:
    """List the base's files of approvals and revocations that a change edits or deletes."""
    return [
        path
        for path in changed
        if _is_approval_file(before, path)
        and not (_is_approval_file(after, path) and _content(before, path) == _content(after, path))
    ]


def strays(after: Tree, changed: Iterable[str]) -> list[str]:
    """List the files that a change puts in the store and that are not approvals."""
    return [
        path
        for path in changed
        if (node := after.node(path)) and node.mode and not _is_approval_file(after, path)
    ]


def write(top: Path, path: str, content: bytes) -> None:
    for folder in ancestors(path):
        if folder and (top / folder).is_symlink():
            raise StorageError(
                f"{folder} is a symbolic link, and skillgate does not write through one.",
                "Replace it with a folder.",
            )
    atomic.write_file(top / path, content)


def _is_approval_file(tree: Tree, path: str) -> bool:
    node = tree.node(path)
    return bool(node and node.mode is Mode.FILE and _STORED_PATH.fullmatch(path))


def _content(tree: Tree, path: str) -> bytes:
    file = tree.read(path, limits.FILE_BYTES)
    return unix_lines(file.content or b"") if file else b""
