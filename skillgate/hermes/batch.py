"""The `operations` of a call of `skill_manage` or `memory`."""

import json
from collections.abc import Mapping
from contextlib import suppress


def items(arguments: Mapping[str, object]) -> list[object]:
    """Each operation, repaired as Hermes repairs it. A call with no batch is its own only one."""
    batch = _decoded(arguments.get("operations"))
    if isinstance(batch, Mapping) and batch:
        return [batch]
    return list(map(_decoded, batch)) if isinstance(batch, list) and batch else [arguments]


def _decoded(value: object) -> object:
    """A hook sees arguments before Hermes turns a JSON string into the value it stands for."""
    with suppress(ValueError, RecursionError):
        return json.loads(value) if isinstance(value, str) else value
    return value
