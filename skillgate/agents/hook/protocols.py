"""The runtimes that skillgate can guard. Each has a module here that speaks its protocol.

Such a module has:
- FOLDER, its usual home, and VARIABLE, the environment variable that moves that home
- EVENTS, the events for which it starts the hook command, each with its matcher
- `reply`, which answers one of those events
- `refusal`, which gives what to print when no answer can be had
"""

import os
from importlib import import_module
from types import ModuleType

NAMES = ("hermes", "claude-code", "codex", "gemini")  # the first that is present is the default


def protocol(runtime: str) -> ModuleType:
    return import_module(f"{__package__}.{runtime.replace('-', '_')}")


def by_folder(folder: str) -> str | None:
    """Return the runtime whose home usually has this name, such as .claude."""
    return next((name for name in NAMES if protocol(name).FOLDER.endswith(f"/{folder}")), None)


def usual_home(runtime: str) -> str:
    """Return the home that a runtime would use. Its variable may name a folder above that."""
    module = protocol(runtime)
    named = os.environ.get(module.VARIABLE)
    home: str = named + getattr(module, "BELOW", "") if named else module.FOLDER
    return os.path.expanduser(home)
