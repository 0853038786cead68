"""Syntax colour for the lines of a diff."""

import time
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from operator import itemgetter

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Generic, Keyword, Name, Number, Operator, String

from skillgate.analysis.reading.fences import Fence, split_fences
from skillgate.analysis.reading.languages import languages_of, of_fence
from skillgate.core import limits
from skillgate.core.frontmatter import frontmatter
from skillgate.core.model import File
from skillgate.report.lines import Allowance

Tokens = list[tuple[str, str]]  # text, and its class in report.css

# A fixed list, so that a file's name cannot choose among hundreds of lexers.
_BY_SUFFIX = {
    name: name for name in ("css", "go", "html", "json", "rb", "rs", "toml", "xml", "yaml")
}
_BY_SUFFIX |= {"yml": "yaml", "svg": "xml", "jsonc": "json", "ruby": "rb", "rust": "rs"}
_PARSED = ("markdown", "shell", "python", "javascript", "typescript", "powershell")
_CLASSES = {
    Comment: "c",
    Generic.Heading: "h",
    Generic.Subheading: "h",
    Keyword: "k",
    Operator.Word: "k",
    Name.Builtin: "f",
    Name.Class: "f",
    Name.Decorator: "f",
    Name.Function: "f",
    Name.Tag: "v",
    Name.Variable: "v",
    Number: "v",
    String: "s",
}
_LONGEST_LINE = 5_000


class Colours:
    """The tokens of one side of a diff.

    The file is lexed from its top, because a hunk that starts inside a string would have its code
    coloured as text. Only classes come from the file: a line that the diff shows differently, as
    with a masked secret, is left plain.
    """

    def __init__(self, file: File | None, last_line: int, allowance: Allowance) -> None:
        self._lines: list[Tokens] = [[]]
        if file is None or file.size > limits.HIGHLIGHT_FILE_BYTES:
            return
        text = (file.text or "").replace("\r\n", "\n")
        language = _lexer_name(file.name.rpartition(".")[2], *languages_of(file.path, text))
        if not last_line or not language or max(map(len, text.split("\n"))) > _LONGEST_LINE:
            return
        if allowance.lexing_seconds > limits.COLOUR_SECONDS:
            return
        if not allowance.take_colour(sum(map(len, text.split("\n")[:last_line]))):
            return
        started = time.thread_time() - allowance.lexing_seconds
        for kind, value in _lex(text + "\n", language):
            first, *others = value.split("\n")
            self._lines[-1].append((first, _class_of(kind)))
            self._lines += [[(part, _class_of(kind))] for part in others]
            allowance.lexing_seconds = time.thread_time() - started
            if len(self._lines) > last_line or allowance.lexing_seconds > limits.COLOUR_SECONDS:
                break

    def of(self, number: int, shown: str) -> Tokens:
        """Return the tokens of a line, or one plain token if the diff shows other text for it."""
        tokens = self._lines[number - 1] if number <= len(self._lines) else []
        return tokens if "".join([text for text, _ in tokens]) == shown else [(shown, "")]


def _lexer_name(suffix: str, *languages: str | None) -> str | None:
    return next((each for each in languages if each in _PARSED), _BY_SUFFIX.get(suffix.lower()))


def _lex(text: str, language: str) -> Iterator[tuple[tuple[str, ...], str]]:
    parts = _markdown_parts(text) if language == "markdown" else [(text, language)]
    for part, part_language in parts:
        tokens = _lexer(part_language).get_tokens_unprocessed(part)
        yield from ((kind, value) for _, kind, value in tokens)


def _markdown_parts(text: str) -> Iterator[tuple[str, str]]:
    """Yield the frontmatter, prose and fenced code of a document, each with its language."""
    lines, end = text.split("\n")[:-1], frontmatter(text).last_line
    kinds = ["yaml"] * end + ["markdown"] * (len(lines) - end)
    for part in split_fences(lines[end:], end + 1):
        if isinstance(part, Fence):
            inside = [_lexer_name(part.tag, of_fence(part.tag)) or "text"] * len(part.lines)
            kinds[part.first_line - 2 : part.first_line + len(inside)] = ["text", *inside, "text"]
    for language, run in groupby(zip(kinds, lines, strict=False), itemgetter(0)):
        yield "".join(f"{line}\n" for _, line in run), language


@cache
def _lexer(language: str) -> Lexer:
    # Left on, handlecodeblocks lets a Markdown fence name any lexer.
    return get_lexer_by_name(language, handlecodeblocks=False)


@cache
def _class_of(kind: tuple[str, ...]) -> str:
    return next((name for family, name in _CLASSES.items() if kind[: len(family)] == family), "")
