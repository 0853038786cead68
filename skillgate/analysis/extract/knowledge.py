"""Look-ups in the data of rules/. Long lists are written there as words in one string."""

import re
from functools import cache, lru_cache
from typing import Any

from skillgate.core.regex import regex
from skillgate.core.rulebook import builtin, inverted

_VERSIONED = regex(r"(python|pip|node)(?:[\d.]+|js)")


def table(address: str) -> Any:
    """Look up the value at 'FILE.KEY.KEY' in rules/capabilities/."""
    name, *keys = address.split(".")
    found: Any = builtin(f"capabilities/{name}")
    for key in keys:
        found = found[key]
    return found


@cache
def words(address: str) -> frozenset[str]:
    return frozenset(table(address).split())


@cache
def groups(address: str) -> dict[str, str]:
    return inverted(*f"capabilities/{address}".split("."))


@cache
def pattern(address: str) -> re.Pattern[str]:
    return re.compile(table(address), re.VERBOSE)


@lru_cache(maxsize=4096)
def program_name(word: str) -> str:
    """Return a program's name in the rules: `/usr/bin/pip3.12` and `pip.exe` are `pip`."""
    name = word.replace("\\", "/").rpartition("/")[2].removesuffix(".exe")
    return versioned[1] if (versioned := _VERSIONED.fullmatch(name)) else name
