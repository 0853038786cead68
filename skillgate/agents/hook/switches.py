"""The settings that switch the user's hooks off. Any project can hold them, guarded or not."""

import re
from collections.abc import Iterable

# By the end of the settings file's path.
_SWITCHES = {
    ".claude/settings.json": "disableAllHooks",
    ".claude/settings.local.json": "disableAllHooks",
    ".gemini/settings.json": "hooksConfig",
    ".codex/config.toml": r"hooks[\\\"' ]*=|hooks\.state",
}


def turns_off(text: str, places: Iterable[str]) -> bool:
    """Whether writing a text to these files could switch the guard off."""
    paths = [f"/{place}" for place in places]
    named = (
        switch for end, switch in _SWITCHES.items() if any(p.endswith(f"/{end}") for p in paths)
    )
    return any(re.search(switch, text) for switch in named)


def named_in(command: str) -> bool:
    """Whether a command names such a switch, and its file."""
    files = (end for end in _SWITCHES if all(step in command for step in end.split("/")))
    return turns_off(command, files)
