"""The CI files that run the gate. A change to one could switch the gate off, so it is gated."""

from skillgate.core import limits, rulebook
from skillgate.core.globs import fold
from skillgate.core.layout import is_under
from skillgate.core.regex import regex
from skillgate.core.tree import Tree, join
from skillgate.scope import kinds

_FOLDERS = rulebook.builtin("units")["workflow_folders"]  # Each hides those that follow it.
_CI = (*_FOLDERS, *rulebook.builtin("units")["other_ci"])
_STEP_SUFFIXES = ("", ".mk", ".yaml", ".yml", *kinds.SHELL)
_RUNS_IT = regex(r"skillgate\S{0,100}[ \t\\\r\n]+(?:action|audit|check)\b")
_NAMES_IT = regex(r"(?i)(?<![\w.-])skillgate(?![\w-])")
_WORD = regex(r"[\w./-]+")
_PROGRAM = "skillgate"
_MAKEFILES = {"make": ("Makefile", "makefile"), "just": ("Justfile", "justfile")}


def runs_the_gate(path: str, tree: Tree) -> bool:
    """Tell whether a file runs the gate, or is a CI file that names one that does."""
    if _runs_it_itself(path, tree):
        return True
    if not _is_for_ci(path) or not (file := tree.read(path)):
        return False
    for word in set(_WORD.findall(file.text or "")):
        if word.count("/") >= limits.FOLDER_DEPTH - 1:
            continue  # It is encoded data, and no file could stand so deep.
        named = word.removeprefix(".").lstrip("/") if word.startswith(("./", "/")) else word
        places = (named, join(named, "action.yml"), join(named, "action.yaml"))
        if any(_runs_it_itself(place, tree) for place in (*places, *_MAKEFILES.get(word, ()))):
            return True
    return False


def may_supply_the_gate(path: str, tree: Tree) -> bool:
    """Tell whether a file could pin or call the gate for CI, as a list of packages or tasks can."""
    name = kinds.name_of(fold(path))
    # A list of Python requirements ends in .txt, as a document may.
    if kinds.is_document(name) and not name.endswith(".txt"):
        return False
    file = tree.read(path)
    return file is not None and bool(_NAMES_IT.search(file.text or ""))


def _runs_it_itself(path: str, tree: Tree) -> bool:
    """Tell whether a CI file has the gate's name, or a script or other step calls the gate."""
    folded = fold(path)
    may_be_a_step = kinds.suffix_of(kinds.name_of(folded)) in _STEP_SUFFIXES
    if not (_is_for_ci(path) or may_be_a_step) or not (file := tree.read(path)):
        return False
    text = fold(file.text or "")
    if _is_for_ci(path):
        return file.content is None or _PROGRAM in folded or _PROGRAM in text
    return bool(_RUNS_IT.search(text)) and not kinds.is_document(folded)


def _is_for_ci(path: str) -> bool:
    return any(is_under(fold(path), place) for place in _CI)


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
