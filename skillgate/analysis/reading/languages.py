"""The language of a file, a fence or an interpreter, from rules/languages.toml."""

from fnmatch import fnmatchcase
from functools import cache

from skillgate.core.regex import regex
from skillgate.core.rulebook import builtin, inverted

_SHEBANG = regex(r"#![ \t]*(?:\S*/env[ \t]+(?:-\S+[ \t]+|\w+=\S*[ \t]+)*)?(?:\S*/)?([a-z]+)")


def languages_of(path: str, text: str = "") -> tuple[str, ...]:
    """List a file's languages, by its name and then by its shebang.

    They can differ: `python x.py` goes by the name, and the kernel by the shebang.
    """
    by_name = named(path, "languages", "formats") or named(path, "languages", "names")
    found = [by_name] if by_name else []
    if shebang := _SHEBANG.match(text[:200]):
        is_launcher = shebang[1] in builtin("languages")["launchers"].split()
        if not (is_launcher and by_name in builtin("languages")["interpreters"]):
            found.append(of_interpreter("python" if shebang[1] == "uv" else shebang[1]) or "other")
    return tuple(dict.fromkeys(found))


def of_fence(tag: str) -> str | None:
    return inverted("languages", "fences").get(tag)


def of_interpreter(program: str) -> str | None:
    return inverted("languages", "interpreters").get(program)


def named(path: str, *table: str) -> str | None:
    """Return the key of the first glob that fits a path's end. Globs with no folder come first."""
    parts = path.lower().split("/")
    for key, glob, literal in _globs(*table):
        may_fit = literal in parts[-1] and len(parts) >= len(glob)
        if may_fit and all(map(fnmatchcase, parts[-len(glob) :], glob)):
            return key
    return None


@cache
def _globs(*table: str) -> list[tuple[str, list[str], str]]:
    """List each glob in parts, with a piece of plain text that rules out most paths quickly."""
    globs = [(key, glob.split("/")) for glob, key in inverted(*table).items()]
    globs.sort(key=lambda entry: len(entry[1]))
    return [(key, glob, max(glob[-1].split("*"), key=len)) for key, glob in globs]
