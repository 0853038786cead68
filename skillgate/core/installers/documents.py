"""The JSON and YAML of a lock file. No message quotes the content, which may be any file's."""

import json
from collections.abc import Collection
from typing import Any

from skillgate.core import limits
from skillgate.core.errors import SourceError

Fields = dict[Any, Any]


class LockError(SourceError):
    """A lock file could not be read. The cause follows the file's name, as in 'is not JSON'."""

    def __init__(self, cause: str, cure: str = "Repair it, or have its installer write it again."):
        super().__init__(cause, cure)


def from_json(content: bytes) -> Fields:
    try:
        return _top(json.loads(content))
    except json.JSONDecodeError as error:
        raise LockError(f"is not valid JSON, at line {error.lineno}.") from error
    except (ValueError, RecursionError) as error:
        raise LockError("is not valid JSON.") from error


def from_yaml(content: bytes) -> Fields:
    import yaml

    try:
        return _top(yaml.load(content, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
    except (yaml.YAMLError, ValueError, LookupError, TypeError, AttributeError) as error:
        # PyYAML lets a constructor's own error through, as for the date 2026-13-45.
        raise LockError("is not valid YAML.") from error
    except (RecursionError, OverflowError) as error:
        raise LockError("nests too deeply, or has a number that is too large.") from error


def _top(document: object) -> Fields:
    if not isinstance(document, dict):
        raise LockError("is not a mapping at its top level.")
    return document


def require_version(document: Fields, key: str, known: Collection[str]) -> None:
    """Refuse a later format, in which the same fields could mean something else."""
    if (version := text(document, key)) and version not in known:
        raise LockError("is in a format that this skillgate does not know.", "Upgrade skillgate.")


def text(fields: object, *keys: str) -> str:
    """Return the text or number under some nested keys, or "" if there is none."""
    value = under(fields, *keys)
    return str(value) if isinstance(value, str | int | float) else ""


def under(fields: object, *keys: str) -> object:
    for key in keys:
        fields = fields.get(key) if isinstance(fields, dict) else None
    return fields


def mapping(fields: Fields, key: str) -> dict[str, Any]:
    """Return the mapping under a key. Anything else there is an error, and not an empty lock."""
    found: Fields = _collection(fields, key, dict)
    return {str(name): value for name, value in found.items()}


def sequence(fields: Fields, key: str) -> list[Any]:
    found: list[Any] = _collection(fields, key, list)
    return found


def _collection(fields: Fields, key: str, kind: type) -> Any:
    if (value := fields.get(key)) is None:
        return kind()
    if not isinstance(value, dict | list) or not isinstance(value, kind):
        raise LockError(f"has the wrong kind of value under '{key}'.")
    if len(value) > limits.LOCK_ENTRIES:
        raise LockError(f"has more than {limits.LOCK_ENTRIES:,} items under '{key}'.")
    return value
