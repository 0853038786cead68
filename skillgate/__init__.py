"""Shows what a change lets an AI agent's skill do, and holds it until a reviewer signs.

The public interface is `check`, `diff`, the `Report` they return, `render` and `SkillgateError`.
docs/python.md describes it. Every other module is private to the package.
"""

# Agents start this package for each tool call, so even `typing` is not imported here.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillgate.api import check, diff
    from skillgate.core.errors import SkillgateError
    from skillgate.core.model import Report
    from skillgate.report import render

__version__ = "0.1.0"
__all__ = ["Report", "SkillgateError", "check", "diff", "render"]

_HOMES = {
    "Report": "core.model",
    "SkillgateError": "core.errors",
    "check": "api",
    "diff": "api",
    "render": "report",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'skillgate' has no attribute '{name}'")
    from importlib import import_module

    return getattr(import_module(f"skillgate.{_HOMES[name]}"), name)
