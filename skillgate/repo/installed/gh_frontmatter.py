"""SKILL.md as `gh skill` writes it: with its own metadata, and the frontmatter laid out anew.

A signature covers bytes, so this follows Go's YAML library, whose layout PyYAML cannot be given.
Where it differs for an unusual value, the installed file is not the signed one, and is held.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from skillgate.core import limits
from skillgate.core.errors import SourceError
from skillgate.core.installers.entry import Entry
from skillgate.core.regex import regex

_INDENT = 4
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL"), "null"),
    **dict.fromkeys(("true", "True", "TRUE"), "true"),
    **dict.fromkeys(("false", "False", "FALSE"), "false"),
}
_OCTAL = regex(r"0[0-7]+")
_INTEGER = regex(r"[-+]?[0-9]{1,18}")
_FLOAT = regex(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]{1,2})?")
_DATE = regex(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_TIME = regex(r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}Z")
# Text that YAML 1.1 would read as a boolean, or as a number in base 60.
_AMBIGUOUS = regex(r"[yYnN]|[yY]es|YES|[nN]o|NO|[oO](?:n|ff)|ON|OFF|[-+]?[0-9]+(?::[0-5]?[0-9])+")
_NOT_PLAIN = regex(r"""\A(?:[ #,\[\]{}&*!|>'"%@`]|[-?](?: |\Z)|---|\.\.\.)|:(?: |\Z)| #| \Z""")
_UNPRINTABLE = regex("[^\t\n\x20-\x7e\xa0-\ud7ff\ue000-\ufefe\uff00-\ufffd]")
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t", "\r": "\\r"}


@dataclass(frozen=True)
class _Verbatim:
    """A number, a date, a boolean or null, as it is written back."""

    text: str


def with_metadata(content: bytes, entry: Entry, tree_id: str) -> bytes:
    """Return a SKILL.md as it is installed for an entry. Raises SourceError if gh refuses it."""
    fields, body = _parse(content.decode(errors="surrogateescape"))
    metadata = fields.get("metadata")
    replaced = ("github-owner", "github-sha", "github-pinned")
    kept = metadata.items() if isinstance(metadata, dict) else ()
    fields["metadata"] = {
        **{key: value for key, value in kept if key not in replaced},
        **({"github-pinned": entry.frozen_at} if entry.frozen_at else {}),
        "github-repo": entry.source.removesuffix(".git"),
        "github-ref": entry.ref,
        "github-tree-sha": tree_id,
        "github-path": entry.path or ".",
    }
    ending = "\n" if body and not body.endswith("\n") else ""
    lines = "".join(f"{line}\n" for line in _mapping(fields, 0))
    return f"---\n{lines}---\n{body}{ending}".encode(errors="surrogateescape")


def _parse(document: str) -> tuple[dict[str, Any], str]:
    import yaml

    start = document.lstrip("\r\n")
    written, rule, body = start.removeprefix("---").lstrip("\r\n").partition("\n---")
    if not (start.startswith("---") and rule):
        return {}, document
    try:
        node = yaml.compose(written, yaml.BaseLoader)
        fields = _value(node, iter(range(limits.SETTINGS_NODES))) if node else {}
    except (yaml.YAMLError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise SourceError("Its frontmatter is not YAML that `gh skill` takes.", "Tell its author.")
    return fields, body.lstrip("\r\n")


def _value(node: Any, allowance: Iterator[int], depth: int = 0) -> Any:
    """Return a node's data. The allowance ends aliases that expand past any real size."""
    if next(allowance, None) is None or depth > limits.DATA_DEPTH:
        raise RecursionError
    if node.id == "mapping":
        return {str(key.value): _value(value, allowance, depth + 1) for key, value in node.value}
    if node.id == "sequence":
        return [_value(item, allowance, depth + 1) for item in node.value]
    if len(node.value) > limits.VALUE_CHARACTERS:
        raise RecursionError
    return node.value if node.style else _typed(node.value) or node.value


def _typed(text: str) -> _Verbatim | None:
    """Return what unquoted text means, or None if it means itself."""
    if text in _WORDS:
        return _Verbatim(_WORDS[text])
    if _INTEGER.fullmatch(text):
        return _Verbatim(str(int(text, 8 if _OCTAL.fullmatch(text) else 10)))
    if _FLOAT.fullmatch(text):
        return _Verbatim(repr(float(text)).removesuffix(".0"))
    if _DATE.fullmatch(text):
        return _Verbatim(f"{text}T00:00:00Z")
    return _Verbatim(text) if _TIME.fullmatch(text) else None


def _mapping(fields: dict[str, Any], indent: int) -> Iterator[str]:
    deeper = (indent // _INDENT + 1) * _INDENT
    for key in sorted(fields, key=_natural_order):
        start, value = f"{' ' * indent}{_one_line(key)}:", fields[key]
        if value and isinstance(value, dict | list):
            yield start
            yield from _block(value, deeper)
        else:
            yield f"{start} {_scalar(value, deeper)}"


def _block(value: dict[str, Any] | list[Any], indent: int) -> Iterator[str]:
    if isinstance(value, dict):
        yield from _mapping(value, indent)
        return
    for item in value:
        if item and isinstance(item, dict | list):
            first, *rest = _block(item, indent + 2)
            yield from (f"{' ' * indent}- {first.lstrip(' ')}", *rest)
        else:
            yield f"{' ' * indent}- {_scalar(item, indent + 2)}"


def _natural_order(key: str) -> list[tuple[bool, int, str]]:
    """Return a key that puts letters last, and compares runs of digits as numbers."""
    parts = re.findall(r"(?s)([0-9]{1,18})|(.)", key)
    return [(other.isalpha(), int(digits or 0), digits or other) for digits, other in parts]


def _scalar(value: object, indent: int) -> str:
    if isinstance(value, _Verbatim):
        return value.text
    if not isinstance(value, str):
        return "{}" if isinstance(value, dict) else "[]"
    if "\n" not in value or " \n" in f"{value}\n" or _UNPRINTABLE.search(value):
        return _one_line(value)
    header = f"|{_INDENT}" if value[0] in " \n" else "|"
    if not value.endswith("\n"):
        header += "-"
    elif value.endswith("\n\n") or value == "\n":
        header += "+"
    lines = value.removesuffix("\n").split("\n")
    return "\n".join([header, *(" " * indent + line if line else "" for line in lines)])


def _one_line(text: str) -> str:
    needs_escapes = "\n" in text or "\t" in text or _UNPRINTABLE.search(text)
    if needs_escapes or _typed(text) or _AMBIGUOUS.fullmatch(text):
        return '"' + "".join(map(_escaped, text)) + '"'
    return "'" + text.replace("'", "''") + "'" if _NOT_PLAIN.search(text) else text


def _escaped(character: str) -> str:
    if not _UNPRINTABLE.match(character) or character in _ESCAPES:
        return _ESCAPES.get(character, character)
    escape = character.encode("unicode_escape").decode()
    return escape[:2] + escape[2:].upper()
