"""What a path alone says about a file. Every path here is folded, as in `core.globs.fold`."""

from functools import cache
from typing import NamedTuple

from skillgate.core import rulebook
from skillgate.core.regex import regex

_RULES = rulebook.builtin("units")
DOCUMENTS = tuple(_RULES["document_suffixes"])
INERT = tuple(_RULES["inert_endings"])
MEDIA = tuple(_RULES["media_suffixes"])
SETTINGS = tuple(_RULES["settings_suffixes"])
JAVASCRIPT = tuple(_RULES["javascript_suffixes"])
PYTHON = (".py",)
SHELL = tuple(_RULES["shell_suffixes"])
PACKAGE = "package.json"

_PAGES = tuple(_RULES["page_suffixes"])
_NEED_NO_PROJECT = frozenset(
    (*DOCUMENTS, *MEDIA, *SETTINGS, *JAVASCRIPT, *PYTHON, *_RULES["plain_suffixes"])
)
_AFTER_PROGRAM = regex(r"(?:file|rc|[._-]conf(?:ig)?|lists)$")


class Language(NamedTuple):
    """A language whose imports cannot be followed."""

    suffixes: tuple[str, ...]
    manifests: tuple[str, ...] = ()  # names, or suffixes, of the files that mark a project


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def suffix_of(name: str) -> str:
    stem, dot, suffix = name.rpartition(".")
    return dot + suffix if stem else ""


def is_document(path: str) -> bool:
    if (name := name_of(path)) in _known_languages():  # such as CMakeLists.txt
        return False
    if name.endswith(".txt") and "requirements" in path:  # pip's, which can include others
        return False
    return name.endswith(DOCUMENTS) or name in _RULES["document_names"]


def may_run_with_its_folder(path: str) -> bool:
    """Tell whether a program that is given a folder might run this file in it."""
    is_for_a_forge = path.startswith(tuple(_RULES["workflow_folders"]))
    return not (is_document(path) or path.endswith(_PAGES) or is_for_a_forge)


def language_of(path: str) -> Language | None:
    """Return the language of a source file or manifest, if its whole project must be gated.

    A suffix that the rules do not know is taken for a language of its own.
    """
    name = name_of(path)
    suffix, known = suffix_of(name), _known_languages()
    if language := known.get(name) or known.get(suffix):
        return language
    if not suffix or suffix in _NEED_NO_PROJECT:
        return None
    return Language((suffix,))


def language_by_shebang(text: str) -> Language | None:
    """Return the language of a script that has no suffix, from the program on its first line."""
    first_line = text[:200].partition("\n")[0].lower() if text.startswith("#!") else ""
    for interpreter, suffix in _RULES["interpreters"].items():
        if interpreter in first_line:
            return language_of(f"script{suffix}")
    return None


def programs_of(name: str) -> set[str]:
    """Return the programs that may read a file of this name without being told to.

    Most such files are named after their program: Makefile, tox.ini, .envrc, vite.config.ts.
    The rules list the others.
    """
    stem = name.removesuffix(suffix_of(name)).lstrip(".")
    programs = {_AFTER_PROGRAM.sub("", stem)}
    if name.endswith((*JAVASCRIPT, *PYTHON)):
        programs.discard(stem)  # It is a module of that name, and no program's settings.
    listed = _RULES["read_by"].get(name) or _RULES["read_by"].get(suffix_of(name), "")
    return programs.union(listed.split()) - {""}


def programs_of_folder(name: str) -> list[str]:
    """Return the programs that read all that is in a folder of this name, such as .cargo."""
    return str(_RULES["folder_read_by"].get(name, "")).split()


@cache
def _known_languages() -> dict[str, Language]:
    rows = (
        Language(tuple(row["suffixes"].split()), tuple(row["manifests"].split()))
        for row in _RULES["languages"]
    )
    return {key: row for row in rows for key in (*row.suffixes, *row.manifests)}
