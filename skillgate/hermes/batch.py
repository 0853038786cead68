"""The `operations` of a call of `skill_manage` or `memory`."""

import json
from collections.abc import Mapping
from contextlib import suppress


def items(arguments: Mapping[str, object]) -> list[object]:
    """List the operations of a call, repaired as Hermes repairs them.

    A plain call is one operation.
    """
    batch = _decoded(arguments.get("operations"))
    if isinstance(batch, Mapping) and batch:
        return [batch]
    return list(map(_decoded, batch)) if isinstance(batch, list) and batch else [arguments]


def _decoded(value: object) -> object:
    """Decode a JSON string, since a hook sees the arguments before Hermes has done so."""
    with suppress(ValueError, RecursionError):
        return json.loads(value) if isinstance(value, str) else value
    return value
