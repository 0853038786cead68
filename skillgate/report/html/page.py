"""Escaping for HTML, and the self-contained page that the report and the evidence sheet share."""

import base64
import hashlib
import html
import re
from pathlib import Path

from markupsafe import Markup

from skillgate.core.text import visible
from skillgate.report import safe
from skillgate.report.sentences import Sentence

_ASSETS = Path(__file__).with_name("assets")
_UNUSUAL = re.compile(r"[^\t\x20-\x7e]")


def escape(text: str) -> Markup:
    """Untrusted text for the body of an element. Invisible characters become labelled boxes."""
    return text if isinstance(text, Markup) else Markup(_UNUSUAL.sub(_label, html.escape(text)))


def _label(match: re.Match[str]) -> str:
    shown = visible(match[0])
    return shown if shown == match[0] else Markup('<span class="unseen">{}</span>').format(shown)


def code(text: str) -> Markup:
    return Markup("<code>{}</code>").format(escape(text))


def sentence(words: Sentence) -> Markup:
    return escape(words.start) + (code(words.value) if words.value else "") + escape(words.end)


def badge(word: str) -> Markup:
    """A verdict or a severity."""
    return Markup('<span class="badge {}">{}</span>').format(word.lower(), word)


def asset(name: str) -> str:
    return (_ASSETS / name).read_text("utf-8")


def document(
    title: str,
    body: str,
    *,
    scripted: bool,
    style: str = "",
    script: str = "",
    served: bool = False,
) -> str:
    """A page that may use its own style and script. It can reach nothing but its own server."""
    style, script = asset("report.css") + style, asset("report.js") + script
    policy = f"default-src 'none'; style-src {_digest(style)}; base-uri 'none'; form-action 'none'"
    if scripted:
        policy += f"; script-src {_digest(script)}" + "; connect-src 'self'" * served
    page = (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{html.escape(visible(title))}</title>\n<style>{style}</style>\n</head>\n"
        f"<body>\n{body}\n{f'<script>{script}</script>' if scripted else ''}\n</body>\n</html>\n"
    )
    # Every line of the body starts with a tag, so only this kind of workflow command can occur.
    return safe.LOG_COMMAND.sub("&#35;", page)


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
