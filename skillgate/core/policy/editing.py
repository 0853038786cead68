"""Changing policy.toml, and leaving its comments and layout as they are."""

from collections.abc import Callable
from typing import Any

import tomlkit

from skillgate.core.layout import POLICY
from skillgate.core.policy import Policy
from skillgate.core.text import decode


def edited(content: bytes, edit: Callable[[Any], object]) -> bytes:
    """`edit` changes the tables as it would dicts. Raises PolicyError unless both are valid."""
    Policy.parse(content, POLICY)
    text = decode(content) or ""
    document = tomlkit.parse(text.replace("\r\n", "\n"))
    edit(document)
    result = tomlkit.dumps(document).replace("\n", "\r\n" if "\r\n" in text else "\n").encode()
    Policy.parse(result, POLICY)
    return result
