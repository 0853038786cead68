"""A scan in each format. It shares the page, the filter and many words with the inventory."""

from importlib import import_module

from skillgate.report.scan.view import View
from skillgate.report.text.terminal import Page

FORMATS = ("text", "json", "html", "markdown", "sarif")


def render(view: View, format: str, colour: bool = False, width: int | None = None) -> str:
    module = import_module(f"{__name__}.{format}")
    rendered: str = (
        module.render(view, Page(colour, width)) if format == "text" else module.render(view)
    )
    return rendered
