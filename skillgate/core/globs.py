"""When two paths are the same, and the path patterns of a policy."""

import re
from collections.abc import Iterable
from functools import cache
from unicodedata import normalize

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def fold(path: str) -> str:
    """Return one spelling for all the paths that a Mac takes for the same file.

    Those differ only in letter case or Unicode form.
    """
    return path.lower() if path.isascii() else normalize("NFC", normalize("NFD", path).casefold())


def matches(path: str, patterns: Iterable[str]) -> bool:
    """Return whether a pattern names the path or a folder above it, from the repository's top."""
    # Folding can lengthen a name, and "?" stands for one character as it was written.
    return any(_compile(p).fullmatch(name) for p in patterns for name in (path, fold(path)))


def is_spelt_out(path: str, patterns: Iterable[str]) -> bool:
    """Return whether a pattern is this very path, and not a wildcard or a folder above it."""
    has_wildcard = "*" in path or "?" in path
    return not has_wildcard and fold(path) in map(_from_the_top, patterns)


def _from_the_top(pattern: str) -> str:
    return fold(pattern).removeprefix("./").strip("/")


@cache
def _compile(pattern: str) -> re.Pattern[str]:
    pattern = _from_the_top(pattern).removesuffix("/**")
    if pattern in ("", "."):
        pattern = "**"
    parts = re.split(r"(\*\*/|\*\*|\*|\?)", pattern)
    expression = "".join(_WILDCARDS.get(part) or re.escape(part) for part in parts)
    return re.compile(f"{expression}(?:/.*)?", re.DOTALL | re.IGNORECASE)
