"""The language of a file, a fence or an interpreter, from rules/languages.toml."""

from fnmatch import fnmatchcase
from functools import cache

from skillgate.core.regex import regex
from skillgate.core.rulebook import builtin, inverted

_SHEBANG = regex(r"#![ \t]*(?:\S*/env[ \t]+(?:-\S+[ \t]+|\w+=\S*[ \t]+)*)?(?:\S*/)?([a-z]+)")


def languages_of(path: str, text: str = "") -> tuple[str, ...]:
    """By its name, then by its shebang: `python x.py` goes by one, and the kernel by the other."""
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
    """The key of the first glob that fits the end of a path. One without a folder comes first."""
    parts = path.lower().split("/")
    for key, glob, literal in _globs(*table):
        may_fit = literal in parts[-1] and len(parts) >= len(glob)
        if may_fit and all(map(fnmatchcase, parts[-len(glob) :], glob)):
            return key
    return None


@cache
def _globs(*table: str) -> list[tuple[str, list[str], str]]:
    """Each glob in parts, with some of its plain text, which spares compiling most of them."""
    globs = [(key, glob.split("/")) for glob, key in inverted(*table).items()]
    globs.sort(key=lambda entry: len(entry[1]))
    return [(key, glob, max(glob[-1].split("*"), key=len)) for key, glob in globs]
