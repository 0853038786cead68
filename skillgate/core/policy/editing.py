"""Changing policy.toml, and leaving its comments and layout as they are."""

from collections.abc import Callable
from typing import Any

import tomlkit

from skillgate.core.layout import POLICY
from skillgate.core.policy import Policy
from skillgate.core.policy.encoding import migrate_to_utf_8, read_utf_8


def edited(content: bytes, edit: Callable[[Any], object]) -> bytes:
    """Return a stored policy, in UTF-8, after `edit` has changed its tables as it would dicts.

    Raises PolicyError unless the policy is valid both before and after.
    """
    content = migrate_to_utf_8(content)
    Policy.parse(content, POLICY)
    text = read_utf_8(content, POLICY)
    document = tomlkit.parse(text.replace("\r\n", "\n"))
    edit(document)
    result = tomlkit.dumps(document).replace("\n", "\r\n" if "\r\n" in text else "\n").encode()
    Policy.parse(result, POLICY)
    return result
