"""Each runtime is a folder here, whose `home.py` implements interface.py."""

from importlib import import_module

from skillgate.agents.runtimes.interface import Home


def home_type(runtime: str) -> type[Home]:
    """Load a runtime by its name in `hook.protocols.NAMES`."""
    found: type[Home] = import_module(f"{__name__}.{runtime.replace('-', '_')}.home").HOME
    return found
