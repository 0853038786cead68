"""The CI files that run the gate. A change to one could switch the gate off, so it is gated."""

from skillgate.core import rulebook
from skillgate.core.globs import fold
from skillgate.core.layout import is_under
from skillgate.core.tree import Tree

_FOLDERS = rulebook.builtin("units")["workflow_folders"]  # Each hides those that follow it.
_GITLAB = ".gitlab-ci.yml"
_PROGRAM = "skillgate"


def runs_the_gate(path: str, tree: Tree) -> bool:
    """Tell whether a path is a CI file that has the gate's name in its own name or its text."""
    folded = fold(path)
    if folded != _GITLAB and not any(is_under(folded, folder) for folder in _FOLDERS):
        return False
    if not (file := tree.read(path)):
        return False
    is_unread = file.content is None
    return is_unread or _PROGRAM in folded or _PROGRAM in fold(file.text or "")


def why_gated(path: str, before: Tree, after: Tree) -> str:
    """Return why a change to this path could switch the gate off, or "" if it could not."""
    if runs_the_gate(path, before) or runs_the_gate(path, after):
        return f"{path} runs the gate in CI."
    for place, folder in enumerate(_FOLDERS):
        # A file or a link may also stand where the folder, or its parent, would be.
        is_there = is_under(fold(path), folder) or is_under(folder, fold(path))
        if is_there and not before.children(folder):
            for later in _FOLDERS[place + 1 :]:
                if any(runs_the_gate(each, before) for each in before.walk(later)):
                    return f"With {folder}, a forge stops reading {later}, which runs the gate."
    return ""
