"""Revocations in a repository: a pair of files for each statement, named by its id."""

from collections.abc import Iterable

from skillgate.core.approval import stops, store
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.revocation import id_of
from skillgate.core.layout import REVOCATIONS, is_under
from skillgate.core.tree import Tree


def path_of(name: str) -> str:
    """Return the path of the statement that has an id."""
    return f"{REVOCATIONS}/{name}.json"


def files_of(envelope: Envelope, base: Tree) -> dict[str, bytes]:
    """Return the files that store a statement on a base. The statement itself is last."""
    path = path_of(id_of(envelope))
    missing = {name: content for name, content in stops.FILES.items() if not base.node(name)}
    return {**missing, f"{path}.sig": envelope.signature, path: envelope.statement}


def among(paths: Iterable[str]) -> list[str]:
    """List the paths that belong to the store of revocations."""
    return [path for path in paths if is_under(path, REVOCATIONS)]


def read(tree: Tree, paths: Iterable[str] | None = None) -> list[Envelope]:
    """Return the statements that a tree holds at some paths, or all of them."""
    return list(store.read(tree, tree.walk(REVOCATIONS) if paths is None else among(paths)))
