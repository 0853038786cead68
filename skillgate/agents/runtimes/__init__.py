"""Each runtime is a folder here, with a `home` (see interface.py) and a `hook`.

The hook runs on every tool call, so it imports the guard and no more, and so does this.
"""

from importlib import import_module
from types import ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillgate.agents.runtimes.interface import Home

NAMES = ("hermes", "claude-code")  # the first is the default


def home_type(name: str) -> "type[Home]":
    found: type[Home] = _module(name, "home").HOME
    return found


def hook(name: str) -> ModuleType:
    """VARIABLE and FOLDER give the usual home. It also has `speaks`, `reply` and `refusal`."""
    return _module(name, "hook")


def _module(name: str, part: str) -> ModuleType:
    return import_module(f"{__name__}.{name.replace('-', '_')}.{part}")
