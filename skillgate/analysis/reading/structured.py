"""JSON, YAML and TOML, read as leniently as agents read them, and at bounded cost."""

import json
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from skillgate.core import limits
from skillgate.core.regex import regex

_JSON_EXTRAS = regex(r'("(?:[^"\\\n]|\\.)*+"?)|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)|,(?=\s*+[}\]])')


class UnreadableError(ValueError):
    """The text is not in the format, or is past a limit."""


def load_json(text: str) -> Any:
    """Parse JSON, allowing comments and trailing commas."""
    with suppress(ValueError, RecursionError):
        return json.loads(text, strict=False)
    try:
        return json.loads(_JSON_EXTRAS.sub(lambda match: match[1] or "", text), strict=False)
    except (ValueError, RecursionError) as error:
        raise UnreadableError from error


def load_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise UnreadableError from error


def load_yaml(text: str) -> list[Any]:
    """Parse every YAML document. Scalars stay strings, so `on` is a key and no date is bad.

    Runtimes disagree on which of two equal keys wins, so lists and mappings under both are kept.
    """
    import yaml

    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    stack: list[list[Any]] = [[]]
    anchors: dict[str, tuple[Any, int]] = {}
    opened: list[tuple[str | None, int]] = []
    size = 0  # of the data with its aliases written out
    try:
        for event in yaml.parse(text, loader):
            size += 1
            if isinstance(event, yaml.CollectionStartEvent):
                stack.append([])
                opened.append((event.anchor, size))
            elif isinstance(event, yaml.CollectionEndEvent):
                items, (anchor, start) = stack.pop(), opened.pop()
                stack[-1].append(
                    _mapping(items) if isinstance(event, yaml.MappingEndEvent) else items
                )
                anchors[anchor or ""] = stack[-1][-1], size - start
            elif isinstance(event, yaml.ScalarEvent):
                stack[-1].append(event.value)
                anchors[event.anchor or ""] = event.value, len(event.value) // 8
            elif isinstance(event, yaml.AliasEvent):
                value, weight = anchors.get(event.anchor or "", ("", 0))
                stack[-1].append(value)
                size += weight
            if len(stack) > limits.DATA_DEPTH or size > 10 * len(text) + 1000:
                raise UnreadableError
    except (yaml.YAMLError, UnicodeError) as error:
        raise UnreadableError from error
    return stack[0]


def _mapping(items: list[Any]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in zip(items[::2], items[1::2], strict=False):
        for name, item in as_dict(value).items() if key == "<<" else [(str(key), value)]:
            earlier = mapping.get(name)
            if earlier is None:
                mapping[name] = item
            elif isinstance(earlier, dict) and isinstance(item, dict):
                mapping[name] = _mapping(
                    [x for d in (earlier, item) for pair in d.items() for x in pair]
                )
            else:
                mapping[name] = [*as_list(earlier), *as_list(item)]
    return mapping


def as_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def strings(value: Any) -> list[str]:
    return [item for item in as_list(value) if isinstance(item, str)]


def dig(data: Any, *keys: str) -> Any:
    for key in keys:
        data = as_dict(data).get(key)
    return data


def mappings(data: Any) -> Iterator[dict[str, Any]]:
    """Give every mapping in the data, in the order of the text."""
    pending = [data]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            yield item
            pending += reversed(item.values())
        elif isinstance(item, list):
            pending += reversed(item)
