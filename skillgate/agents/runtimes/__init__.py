"""Each runtime is a folder here, with a `home` (see interface.py) and a `hook`.

The hook runs on every tool call, so it imports the guard and no more, and so does this.
"""

import os
from importlib import import_module
from types import ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillgate.agents.runtimes.interface import Home

NAMES = ("hermes", "claude-code", "codex", "gemini")  # the first that is present is the default


def home_type(name: str) -> "type[Home]":
    found: type[Home] = _module(name, "home").HOME
    return found


def hook(name: str) -> ModuleType:
    """It has `speaks`, `reply` and `refusal`, and the constants that `usual_home` reads."""
    if name == "hermes":
        return _module(name, "hook")
    return import_module(f"skillgate.agents.hook.{name.replace('-', '_')}")


def by_folder(folder: str) -> str:
    """The runtime whose home has this name, such as .claude, or else the first."""
    return next((name for name in NAMES if hook(name).FOLDER.endswith(f"/{folder}")), NAMES[0])


def usual_home(name: str) -> str:
    """FOLDER, unless VARIABLE is set: that names the home, or the folder that has it BELOW."""
    module = hook(name)
    named = os.environ.get(module.VARIABLE)
    home: str = named + getattr(module, "BELOW", "") if named else module.FOLDER
    return os.path.expanduser(home)  # noqa: PTH111 - pathlib is slow to import


def _module(name: str, part: str) -> ModuleType:
    return import_module(f"{__name__}.{name.replace('-', '_')}.{part}")
