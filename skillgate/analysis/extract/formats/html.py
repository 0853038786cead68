"""HTML and SVG: the scripts that they hold and load."""

import re
from html import unescape

from skillgate.analysis.extract.cursor import Cursor
from skillgate.analysis.extract.kinds import hosts
from skillgate.analysis.extract.uses import Use
from skillgate.core.regex import regex

_SCRIPT = regex(r"<script\b([^<>]*)>(.*?)(?:</script|\Z)", re.DOTALL | re.IGNORECASE)
_SOURCE = regex(r"""\b(?:src|href)\s*=\s*["']?(?:https?:)?//([^"'\s>]+)""", re.IGNORECASE)
_DATA_TYPE = regex(r"""type\s*=\s*["']?[\w/+-]*(?:json|template|importmap|shader)""")
_HANDLER = regex(r"""\son[a-z]{3,20}\s*=\s*(?:"([^"]*)"|'([^']*)')""", re.IGNORECASE)


def read(text: str, cursor: Cursor) -> None:
    for script, here in cursor.each(_SCRIPT, text):
        if source := _SOURCE.search(script[1]):
            hosts.reach(source[1], Use.FETCH, here)
        if not _DATA_TYPE.search(script[1]):
            here.below(script[1].count("\n")).analyse("javascript", script[2])
    for handler, here in cursor.each(_HANDLER, text):
        here.quoted().analyse("javascript", unescape(handler[1] or handler[2] or ""))
