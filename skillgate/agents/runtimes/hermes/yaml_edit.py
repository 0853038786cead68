"""Small edits to a YAML file that leave every other byte, comments included, as it was.

Each edit is checked by parsing the result. Where that shows any other difference, as it can with
anchors, ValueError is raised and nothing is returned.
"""

from typing import Any

import yaml


def get(text: str, section: str, key: str) -> object:
    table = _data(text).get(section)
    return table.get(key) if isinstance(table, dict) else None


def put(text: str, section: str, key: str, value: object) -> str:
    """Set `section.key`."""
    written = yaml.safe_dump([value], default_flow_style=True, width=10**6).strip()[1:-1]
    top = yaml.compose(text, yaml.SafeLoader)
    table = _child(top, section)
    if old := _child(table, key):
        edited = _replace(text, old, written)
    elif isinstance(table, yaml.MappingNode):
        edited = _insert(text, table, f"{key}: {written}")
    elif table:
        edited = _replace(text, table, f"{{{key}: {written}}}")
    elif isinstance(top, yaml.MappingNode) and top.flow_style:
        edited = _insert(text, top, f"{section}: {{{key}: {written}}}")
    else:
        newline = _newline(text)
        gap = newline if text and not text.endswith("\n") else ""
        edited = f"{text}{gap}{section}:{newline}  {key}: {written}{newline}"
    return _checked(text, edited, section, key, value)


def add_item(text: str, section: str, key: str, item: str) -> str:
    """Make sure that the list `section.key` has a plain word in it."""
    items = get(text, section, key)
    if isinstance(items, list) and item in items:
        return text
    node = _child(_child(yaml.compose(text, yaml.SafeLoader), section), key)
    if not (isinstance(items, list) and isinstance(node, yaml.SequenceNode)):
        return put(text, section, key, [item, *(items if isinstance(items, list) else ())])
    edited = _insert(text, node, item if node.flow_style else f"- {item}")
    return _checked(text, edited, section, key, [item, *items])


def remove_item(text: str, section: str, key: str, item: str) -> str:
    items = get(text, section, key)
    if not isinstance(items, list) or item not in items:
        return text
    rest = [other for other in items if other != item]
    node = _child(_child(yaml.compose(text, yaml.SafeLoader), section), key)
    if not isinstance(node, yaml.SequenceNode) or node.flow_style or not rest:
        return put(text, section, key, rest)
    lines = {entry.start_mark.line for entry in node.value if entry.value == item}
    kept = (line for number, line in enumerate(text.split("\n")) if number not in lines)
    return _checked(text, "\n".join(kept), section, key, rest)


def _data(text: str) -> dict[Any, Any]:
    try:
        data = yaml.safe_load(text) or {}
    except yaml.YAMLError as error:
        raise ValueError("it is not valid YAML") from error
    if not isinstance(data, dict):
        raise ValueError("it is not a mapping")
    return data


def _child(node: yaml.Node | None, key: str) -> yaml.Node | None:
    """Find a key in a mapping. Of duplicate keys, the last one counts."""
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return next((value for name, value in reversed(pairs) if name.value == key), None)


def _replace(text: str, node: yaml.Node, written: str) -> str:
    start, end = node.start_mark.index, node.end_mark.index
    if isinstance(node, yaml.SequenceNode) and not node.flow_style:
        # A block list ends where the next key starts, and may not be indented under its own.
        end, written = node.value[-1].end_mark.index, f"  {written}"
    return text[:start] + (" " if text[start - 1] == ":" else "") + written + text[end:]


def _insert(text: str, node: yaml.CollectionNode, entry: str) -> str:
    """Put an entry first in a mapping or a list."""
    if node.flow_style:
        bracket = "{" if isinstance(node, yaml.MappingNode) else "["
        at = text.index(bracket, node.start_mark.index) + 1
        return text[:at] + entry + (", " if node.value else "") + text[at:]
    first = node.value[0][0] if isinstance(node, yaml.MappingNode) else node.value[0]
    at = text.rfind("\n", 0, first.start_mark.index) + 1
    line = text[at : first.start_mark.index]
    indent = line[: len(line) - len(line.lstrip())]
    # A comment above the first entry belongs to it.
    while at and (above := text[text.rfind("\n", 0, at - 1) + 1 : at]).lstrip().startswith("#"):
        at -= len(above)
    return f"{text[:at]}{indent}{entry}{_newline(text)}{text[at:]}"


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _checked(before: str, after: str, section: str, key: str, value: object) -> str:
    expected = _data(before)
    table = expected.get(section)
    expected[section] = {**(table if isinstance(table, dict) else {}), key: value}
    if _data(after) != expected:
        raise ValueError(f"{section}.{key} cannot be set without changing something else")
    return after
