"""Commands that stand in a script or a data file, and that nothing there runs."""

import re
from functools import lru_cache

from skillgate.analysis.reading.comparisons import without_comparisons
from skillgate.analysis.reading.document import Document
from skillgate.analysis.reading.sentences import Passage, normalise
from skillgate.analysis.reading.stance import forbids
from skillgate.core.regex import regex

_WORD = regex(r"\w+")
_DATA = frozenset({"config", "data"})
_SCRIPTS = frozenset({"shell", "python", "javascript", "typescript", "other"})
# A string, up to the command. Plain words hold nothing that a shell could take as a command's end.
_WORDS_BEFORE = regex(
    r"""(?:^(?:- )?|["'\[,] ?|: )(?P<words>(?:[\w']+[,.:]? ){2,40})(?P<mark>`|\\?["'])?$"""
)
# A shell runs what is in backticks, so they are taken for Markdown only where no shell reads them.
_FOR_READERS = regex(r"(?:^|/)(?:evals?|tests?|fixtures)[/.]")
_PROSE_KEY = regex(r"""\b(?:description|expected\w*|prompt|notes?|reason|message|text)["']?: """)


def why_not_run(passage: Passage, match: re.Match[str]) -> str:
    """Say how a line only mentions the command that was matched, or return "" if it may run it."""
    languages = passage.document.languages
    if _DATA.issuperset(languages) and languages and _is_forbidden_in_words(passage, match):
        return "Only named, in a prohibition"
    if not _SCRIPTS.isdisjoint(languages) and _is_only_compared(passage, match):
        return "Only compared with"
    return ""


def _is_forbidden_in_words(passage: Passage, match: re.Match[str]) -> bool:
    text = passage.text
    before = _WORDS_BEFORE.search(text, max(0, match.start() - 400), match.start())
    # Only the first hit of a line is reported, so a ban must not excuse a later one.
    if not before or match.re.search(text, match.end()):
        return False
    is_for_readers = _FOR_READERS.search(passage.document.path) or _PROSE_KEY.search(text)
    if "$(" in text or ("`" in text and not is_for_readers):
        return False
    sentence = before["words"].rpartition(". ")[2]
    return forbids(sentence, text[match.start() :], is_command=True)


def _is_only_compared(passage: Passage, match: re.Match[str]) -> bool:
    written = passage.document.lines[passage.line - 1]
    left = _uncompared_lines(passage.document)[passage.line - 1]
    if passage.raw != written.rstrip() or left == written:
        return False
    # The command's own name must have gone with the string, and not only one of its arguments.
    left = normalise(left, is_prose=False)
    name = _WORD.findall(match[0])[:1]
    return not match.re.search(left) and set(name).isdisjoint(_WORD.findall(left))


@lru_cache(maxsize=4)
def _uncompared_lines(document: Document) -> list[str]:
    return without_comparisons(document.text).split("\n")
