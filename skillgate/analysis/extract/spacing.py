"""Writing systems that put no space between a word and the path, host or command beside it."""

import re

from skillgate.core.regex import regex
from skillgate.core.text import unusual_characters

# Thai, Lao, Chinese and Japanese with their punctuation, and Korean, whose particles attach.
_RANGES = (
    *(("\u0e00", "\u0eff"), ("\u3001", "\u30ff"), ("\u3400", "\u9fff")),
    *(("\uac00", "\ud7af"), ("\uff01", "\uff9f")),
)
UNSPACED = "".join(f"{first}-{last}" for first, last in _RANGES)

# Words that follow a slash are a folder's or a file's name.
_RUN = regex(rf"([/\\](?:(?=\w)[{UNSPACED}])+)|[{UNSPACED}]+")


def spaced(text: str) -> str:
    """Put a space wherever such a writing system touches another."""
    # The pattern is slow to compile and to run, and a dash or an emoji is no reason to.
    if text.isascii() or not any(map(_is_unspaced, set(unusual_characters(text)))):
        return text

    def apart(run: re.Match[str]) -> str:
        if run[1]:
            return run[1]
        before, after = text[run.start() - 1 : run.start()], text[run.end() : run.end() + 1]
        left = " " if before.strip() else ""
        right = " " if after.strip() else ""
        return left + run[0] + right

    return _RUN.sub(apart, text)


def _is_unspaced(character: str) -> bool:
    return any(first <= character <= last for first, last in _RANGES)
