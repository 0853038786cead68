"""A call of Hermes's `memory` tool, and what it would do to a store."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from skillgate.hermes import batch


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
    """List the operations in a tool call or a staged payload, however malformed it is."""
    return [
        Operation(
            _text(item, "action"), _text(item, "content", "new_text"), _text(item, "old_text")
        )
        for item in batch.items(arguments)
    ]


def apply(entries: Sequence[str], steps: Iterable[Operation]) -> list[str]:
    """Return the entries after a write, without checking the limit. Raises NotApplicableError."""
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


def _text(item: object, *keys: str) -> str:
    """Return the text under the first of these keys that has a value."""
    values = (item.get(key) for key in keys) if isinstance(item, Mapping) else ()
    return next(filter(None, (str(value).strip() for value in values if value is not None)), "")
