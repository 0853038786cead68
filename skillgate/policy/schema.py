"""Reads TOML or JSON into dataclasses, whose fields are the schema."""

import dataclasses
import re
import tomllib
import types
import typing
from collections.abc import Mapping
from enum import EnumType
from functools import cache
from typing import Any, Literal, TypeVar

from skillgate.errors import PolicyError
from skillgate.text import decode

T = TypeVar("T")

_fields = cache(typing.get_type_hints)
_TYPE_NAMES = {
    bool: "true or false",
    int: "a whole number",
    str: "text in quotes",
    float: "a number",
}


class InvalidValueError(ValueError):
    """Raised by a section's `__post_init__`, so that the message gains its file and line."""

    def __init__(self, key: str, problem: str, cure: str) -> None:
        self.keys, self.problem, self.cure = [key] * bool(key), problem, cure

    def __str__(self) -> str:
        return f"'{'.'.join(self.keys)}' {self.problem}"


def load(schema: type[T], content: bytes, source: str, newest_format: int = 1) -> T:
    """`source` names the file in errors."""
    if (text := decode(content)) is None:
        raise PolicyError(f"{source} is not valid TOML: it is not text.", "Correct it.")
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise PolicyError(f"{source} is not valid TOML: {error}.", "Correct it.") from error
    # A later format has keys that would otherwise be reported as misspelt.
    if type(written := table.get("format")) is int and not 1 <= written <= newest_format:
        raise PolicyError(
            f"{source} has format {written}, and this skillgate reads up to {newest_format}.",
            "Upgrade skillgate.",
        )
    try:
        return convert(schema, table)
    except InvalidValueError as error:
        raise PolicyError(
            f"{source}, line {_line(text, error.keys)}: {error}.", error.cure
        ) from None


def convert(expected: type[T], value: Any) -> T:
    """Parsed data as the type that it should have. Raises InvalidValueError.

    A dataclass with a field `later` keeps unknown keys there, for a later version to read.
    """
    converted: T = value if type(value) is expected else _convert(expected, value)
    return converted


def _convert(expected: Any, value: Any) -> Any:
    origin, arguments = typing.get_origin(expected), typing.get_args(expected)
    if origin in (types.UnionType, typing.Union):  # X | None
        return None if value is None else convert(arguments[0], value)
    if expected is float and type(value) is int:
        return float(value)
    if origin in (tuple, list):
        _require(isinstance(value, list), "a list in square brackets")
        return origin(convert(arguments[0], item) for item in value)
    if origin is Literal or isinstance(expected, EnumType):
        choices = arguments or tuple(expected)
        _require(value in choices, " or ".join(f"'{choice}'" for choice in choices))
        return choices[choices.index(value)]
    if origin is Mapping:
        _require(isinstance(value, dict), "a table")
        return {key: _under(key, arguments[1], item) for key, item in value.items()}
    is_section = dataclasses.is_dataclass(expected) and isinstance(value, dict)
    _require(is_section, _TYPE_NAMES.get(expected, "a table"))
    return _section(expected, value)


def _section(schema: Any, table: dict[str, Any]) -> Any:
    fields = _fields(schema)
    unknown = {key: table[key] for key in table if key not in fields}
    if unknown and "later" not in fields:
        from difflib import get_close_matches

        key = next(iter(unknown))
        nearest = get_close_matches(key, fields, n=1, cutoff=0)[0]
        cure = f"Did you mean '{nearest}'? The keys here are {', '.join(fields)}."
        raise InvalidValueError(key, "is not a known key", cure)
    for field in dataclasses.fields(schema):
        is_required = field.default is field.default_factory is dataclasses.MISSING
        if is_required and field.name not in table:
            raise InvalidValueError(field.name, "is missing", "Add it.")
    values = {key: _under(key, fields[key], table[key]) for key in table if key in fields}
    return schema(**values, **({"later": unknown} if unknown else {}))


def _under(key: str, expected: Any, value: Any) -> Any:
    try:
        return convert(expected, value)
    except InvalidValueError as error:
        error.keys.insert(0, key)
        raise


def _require(holds: bool, expected: str) -> None:
    if not holds:
        raise InvalidValueError("", "has the wrong kind of value", f"Give {expected}.")


def _line(text: str, keys: list[str]) -> int:
    """tomllib keeps no positions, so each key is looked for after the one that holds it."""
    position = 0
    for key in keys:
        mention = re.compile(rf"^[^#\n]*?(?<![\w-]){re.escape(key)}[\"']?\s*[=.\]]", re.M)
        if found := mention.search(text, text.rfind("\n", 0, position) + 1):
            position = found.end()
    return text.count("\n", 0, position) + 1
