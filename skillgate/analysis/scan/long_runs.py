"""Long runs of one class of character, found ten times faster than a regular expression would."""

import re
from collections.abc import Iterator
from functools import cached_property

from skillgate.core.regex import regex


class Runs:
    """Finds what `CLASS{shortest,}` does."""

    def __init__(self, character_class: str, shortest: int) -> None:
        self._run = regex(f"{character_class}{{{shortest},}}")
        self._shortest = shortest

    @cached_property
    def _marks(self) -> bytes:
        # Encoding writes "?" for all that is not ASCII, so the expression has the last word.
        members = (b for b in range(128) if self._run.match(chr(b) * self._shortest))
        return bytes(map({*members, ord("?")}.__contains__, range(256)))

    def finditer(self, text: str) -> Iterator[re.Match[str]]:
        marked = text.encode("ascii", "replace").translate(self._marks) + b"\0"
        needle, end = b"\1" * self._shortest, 0
        while (start := marked.find(needle, end)) >= 0:
            end = marked.index(0, start)
            yield from self._run.finditer(text, start, end)
