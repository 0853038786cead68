"""Reads TOML or JSON into dataclasses, whose fields are the schema."""

import dataclasses
import tomllib
import types
import typing
from bisect import bisect_left
from collections.abc import Mapping
from contextlib import suppress
from enum import EnumType
from functools import cache
from typing import Any, Literal, TypeVar

from skillgate.core.errors import PolicyError
from skillgate.core.policy.encoding import read_utf_8

T = TypeVar("T")

_STATEMENT_LINES = 100
_fields = cache(typing.get_type_hints)
_TYPE_NAMES = {
    bool: "true or false",
    int: "a whole number",
    str: "text in quotes",
    float: "a number",
}


class InvalidValueError(ValueError):
    """A value is not allowed. `load` adds the file and the line to the message."""

    def __init__(self, key: str, problem: str, cure: str, entry: str | None = None) -> None:
        """Describe the problem with `key`. If that is a table, `entry` is the key at fault."""
        self.keys: list[str | int] = [key] if key else []
        self.problem, self.cure, self.entry = problem, cure, entry

    def __str__(self) -> str:
        return f"'{'.'.join(key for key in self.keys if isinstance(key, str))}' {self.problem}"


def load(schema: type[T], content: bytes, source: str, newest_format: int = 1) -> T:
    """Read a TOML file into the dataclass `schema`. Raises PolicyError, naming `source`."""
    text = read_utf_8(content, source)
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
        line = _line(text, [*error.keys, *filter(None, [error.entry])])
        raise PolicyError(f"{source}, line {line}: {error}.", error.cure) from None


def convert(expected: type[T], value: Any) -> T:
    """Return parsed data as the type that it should have. Raises InvalidValueError.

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
        return origin(_under(index, arguments[0], item) for index, item in enumerate(value))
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


def _under(key: str | int, expected: Any, value: Any) -> Any:
    """Convert the value of one key, and add that key to the path in any error."""
    try:
        return convert(expected, value)
    except InvalidValueError as error:
        error.keys.insert(0, key)
        raise


def _require(holds: bool, expected: str) -> None:
    if not holds:
        raise InvalidValueError("", "has the wrong kind of value", f"Give {expected}.")


def _line(text: str, keys: list[str | int]) -> int:
    """Return the number of the line that sets a key.

    tomllib keeps no positions, so this searches for the shortest start of the text that has the
    key.
    """
    lines = text.split("\n")

    def depth_at(number: int) -> int:
        for end in range(number, min(number + _STATEMENT_LINES, len(lines)) + 1):
            with suppress(ValueError):  # It ends within a statement.
                return _depth(tomllib.loads("\n".join(lines[:end]) + "\n"), keys)
        return 0

    return max(1, bisect_left(range(len(lines)), depth_at(len(lines)), key=depth_at))


def _depth(table: Any, keys: list[str | int]) -> int:
    """Return how many of the keys are in a table, each inside the one before."""
    try:
        return 1 + _depth(table[keys[0]], keys[1:])
    except (LookupError, TypeError):
        return 0
