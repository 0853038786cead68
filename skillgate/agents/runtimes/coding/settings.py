"""A settings file in JSON, which may have comments."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from skillgate.agents.runtimes.interface import read_text

_STRING = r'"(?:[^"\\]|\\.)*"'
_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*|/\*.*?\*/|\A\ufeff", re.DOTALL)
_KEY = re.compile(rf"\s*[{{,]\s*({_STRING})\s*:\s*")


def parse(text: str) -> dict[str, Any]:
    stored = json.loads(_without_comments(text).strip() or "{}")
    if not isinstance(stored, dict):
        raise ValueError("it is not a JSON object")
    return stored


def has_comments(text: str) -> bool:
    return "/" in re.sub(_STRING, "", text)


def read(path: Path) -> dict[str, Any]:
    """Read settings as the agent does: a file that is missing or malformed says nothing."""
    try:
        return parse(read_text(path))
    except (ValueError, RecursionError):
        return {}


def value(stored: object, *keys: str) -> Any:
    for key in keys:
        stored = stored.get(key) if isinstance(stored, dict) else None
    return stored


def values(stored: object, key: str) -> Iterator[str]:
    """Give the texts that this key has, at any depth."""
    if isinstance(stored, dict):
        if isinstance(stored.get(key), str):
            yield stored[key]
        stored = list(stored.values())
    for inner in stored if isinstance(stored, list) else ():
        yield from values(inner, key)


def given(arguments: Sequence[str], long: str, short: str = "") -> list[str]:
    """List the values that an option has on an agent's command line."""
    found = []
    for word, following in zip(arguments, [*arguments[1:], ""], strict=False):
        if word.startswith(f"{long}="):
            found.append(word.partition("=")[2])
        elif word == long:
            found.append(following)
        elif short and word.startswith(short):
            found.append(word.removeprefix(short).removeprefix("=") or following)
    return found


def put(text: str, key: str, wanted: object) -> str:
    """Set one key, or take it out if `wanted` is empty. The rest of the text stays as written."""
    stored = parse(text)
    if (stored.get(key) or None) == (wanted or None):
        return text
    if not stored.keys() - {key} and not has_comments(text):
        return json.dumps({key: wanted} if wanted else {}, indent=2, ensure_ascii=False) + "\n"
    entry = json.dumps({key: wanted}, indent=2, ensure_ascii=False)[1:-2]
    entry = entry.replace("\n", "\r\n") if "\r\n" in text else entry
    plain = _without_comments(text)
    for name, start, end in reversed(list(_members(plain))):
        if name == key and wanted:
            return text[:start] + entry.lstrip() + text[end:]
        if name == key:
            before = len(plain[:start].rstrip())
            if plain[before - 1] == ",":
                return text[: before - 1] + _comments_in(text[before:start]) + text[end:]
            return text[:start] + text[end + len(re.split(r'["}]', plain[end:])[0]) :]
    last = len(plain[: plain.rindex("}")].rstrip())
    return text[:last] + ("," if stored else "") + entry + text[last:]


def _comments_in(gap: str) -> str:
    return gap.rstrip(" \t") if gap.strip() else ""


def _members(plain: str) -> Iterator[tuple[str, int, int]]:
    """Give each key of the outer object, with where its member starts and ends."""
    end = 0
    while found := _KEY.match(plain, end):
        end = json.JSONDecoder().raw_decode(plain, found.end())[1]
        yield json.loads(found[1]), found.start(1), end


def _without_comments(text: str) -> str:
    """Blank out the comments, so that everything else keeps its position."""
    return _COMMENT.sub(lambda found: found[1] or " " * len(found[0]), text)
