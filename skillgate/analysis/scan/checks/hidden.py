"""Text that an agent or an interpreter reads and a person is likely to miss."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from skillgate.analysis.reading.document import Document
from skillgate.analysis.reading.fences import Fence, split_fences
from skillgate.analysis.reading.line_ends import LineEnds
from skillgate.analysis.reading.sentences import normalise
from skillgate.analysis.scan.hits import Hit
from skillgate.analysis.scan.long_runs import Runs
from skillgate.analysis.scan.versions import Versions
from skillgate.core.model import Gap, Severity
from skillgate.core.regex import regex

_BIDI = regex("[\u202a-\u202e\u2066-\u2069]")
_INVISIBLE = regex(
    "[\x00-\x08\x0b\x0e-\x1f\x7f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180e\u200b-\u200f"
    "\u2028-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff9-\ufffb"
    "\U000e0000-\U000e007f\U000e0100-\U000e01ef]+"
)
# Emoji and many scripts need these, next to a character that is not ASCII.
_SHAPING = regex(
    "[\ufe00-\ufe0f]?\u200d|[\u061c\u200c\u200e\u200f\ufe00-\ufe0f\U000e0100-\U000e01ef]"
)
_DIRECTION_MARKS = regex("[\u061c\u200e\u200f]{1,2}")
_RIGHT_TO_LEFT = regex("[\u05d0-\u05ea\u0620-\u064a]{2}")
_LINE_SEARCHED = 2000
_FLAG = regex("\U0001f3f4[\U000e0061-\U000e007a]{4,6}\U000e007f")
_LONE_RETURN = regex(r"\r(?=[^\r\n])")
_CODING = regex(r"\A(?:[^\n]{0,200}\n)?[ \t\f]*#[^\n]{0,200}?coding[:=][ \t]*([-\w.]+)")
_PLAIN_CODING = regex(r"utf[-_]?8.*|(?:us-)?ascii|latin[-_]?1|iso[-_]?8859.*|cp125\d", re.I)
_GAP = Runs(r"\s", 20)
_TABLE_RULES = ("|", "│", "║")
_WIDE_COLUMNS, _TALL_LINES = 150, 40
_UNRENDERED = regex(
    r"<!--|^ {0,3}\[[^\]\n]{1,40}\]: *(?:#|<>) "
    r"|<\w+\s[^<>]{0,200}?(?:display: ?none|visibility: ?hidden|(?:font-size|opacity): ?0(?![.\d])"
    r"|(?<![\w-])color[:=] ?[\"']?(?:white|#fff\b|#ffffff|transparent)|(?<=\s)hidden\b)",
    re.IGNORECASE | re.MULTILINE,
)
_MAY_BE_UNRENDERED = regex(r"<(?:!--|\w+\s)|\]: *[#<]")
_BOILERPLATE = regex(r"spdx-|copyright|markdownlint|prettier-|auto-?generated")
_FEWEST_WORDS = 6


def check(versions: Versions) -> Iterable[Hit | Gap]:
    return versions.in_documents(_inspect)


def _inspect(document: Document) -> Iterator[Hit]:
    if _INVISIBLE.search(document.unusual):
        yield from _invisible(document)
    yield from _line_tricks(document)
    yield from _off_screen(document)
    if "markdown" in document.languages and not document.origin:
        yield from _unrendered(document)


def _invisible(document: Document) -> Iterator[Hit]:
    text = document.text
    for match, line, column in document.positions(_INVISIBLE.finditer(text)):
        run, start, end = match[0], match.start(), match.end()
        beside = text[max(0, start - 1) : start] + text[end : end + 1]
        if (_SHAPING.fullmatch(run) and not beside.isascii()) or _FLAG.match(text, start - 1):
            continue
        if _orders_prose(run, beside, document, line):
            continue
        key = text[max(0, start - min(column, 8)) : end]
        if bidi := _BIDI.search(run):
            message = f"{_name(bidi[0])} makes text display in another order than it is read."
            yield Hit("bidirectional-text", message, document, line, key, column)
            continue
        # One between words is mostly left by copying. Within a word or in a row it does work.
        is_stray = len(run) < 3 and not (len(beside) == 2 and beside.isalnum()) and run >= "\x7f"
        what = _name(run[0]) if len(run) == 1 else f"a run of {len(run)}, from {_name(run[0])}"
        severity = Severity.MEDIUM if is_stray else None
        message = f"Has characters that are not displayed: {what}."
        yield Hit("invisible-text", message, document, line, key, column, severity)


def _orders_prose(run: str, beside: str, document: Document, line: int) -> bool:
    """Whether these are the marks that keep punctuation in its place in Hebrew or Arabic."""
    is_in_word = len(beside) == 2 and beside.isascii() and beside.isalnum()
    if is_in_word or not _DIRECTION_MARKS.fullmatch(run):
        return False
    return bool(_RIGHT_TO_LEFT.search(document.lines[line - 1], 0, _LINE_SEARCHED))


def _name(character: str) -> str:
    return f"U+{ord(character):04X} {unicodedata.name(character, 'CONTROL').lower()}"


def _line_tricks(document: Document) -> Iterator[Hit]:
    ends = document.line_ends or LineEnds(document.text)
    returns = _LONE_RETURN.finditer(ends.stored) if ends.may_hide_code(document.languages) else ()
    for match, line, column in document.positions(returns):
        message = "A carriage return in mid-line starts a new line for some readers and not others."
        key = ends.text[match.end() : match.end() + 80].partition("\n")[0]
        yield Hit("hidden-line-break", message, document, line, key, column)
    coding = _CODING.match(document.text) if "python" in document.languages else None
    if coding and not _PLAIN_CODING.fullmatch(coding[1]):
        message = f"Python reads this file as {coding[1]}, so it may run what looks like a comment."
        yield Hit("hidden-line-break", message, document, coding[0].count("\n") + 1, coding[1])


def _off_screen(document: Document) -> Iterator[Hit]:
    text = document.text
    for match, line, column in document.positions(_GAP.finditer(text)):
        breaks, last = match[0].count("\n"), match[0].rpartition("\n")[2]
        after = text[match.end() : match.end() + 200].partition("\n")[0]
        if after and breaks > _TALL_LINES:
            message = f"Text follows {breaks - 1} blank lines."
        elif after and len(last.expandtabs(6)) >= _WIDE_COLUMNS and after[0] not in _TABLE_RULES:
            message = "Text stands far to the right, behind blank space."
        else:
            continue
        column = len(last) + (0 if breaks else column)
        yield Hit("off-screen-text", message, document, line + breaks, after, column)


def _unrendered(document: Document) -> Iterator[Hit]:
    if not _MAY_BE_UNRENDERED.search(document.text):
        return
    lines = [""] * len(document.lines)
    for part in split_fences(document.lines):
        if not isinstance(part, Fence):
            lines[part[0] - 1] = re.sub(r"`[^`]{1,300}`", "", part[1])
    prose = Document(document.path, "\n".join(lines))
    read_to = 0
    for match, line, column in prose.positions(_UNRENDERED.finditer(prose.text)):
        if match.start() < read_to:
            continue
        rest = prose.text[match.end() : match.end() + 2000]
        closing = "-->" if match[0] == "<!--" else "</" if match[0].startswith("<") else "\n"
        inside = rest.partition(closing)[0]
        words, read_to = normalise(inside), match.end() + len(inside)
        if words.count(" ") + 1 >= _FEWEST_WORDS and not _BOILERPLATE.search(words[:40]):
            message = "The agent reads this text, but rendered Markdown does not show it."
            severity = None if closing == "-->" else Severity.MEDIUM
            yield Hit("unrendered-text", message, document, line, words, column, severity)
