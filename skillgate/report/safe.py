"""Keeps untrusted text from acting on the terminal, log or shell that receives it."""

import re
import shlex
from collections.abc import Iterable

from skillgate.core.text import encode_name, visible

# GitHub Actions, Azure Pipelines and TeamCity obey ##[...], ##vso[...] and ##teamcity[...]
# anywhere in a log line. This matches the first character.
LOG_COMMAND = re.compile(r"#(?=#(?:vso|teamcity)?\[)", re.IGNORECASE)
# GitHub Actions also obeys a line that starts with two colons. Our own colours may lie between.
_COLOUR = r"\x1b\[[\d;]*m"
_LEADING_COLONS = re.compile(rf"^((?:[^\S\n]|{_COLOUR})*+):(?=(?:{_COLOUR})*:)", re.MULTILINE)


def for_logs(output: str) -> str:
    """Return the output with one character of each CI workflow command spelt out."""
    return _LEADING_COLONS.sub(r"\1<U+003A>", LOG_COMMAND.sub("<U+0023>", output))


def widened_for_logs(row: str) -> dict[int, int]:
    """Return the index of each # that `for_logs` spells out, with the cells that this adds."""
    return {match.start(): len("<U+0023>") - 1 for match in LOG_COMMAND.finditer(row)}


def html_for_logs(page: str) -> str:
    """Return a page in which a character reference breaks up each CI workflow command."""
    return _LEADING_COLONS.sub(r"\1&#58;", LOG_COMMAND.sub("&#35;", page))


def shell_command(argv: Iterable[str]) -> str:
    """Return one line that a shell reads back as exactly these words."""
    return " ".join(map(_shell_word, argv))


def _shell_word(word: str) -> str:
    if for_logs(visible(word)) == word and "\t" not in word:
        return shlex.quote(word)
    return "$'" + "".join(f"\\{byte:03o}" for byte in encode_name(word)) + "'"
