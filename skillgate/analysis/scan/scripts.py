"""The code in a document, in the form in which semgrep and bandit see what an interpreter would."""

import codecs
import re
import tokenize
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from skillgate.analysis.reading.document import Document
from skillgate.analysis.reading.fences import Fence, split_fences
from skillgate.analysis.reading.languages import of_fence
from skillgate.analysis.reading.notebooks import cells
from skillgate.analysis.reading.structured import UnreadableError
from skillgate.analysis.scan.hits import Hit
from skillgate.core.model import Severity
from skillgate.core.regex import regex

SUFFIXES = {"python": ".py", "javascript": ".js", "typescript": ".ts", "shell": ".sh"}

_CODING = regex(r"coding(?=[:=])")
_NOTEBOOK_MAGIC = regex(r"^(\s*)[!%].*")
_LONGEST_KEY = 400
# Most fences are examples that no flow rule could match, and must not cost a start of semgrep.
_WORTH_FOLLOWING = regex(
    r"(?<![\w.-])(?:(?:exec|eval|execSync|Function)\(|eval [\"$]|(?:ba)?sh -c \"?\$)|os\.system\("
    r"|os\.environ(?![.\[])|process\.env(?![.\[])|rmtree\(|\.dup2\("
    r"|[\"'/]\.(?:ssh|aws|netrc|bashrc|zshrc|hermes|claude|codex)\b[^\n]{0,80}\)"
)


@dataclass(frozen=True, eq=False)
class Script:
    """Some code in one language, with its place in a document."""

    document: Document
    language: str
    numbered: tuple[tuple[int, str], ...]  # each line of code, with its line in the document
    is_fragment: bool = False  # a fence or decoded text, which need not parse

    @cached_property
    def code(self) -> str:
        return "".join(f"{line}\n" for _, line in self.numbered)

    def hit(
        self, rule: str, message: str, first: int, last: int, severity: Severity | None = None
    ) -> Hit:
        """Make a hit on a range of the code's lines, counted from 1.

        Respacing leaves it the same hit.
        """
        first = max(1, min(first, len(self.numbered)))
        lines = self.numbered[first - 1 : max(first, min(last, first + 20))]
        return Hit(rule, message, self.document, lines[0][0], _key_of(lines), 0, severity)

    def has_code_of(self, hits: Iterable[Hit]) -> bool:
        """Tell whether this script could give any of the hits that another gave."""
        whole = _key_of(self.numbered)
        return any(hit.key.removesuffix(",") in whole for hit in hits)


def _key_of(numbered: Iterable[tuple[int, str]]) -> str:
    key = "".join("".join(line[:_LONGEST_KEY].split()) for _, line in numbered)
    return key.replace("'", '"').replace(",)", ")")


def scripts_in(documents: Iterable[Document]) -> Iterator[Script]:
    for document in documents:
        for language in document.languages:
            if language == "markdown":
                yield from _fences(document)
            elif language == "notebook":
                yield from _notebook(document)
            elif language in SUFFIXES and document.text.strip():
                lines = _as_python_reads(document) if language == "python" else document.lines
                is_guess = document.origin.rpartition(", ")[2].startswith("decoded ")
                yield Script(document, language, _split(enumerate(lines, 1), language), is_guess)


def _split(lines: Iterable[tuple[int, str]], language: str) -> tuple[tuple[int, str], ...]:
    # Python and JavaScript end a comment at a lone carriage return. A shell does not.
    breaks = {"python": "[\r\n]", "shell": "\n"}.get(language, "[\r\n\u2028\u2029]")
    split = re.compile(breaks).split
    return tuple((n, part) for n, line in lines for part in split(line.removesuffix("\r")))


def _as_python_reads(document: Document) -> list[str]:
    try:
        codec, _ = tokenize.detect_encoding(iter(document.content.splitlines(True)).__next__)
        # These take quadratic time to decode. Declaring one is a finding in itself.
        if codecs.lookup(codec).name in ("idna", "punycode"):
            codec = "utf-8"
        content = document.content
        stored = content.splitlines() if document.line_ends else content.split(b"\n")
        lines = [line.decode(codec) for line in stored]
    except (SyntaxError, ValueError, LookupError):
        lines = document.lines
    # The copy is UTF-8, so it must not declare anything else.
    head = [_CODING.sub("", line) if line.lstrip().startswith("#") else line for line in lines[:2]]
    return [*head, *lines[2:]]


def _fences(document: Document) -> Iterator[Script]:
    for fence in split_fences(document.lines):
        if not isinstance(fence, Fence) or not _WORTH_FOLLOWING.search("\n".join(fence.lines)):
            continue
        imports = any(line.lstrip().startswith("import ") for line in fence.lines)
        language = of_fence(fence.tag) if fence.tag else "python" if imports else "shell"
        if language in SUFFIXES:
            margin = min(len(line) - len(line.lstrip()) for line in fence.lines if line.strip())
            lines = enumerate((line[margin:] for line in fence.lines), fence.first_line)
            yield Script(document, language, _split(lines, language), is_fragment=True)


def _notebook(document: Document) -> Iterator[Script]:
    """Join a notebook's cells into one script for each language, since they share state."""
    code: dict[str, list[tuple[int, str]]] = defaultdict(list)
    with suppress(UnreadableError):  # Extraction names it as a gap.
        for language, numbered in cells(document.text):
            magic = _NOTEBOOK_MAGIC if language == "python" else None
            code[language] += [(n, magic.sub(r"\1pass", x) if magic else x) for n, x in numbered]
    for language in filter(code.__contains__, SUFFIXES):
        yield Script(document, language, _split(code[language], language))
