"""One config.yaml, parsed as Hermes parses it, with the line of every key."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from skillgate.core.errors import HermesError
from skillgate.core.files import Files
from skillgate.core.limits import SETTINGS_NODES

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@dataclass(frozen=True)
class ConfigFile:
    path: Path
    exists: bool = True
    data: dict[Any, Any] = field(default_factory=dict, repr=False)
    fault: str = ""  # why Hermes discards the whole file; never quotes it
    fault_line: int | None = None
    repeat_line: int | None = None  # the first that repeats a key of its mapping
    node: yaml.Node | None = field(default=None, repr=False)

    def get(self, *keys: str) -> object:
        """Return the value under these keys as it is written, or None."""
        depth, value = self.descend(*keys)
        return value if depth == len(keys) else None

    def descend(self, *keys: str) -> tuple[int, object]:
        """Follow the keys as far as they exist. Return how many did, and the value reached."""
        value: object = self.data
        for depth, key in enumerate(keys):
            if not isinstance(value, dict) or key not in value:
                return depth, value
            value = value[key]
        return len(keys), value

    def lines(self, *keys: str) -> list[int]:
        """List every line that sets this key, even one that a later duplicate overrides."""
        return [name.start_mark.line + 1 for name, _ in self._pairs(keys)]

    def bare_word(self, *keys: str) -> str | None:
        """Return the value of this key, if it is a scalar with no quotes around it."""
        last = next((value for _, value in reversed(self._pairs(keys))), None)
        return last.value if isinstance(last, yaml.ScalarNode) and not last.style else None

    def _pairs(self, keys: tuple[str, ...]) -> list[tuple[yaml.Node, yaml.Node]]:
        nodes = [self.node]
        found: list[tuple[yaml.Node, yaml.Node]] = []
        for key in keys:
            mappings = [node for node in nodes if isinstance(node, yaml.MappingNode)]
            found = [pair for node in mappings for pair in node.value if pair[0].value == key]
            nodes = [value for _, value in found]
        return found


def read(path: Path, files: Files) -> ConfigFile:
    """Read a config.yaml. Raises FileError if there is no telling how Hermes would read it."""
    content = files.read(path)
    if content is None:
        return ConfigFile(path, exists=False)
    try:
        node, data, repeat = _parse(content.decode())
    except RecursionError as error:
        raise HermesError(
            f"{path} nests too deeply, or its aliases expand past any real size.",
            "Write the settings out plainly.",
        ) from error
    except UnicodeDecodeError:
        return ConfigFile(path, fault="is not UTF-8")
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark or error.problem_mark
        line = mark.line + 1 if mark else None
        return ConfigFile(path, fault="is not valid YAML", fault_line=line)
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, TypeError, OverflowError):
        # PyYAML lets a constructor's own error through, as for the date 2026-13-45.
        return ConfigFile(path, fault="is not valid YAML")
    if isinstance(data, dict):
        return ConfigFile(path, data=data, repeat_line=repeat, node=node)
    return ConfigFile(path, fault="is not a mapping at its top level" if data else "")


def _parse(text: str) -> tuple[yaml.Node | None, object, int | None]:
    loader = _Loader(text)
    try:
        node = loader.get_single_node()
        if node is None:
            return None, None, None
        if _expanded_size(node, {}) > SETTINGS_NODES:
            raise RecursionError
        repeat = min(_repeats(node), default=None)  # before merges add their keys
        return node, loader.construct_document(node), repeat
    finally:
        loader.dispose()


def _repeats(node: yaml.Node) -> Iterator[int]:
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _repeats(item)
    elif isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if (name := (key.tag, str(key.value))) in seen:
                yield key.start_mark.line + 1
            seen.add(name)
            yield from _repeats(value)


def _expanded_size(node: yaml.Node, known: dict[int, int]) -> int:
    """Count the nodes with every alias written out. A cycle raises RecursionError."""
    if isinstance(node, yaml.ScalarNode):
        return 1
    if id(node) not in known:
        children = node.value
        if isinstance(node, yaml.MappingNode):
            children = [child for pair in children for child in pair]
        known[id(node)] = 1 + sum(_expanded_size(child, known) for child in children)
    return known[id(node)]
