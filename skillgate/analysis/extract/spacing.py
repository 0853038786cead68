"""Scripts that put no space between a word and the path, host or command beside it."""

import re

from skillgate.core.regex import regex

# Thai, Lao, Chinese and Japanese with their punctuation, and Korean, whose particles attach.
UNSPACED = r"\u0e00-\u0eff\u3001-\u30ff\u3400-\u9fff\uac00-\ud7af\uff01-\uff9f"

# Words that follow a slash are a folder's or a file's name.
_RUN = regex(rf"([/\\](?:(?=\w)[{UNSPACED}])+)|[{UNSPACED}]+")


def spaced(text: str) -> str:
    """The text with a space wherever such a script touches another."""
    if text.isascii():
        return text

    def apart(run: re.Match[str]) -> str:
        before, after = text[run.start() - 1 : run.start()], text[run.end() : run.end() + 1]
        return run[1] or " " * bool(before.strip()) + run[0] + " " * bool(after.strip())

    return _RUN.sub(apart, text)
