"""Renders the templates, which are the only source of HTML.

A template cannot forget to escape. Every value that it prints has its invisible characters spelt
out, and is then escaped. The filter `boxed` also draws a box around each of those characters.
"""

import base64
import hashlib
import io
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from markupsafe import Markup

from skillgate import __version__
from skillgate.core.text import count, visible
from skillgate.report import safe, wording

if TYPE_CHECKING:
    from jinja2 import Environment

ASSETS = Path(__file__).with_name("assets")
TEMPLATES = Path(__file__).with_name("templates")

_UNUSUAL = re.compile(r"([^\t\x20-\x7e])")
_BOX = Markup('<span class="unseen">{}</span>')


@dataclass(frozen=True)
class Layout:
    """The style, script and templates of a kind of page. The page holds all that it needs."""

    styles: tuple[Path, ...] = (ASSETS / "report.css",)
    scripts: tuple[Path, ...] = ()
    template_folders: tuple[Path, ...] = (TEMPLATES,)
    is_served: bool = False  # whether its script may reach the server that the page came from

    def render(self, template: str, /, **values: object) -> str:
        """Return the page of a template that extends `base.html`."""
        style, script = _read(self.styles), _read(self.scripts)
        found = _environment(self.template_folders).get_template(template)
        page = io.StringIO()
        page.writelines(
            found.generate(values, style=style, script=script, policy=self._policy(style, script))
        )
        return safe.html_for_logs(page.getvalue())

    def fragment(self, template: str, /, **values: object) -> str:
        """Return a piece of HTML, which a page of this layout can hold as it is."""
        return Markup(_environment(self.template_folders).get_template(template).render(values))

    def _policy(self, style: str, script: str) -> Markup:
        """Return a content security policy that allows this style and script, and nothing else."""
        rules = ["default-src 'none'", f"style-src {_digest(style)}"]
        rules += ["base-uri 'none'", "form-action 'none'"]
        if script:
            rules.append(f"script-src {_digest(script)}")
        if self.is_served:
            rules.append("connect-src 'self'")
        return Markup("; ".join(rules))


def fragment(template: str, /, **values: object) -> str:
    """Return a piece of HTML that is not a whole page."""
    return _environment((TEMPLATES,)).get_template(template).render(values)


@cache
def _environment(folders: tuple[Path, ...]) -> "Environment":
    # Commands import this module before they know their format, and Jinja2 is slow to load.
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(folders),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_spelt_out,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(boxed=_boxed, shell_command=safe.shell_command)
    environment.globals.update(count=count, version=__version__, wording=wording)
    return environment


def _spelt_out(value: object) -> object:
    return value if isinstance(value, (Markup, int)) else visible(str(value))


def _boxed(text: str) -> str:
    """Put each invisible character in a labelled box. This is for an element's body only."""
    if visible(text) == text:
        return text
    pieces = _UNUSUAL.split(text)
    return Markup().join(
        piece if visible(piece) == piece else _BOX.format(visible(piece)) for piece in pieces
    )


def _read(assets: tuple[Path, ...]) -> Markup:
    """Return our own style sheets or scripts, which must reach the browser unescaped."""
    return Markup("".join(path.read_text("utf-8") for path in assets))


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
