"""Syntax colour for the lines of a diff."""

import re
from collections.abc import Iterator
from functools import cache

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Generic, Keyword, Name, Number, Operator, String

from skillgate import limits
from skillgate.model import File
from skillgate.report.lines import Allowance

Tokens = list[tuple[str, str]]  # text, and its class in report.css

# A fixed list, so that a file's name cannot choose among hundreds of lexers.
_LANGUAGES = {
    "bash": "sh zsh shell",
    "css": "css",
    "go": "go",
    "html": "html htm",
    "javascript": "js mjs cjs jsx",
    "json": "json jsonc",
    "markdown": "md markdown mdx",
    "powershell": "ps1 psm1",
    "python": "py pyw",
    "ruby": "rb",
    "rust": "rs",
    "toml": "toml",
    "typescript": "ts mts tsx",
    "xml": "xml xsd svg plist",
    "yaml": "yaml yml",
}
_BY_SUFFIX = {suffix: name for name, also in _LANGUAGES.items() for suffix in (name, *also.split())}
_BY_SHEBANG = {"python": "python", "node": "javascript", "sh": "bash"}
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
_FENCE = re.compile(r"\s*(`{3,}+|~{3,}+) *+(\w*+)[^`]*$")
_LONGEST_LINE = 5_000


class Colours:
    """The tokens of one side of a diff.

    The file is lexed from its top, because a hunk that starts inside a string would have its code
    coloured as text. Only classes come from the file: a line that the diff shows differently, as
    with a masked secret, is left plain.
    """

    def __init__(self, file: File | None, last_line: int, allowance: Allowance) -> None:
        self._lines: list[Tokens] = [[]]
        if file is None or file.size > limits.HIGHLIGHT_FILE_BYTES or allowance.spent:
            return
        text = (file.text or "").replace("\r\n", "\n")
        language = _language(file.name, text)
        if not last_line or not language or max(map(len, text.split("\n"))) > _LONGEST_LINE:
            return
        for kind, value in _lex(text + "\n", language):
            first, *others = value.split("\n")
            self._lines[-1].append((first, _class_of(kind)))
            self._lines += [[(part, _class_of(kind))] for part in others]
            if len(self._lines) > last_line or allowance.spent:
                break

    def of(self, number: int, shown: str) -> Tokens:
        tokens = self._lines[number - 1] if number <= len(self._lines) else []
        return tokens if "".join([text for text, _ in tokens]) == shown else [(shown, "")]


def _language(name: str, text: str) -> str | None:
    shebang = text.partition("\n")[0] if text.startswith("#!") else ""
    by_shebang = next((found for word, found in _BY_SHEBANG.items() if word in shebang), None)
    return _BY_SUFFIX.get(name.rpartition(".")[2].lower(), by_shebang)


def _lex(text: str, language: str) -> Iterator[tuple[tuple[str, ...], str]]:
    parts = _markdown_parts(text) if language == "markdown" else [(text, language)]
    for part, part_language in parts:
        tokens = _lexer(part_language).get_tokens_unprocessed(part)
        yield from ((kind, value) for _, kind, value in tokens)


def _markdown_parts(text: str) -> Iterator[tuple[str, str]]:
    """The frontmatter, prose and fenced code of a document, each with its language."""
    part: list[str] = []
    language, closer = "markdown", ""
    for index, line in enumerate(f"{row}\n" for row in text.split("\n")[:-1]):
        fence = _FENCE.match(line)
        if closer and line.strip().startswith(closer) and not line.strip().strip(closer[0]):
            following, closer = "markdown", ""
        elif index == 0 and line == "---\n":
            following, closer = "yaml", "---"
        elif fence and not closer:
            following, closer = _BY_SUFFIX.get(fence[2].lower(), "text"), fence[1]
        else:
            part.append(line)
            continue
        yield from (("".join(part), language), (line, "text"))
        part, language = [], following
    yield "".join(part), language


@cache
def _lexer(language: str) -> Lexer:
    # Left on, handlecodeblocks lets a Markdown fence name any lexer.
    return get_lexer_by_name(language, handlecodeblocks=False)


@cache
def _class_of(kind: tuple[str, ...]) -> str:
    return next((name for family, name in _CLASSES.items() if kind[: len(family)] == family), "")
