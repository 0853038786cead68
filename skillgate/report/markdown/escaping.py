"""Untrusted text in GitHub's Markdown.

A backslash stops Markdown, but not what GitHub does afterwards: mentions, issue references,
links from addresses, emoji and maths. Only code is left alone, so any word that is not plainly a
word is set as code.
"""

import re
from collections.abc import Iterable

from skillgate.core.text import visible
from skillgate.report import safe
from skillgate.report.sentences import Sentence

_WORD = re.compile(r"""([("']{0,3})(?:`([^`]+)`|(\S+?))([)"',.:;!?]{0,3})(?!\S)""")
_PLAIN = re.compile(r"[^\W\d_]+(?:['-][^\W\d_]+)*…?|[+-]?\d{1,6}(?:,\d{3})*|[—→…]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])")
_BACKTICKS = re.compile("`+")


def _shown(text: str) -> str:
    return safe.for_logs(visible(text))


def _longest_run(text: str) -> int:
    return max(map(len, _BACKTICKS.findall(text)), default=0)


def code(text: str) -> str:
    """Set text as code, between more backticks than it contains."""
    shown = _shown(text) or " "
    ticks = "`" * (_longest_run(shown) + 1)
    padding = " " if shown.strip(" ") and (shown[0] in "` " or shown[-1] in "` ") else ""
    return f"{ticks}{padding}{shown}{padding}{ticks}"


def prose(text: str) -> str:
    """Escape a message onto one line. What it quotes in backticks stays one piece of code."""

    def word(match: re.Match[str]) -> str:
        opening, quoted, bare, closing = match.groups()
        if bare and _PLAIN.fullmatch(bare):
            return match[0]
        return f"{opening}{code(quoted or bare)}{closing}"

    return _LIST_NUMBER.sub(r"\1\\\2", _WORD.sub(word, _shown(text).strip()))


def sentence(words: Sentence) -> str:
    parts = (prose(words.start), code(words.value) if words.value else "", prose(words.end))
    return " ".join(filter(None, parts))


def fence(rows: Iterable[str], language: str = "text") -> str:
    body = "\n".join(map(_shown, rows))
    ticks = "`" * max(3, _longest_run(body) + 1)
    return f"{ticks}{language}\n{body}\n{ticks}"


def folded(summary: Iterable[Sentence], body: str, is_open: bool = False) -> str:
    """Put Markdown in a fold. Its summary is HTML, because backticks mean nothing there."""
    from skillgate.report.html.page import fragment

    opening = fragment("markdown_fold.html", summary=summary, is_open=is_open)
    return f"{safe.html_for_logs(opening)}\n\n{body}\n\n</details>"


def address(place: str) -> str:
    """Return a link if the operator gave a web address, and otherwise the place as code."""
    is_link = re.fullmatch(r"https?://[\w.:/?&=%#~+-]+", place, re.ASCII)
    return f"<{place}>" if is_link else code(place)
