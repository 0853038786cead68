"""A call of Hermes's `memory` tool, and what it would do to a store."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple


class Operation(NamedTuple):
    action: str
    content: str
    old_text: str  # any part of the entry to replace or remove

    @property
    def stores(self) -> str:
        return "" if self.action == "remove" else self.content


class NotApplicableError(Exception):
    """Hermes would refuse the write. The message completes "This pending write ..."."""

    def __init__(self, words: str, rule: str = "memory-will-not-apply") -> None:
        super().__init__(words)
        self.rule = rule


def operations(arguments: Mapping[str, object]) -> list[Operation]:
    """The operations in a tool call or a staged payload, however malformed it is."""
    batch = _decoded(arguments.get("operations"))
    if isinstance(batch, Mapping) and batch:
        batch = [batch]
    items = batch if isinstance(batch, list) and batch else [arguments]
    return [
        Operation(*(_text(item, key) for key in Operation._fields)) for item in map(_decoded, items)
    ]


def apply(entries: Sequence[str], steps: Iterable[Operation]) -> list[str]:
    """The entries after the write, before the limit is checked. Raises NotApplicableError."""
    result = list(dict.fromkeys(entries))
    for step in steps:
        if step.action not in ("add", "replace", "remove"):
            raise NotApplicableError("cannot be applied: its action is not add, replace or remove")
        if step.action != "remove" and not step.content:
            raise NotApplicableError("cannot be applied: it has no content")
        if step.action == "add":
            result += [] if step.content in result else [step.content]
            continue
        matches = [entry for entry in result if step.old_text and step.old_text in entry]
        if len(set(matches)) != 1:
            how_many = "several entries match" if matches else "no entry matches"
            raise NotApplicableError(f"cannot be applied: {how_many} the text to {step.action}")
        index = result.index(matches[0])
        result[index : index + 1] = [step.content] if step.action == "replace" else []
    return result


def _decoded(value: object) -> object:
    """A hook sees arguments before Hermes turns a JSON string into the value it stands for."""
    with suppress(ValueError, RecursionError):
        return json.loads(value) if isinstance(value, str) else value
    return value


def _text(item: object, key: str) -> str:
    value = item.get(key) if isinstance(item, Mapping) else None
    return "" if value is None else str(value).strip()
