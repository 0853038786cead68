"""Renders a report as a string. Only the format that is asked for is imported."""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING

from skillgate.core.errors import UsageError
from skillgate.report.options import Options, Run

if TYPE_CHECKING:
    from skillgate.core.model import Report

__all__ = ["FORMATS", "Run", "render"]

_MODULES = {
    "text": "text.report",
    "json": "json",
    "markdown": "markdown.report",
    "html": "html.report",
    "sarif": "sarif",
    "evidence-html": "html.sheet",
    "evidence-markdown": "markdown.sheet",
}
FORMATS = tuple(_MODULES)


def render(
    report: "Report",
    format: str,
    *,
    colour: bool = False,
    width: int | None = 100,
    whole_report: str = "",
    run: Run | None = None,
    fields: Mapping[str, object] | None = None,
    how_to_see_all: str = "",
) -> str:
    """Return the report in one of `FORMATS`. `Options` describes the keyword arguments."""
    if format not in FORMATS:
        raise UsageError(f"There is no format {format!r}.", f"Use one of {', '.join(FORMATS)}.")
    options = Options(colour, width, whole_report, run or Run(), fields or {}, how_to_see_all)
    module = import_module(f"{__name__}.{_MODULES[format]}")
    rendered: str = module.render(report, options)
    return rendered
