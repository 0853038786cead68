"""The text that a trace looks for."""

import json
import re
from unicodedata import normalize

from skillgate.core.errors import UsageError

# A tool call is JSON inside JSON, and a dump adds a level, so each escape may be escaped again.
_BACKSLASHES = r"\\{1,8}"
_SPACE = rf"(?:\s|{_BACKSLASHES}[nrt]){{1,200}}+"
_LONGEST = 2200


class Phrase:
    """A text to look for. It matches in any case, across white space, and through JSON escapes."""

    def __init__(self, text: str) -> None:
        words = text.split()
        if not words or len(text) > _LONGEST:
            raise UsageError(
                f"The text to look for must have 1 to {_LONGEST:,} characters.",
                "Give a short, distinctive part of the entry.",
            )
        self.text = " ".join(words)
        composed = normalize("NFC", self.text)
        forms = sorted({self.text, composed, normalize("NFD", composed)})
        self._pattern = re.compile("|".join("".join(map(_spellings, f)) for f in forms), re.I)
        # Looking for one plain word first is many times faster than the pattern.
        self._plain = max(re.findall("[A-Za-z0-9]+", composed), key=len, default="").lower()

    def within(self, text: str) -> bool:
        return self._plain in text.lower() and self._pattern.search(text) is not None


def _spellings(character: str) -> str:
    if character == " ":
        return _SPACE
    if character in '"/\\':
        return rf"\\{{0,8}}{re.escape(character)}"
    if character == "'":  # as Python's logs escape it, and as a dump of a database doubles it
        return r"\\{0,8}'{1,2}"
    if character.isascii():
        return re.escape(character)
    cases = sorted({character, character.lower(), character.upper()})
    escapes = (json.dumps(case)[1:-1].replace("\\", _BACKSLASHES) for case in cases)
    return f"(?:{re.escape(character)}|{'|'.join(escapes)})"
