"""The parts of a package.json. It lists all that anyone runs there, and a skill uses little."""

import json
from fnmatch import fnmatchcase
from functools import lru_cache

from skillgate.core.globs import fold
from skillgate.core.regex import regex

WHOLE = ""
SETTINGS = " "  # all but the scripts; no word can be this

_SCRIPT_NAME = regex(r"[\w:.*/@-]+")
# A pattern that starts with plain letters is found far more quickly than a choice of them.
# It only looks at what follows, so that a second mention there is found too.
_COMMANDS = [
    regex(rf"""{program}\b(?=(["'],[^\])]{{0,300}}|.{{0,300}}))""")
    for program in ("np[mx]", "yarn", "bun", "node", "deno")
]
_INSTALLS = frozenset({"ci", "i", "install", "yarn"})
_ONLY_DESCRIBE = ("scripts", "name", "description", "keywords", "files", "directories")


def commands_in(text: str) -> str:
    """Return what follows each mention of a package manager: a line, or a list in brackets."""
    text = text.replace("\\\n", " ")  # A continued line is one line.
    mentions = (found for command in _COMMANDS for found in command.finditer(text))
    pieces, covered = [], 0
    for start, end in sorted((found.start(), found.end(1)) for found in mentions):
        if start >= covered:
            pieces.append("\n")
        pieces.append(text[max(start, covered) : end])
        covered = max(covered, end)
    return "".join(pieces)


def parts_used(package: str, text: str) -> set[str]:
    """Return the parts of a package.json that a text may use: its settings and named scripts."""
    if (parts := _parts(package)) is None:
        return {WHOLE}
    words = {word.rstrip(".:") for word in _SCRIPT_NAME.findall(fold(text))}
    if not _INSTALLS.isdisjoint(words):
        words.update(("install", "prepare"))
    used = {SETTINGS} | parts.keys() & {w + word for word in words for w in ("pre", "", "post")}
    for pattern in (word for word in words if word.endswith(":*")):
        used.update(name for name in parts if fnmatchcase(name, pattern))
    return used


def part_of(package: str, name: str) -> str:
    """Return the text of one part. If the file cannot be parsed, that is all of it."""
    parts = _parts(package)
    return package if parts is None or name == WHOLE else parts.get(name, "")


@lru_cache(maxsize=8)
def _parts(package: str) -> dict[str, str] | None:
    parts: dict[str, str] = {}
    try:
        fields = json.loads(package)
        for name, command in fields.get("scripts", {}).items():
            parts[fold(name)] = f"{parts.get(fold(name), '')}\n{command}"
        settings = [value for key, value in fields.items() if key not in _ONLY_DESCRIBE]
        parts[SETTINGS] = json.dumps(settings, ensure_ascii=False)
    except (ValueError, RecursionError, AttributeError):
        return None
    return parts
