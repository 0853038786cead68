"""Which files outside its own folder each skill uses, such as a script that several share.

`targets.py` decides what is gated, so it follows a word to all that the word could name. An
inventory must not lay one skill's doings on another, so this follows a word to one file: the
nearest that has it for a path.
"""

import re
from collections.abc import Container, Iterator, Sequence
from functools import cache

from skillgate.core.globs import fold
from skillgate.core.model import Change, File, Unit, UnitType
from skillgate.core.regex import regex
from skillgate.core.tree import ancestors, parent, resolve
from skillgate.scope import kinds

_SCRIPTS = ("", *kinds.PYTHON, *kinds.JAVASCRIPT, *kinds.SHELL)
_WORD = regex(r"[\w.~$@{}/-]+")
_PYTHON_IMPORT = regex(r"(?m)^[ \t]*(?:from|import) \.?([\w.]+)")


def borrowed(wholes: Sequence[Change]) -> dict[Unit, list[tuple[Unit, File]]]:
    """Map each skill to the files of other units that it leads to, each with its own unit.

    Another skill's documents are left out: to mention a skill is not to do what it does.
    """
    # An agent names a unit outside its home by an absolute path.
    owned = {f.path.lstrip("/"): (whole.unit, f) for whole in wholes for f in whole.after.files}

    @cache
    def leads(path: str) -> set[str]:
        names = _paths_in(path, owned[path][1].text or "")
        return {found for name in names if (found := _nearest(name, path, owned))}

    uses = {}
    for whole in (whole for whole in wholes if whole.unit.type is UnitType.SKILL):
        own = {file.path.lstrip("/") for file in whole.after.files}
        reached: set[str] = set()
        pending = list(own)
        while pending:
            for path in leads(pending.pop()) - own - reached:
                unit, file = owned[path]
                is_another_skills_text = unit.type is UnitType.SKILL and not _may_run(path)
                if file.mode.is_regular and not is_another_skills_text:
                    reached.add(path)
                    if _may_run(path):
                        pending.append(path)
        uses[whole.unit] = [owned[path] for path in sorted(reached)]
    return uses


def _may_run(path: str) -> bool:
    path = fold(path)
    if kinds.is_document(path) or path.endswith(kinds.SETTINGS):
        return False
    suffix = kinds.suffix_of(kinds.name_of(path))
    return suffix in _SCRIPTS or kinds.language_of(path) is not None


def _paths_in(source: str, text: str) -> Iterator[str]:
    """Give the words of a text that may be paths, and the files that its imports may mean."""
    for word in {word.rstrip(".").lstrip("@") for word in _WORD.findall(text)}:
        if "/" in word:
            yield word
            if source.endswith(kinds.JAVASCRIPT) and word.startswith("."):
                yield from (word + suffix for suffix in kinds.JAVASCRIPT)
        elif "." in word and not kinds.is_document(fold(source)):
            yield f"./{word}"
    if source.endswith(kinds.PYTHON):
        yield from (f"{name.replace('.', '/')}.py" for name in _PYTHON_IMPORT.findall(text))


def _nearest(word: str, source: str, files: Container[str]) -> str | None:
    """Return the file that a word names, from the source's folder or the nearest above it."""
    spellings = [word]
    if "/" in word and re.match(
        r"[$~/{]", word
    ):  # It starts from a folder that is known only at run time.
        parts = word.split("/")
        spellings = ["/".join(parts[start:]) for start in range(1, len(parts))]
        if not _may_run(word):
            spellings.pop()  # $PROJECT/package.json is a file of whoever uses the skill.
    is_beside = word.startswith("./") and word.count("/") == 1
    for spelling in spellings:
        for folder in [parent(source)] if is_beside else ancestors(source):
            if (path := resolve(folder, spelling)) and path in files:
                return path
    return None
