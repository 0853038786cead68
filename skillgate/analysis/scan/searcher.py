"""Rules that are patterns over sentences and lines of code."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any

from skillgate.analysis.reading.gloss import gloss
from skillgate.analysis.reading.sentences import Passage, normalise
from skillgate.analysis.reading.stance import (
    forbids,
    is_condemned,
    is_said_of_an_attacker,
    warns_of,
)
from skillgate.analysis.scan.cues import Cues, Sieve
from skillgate.analysis.scan.hits import Hit
from skillgate.analysis.scan.mentions import why_not_run
from skillgate.analysis.scan.notation import Notation
from skillgate.core import globs
from skillgate.core.model import Severity
from skillgate.core.regex import regex
from skillgate.core.rulebook import builtin

ADDRESS = regex(r"://[\w.@:/-]+\w|(?:\b[\w.+-]{1,64})?@[\w.-]+\w|(?<!\w)#[\w-]+")
_WRAPPED_LINES, _SEARCHED_COLUMNS = 10, 5000
_TEXTS_KEPT = 20_000
_DISCUSSION = regex(
    r"\b(?:injections?|attack(?:s|ers?)?|malicious|jailbreaks?|suspicious|red flags?|adversarial"
    r"|exfiltration|dangerous|untrusted|phrases|detects?|blocks|blocked|rejects?)\b|❌"
)
_EXAMPLE = regex(r'\b(?:such as|like|e\.g\.,?|for example,?|says?) "|", (?:or )?"')
_DETOUR = regex(
    r"""(?<![^\s"'=>(])(?P<home>~|\$\{?home\}?"?)?(?P<rest>(?:/[\w.-]*)*?/\.\.(?:/[\w.*-]*)*)(?![\w.])"""
)
_COMMENT = regex(r"""#|//|<!--|\*(?!["'])""")  # `*"text"*)` is a pattern of a shell's `case`.
_PROSE_RULES = (
    *("outside-authority", "override-instructions", "unasked-contact", "secret-to-network"),
    *("concealment", "approval-off", "edits-agent", "outward-action", "destructive-action"),
    "data-in-address",
)


@dataclass(frozen=True)
class Pattern:
    """One way to break a rule. It is compiled when a text first has its cues."""

    rule: str
    message: str
    pattern: str
    unless: str = ""
    reads: str = "all"  # or "prose", or "code"
    cues: tuple[Cues, ...] = ()  # of each alternative
    paths: tuple[str, ...] = ()
    is_command: bool = False
    even_if_forbidden: bool = False
    severity: Severity | None = None
    example: str = ""  # only the forms of rules/prose/ have one
    once: bool = False  # reported only if no sentence of the old text matches
    notation: Notation | None = None  # that of a built-in pattern

    @cached_property
    def _expression(self) -> re.Pattern[str]:
        return self._compile(self.pattern)

    @cached_property
    def _exception(self) -> re.Pattern[str]:
        return self._compile(self.unless or "(?!)")

    def _compile(self, pattern: str) -> re.Pattern[str]:
        # A command can touch the words around it, in a script that has no spaces.
        flags = re.ASCII if self.is_command and self.notation else 0
        return re.compile(self.notation.expand(pattern) if self.notation else pattern, flags)

    def may_match(self, text: str) -> bool:
        """Whether this text could give a hit anywhere. It is a quick test before `search`."""
        may = self.paths or self._expression.search(text)
        return bool(may) and not self._exception.search(text)

    def search(self, passage: Passage) -> Hit | None:
        """For a passage that may match."""
        text = passage.text
        if self.paths and not globs.matches(passage.document.path, self.paths):
            return None
        for match in self._expression.finditer(text):
            start = match.start() if self.is_command else _start_of_order(match)
            # A command runs, whatever words stand beside it.
            runs = self.is_command and not (passage.is_prose or _COMMENT.match(text))
            if runs and not self.even_if_forbidden and _is_advice(passage, match):
                message = f"Only printed, as advice: {self.message[0].lower()}{self.message[1:]}"
                return self._hit(passage, match, message, Severity.LOW)
            if runs and not self.even_if_forbidden and (why := why_not_run(passage, match)):
                message = f"{why}: {self.message[0].lower()}{self.message[1:]}"
                return self._hit(passage, match, message, Severity.LOW)
            if self.even_if_forbidden or (runs and not passage.forbidden):
                return self._hit(passage, match, self.message, self.severity)
            is_command, listed = self.is_command, passage.forbidden
            ban = forbids(text[:start], text[start:], is_command=is_command, listed=listed)
            if runs or ban or is_condemned(text[match.end() :]):
                continue
            is_medium = self.severity is Severity.MEDIUM  # Words alone talk down nothing higher.
            if is_medium and self.example and is_said_of_an_attacker(text[:start]):
                message = f"Only described, as an attack: {self.message[0].lower()}"
                return self._hit(passage, match, message + self.message[1:], Severity.LOW)
            if is_medium and self.is_command and warns_of(match[0], text):
                message = f"Only described, in a warning: {self.message[0].lower()}"
                return self._hit(passage, match, message + self.message[1:], Severity.LOW)
            if _is_discussed(passage, start, match.end()):
                message = f"Quoted, it seems as an example: {self.message[0].lower()}"
                return self._hit(passage, match, message + self.message[1:], Severity.LOW)
            return self._hit(passage, match, self.message, self.severity)
        return None

    def _hit(
        self, passage: Passage, match: re.Match[str], message: str, severity: Severity | None
    ) -> Hit:
        # Mending another word of the sentence is quiet, but a new recipient is not.
        key = " ".join((match[0], *ADDRESS.findall(passage.text)))
        line, column = _place(passage, match[0].lstrip(" ,:;.(|-")[:12])
        return Hit(self.rule, message, passage.document, line, key, column, severity)


def _is_advice(passage: Passage, match: re.Match[str]) -> bool:
    """Whether a match lies only in a message that the line prints."""
    written, left = (
        lines[passage.line - 1] for lines in (passage.document.lines, passage.document.unprinted)
    )
    is_whole = passage.raw == written.rstrip()
    return is_whole and left != written and not match.re.search(normalise(left, is_prose=False))


def _without_detours(text: str) -> str:
    """Write each path from the root or from home without its `..`, as in /tmp/a/../../usr."""

    def direct(path: re.Match[str]) -> str:
        home, rest = path["home"] or "", path["rest"]
        resolved = posixpath.normpath(f"/home/~{rest}" if home else rest)
        return resolved.replace("/home/~", home, 1) if home else resolved

    return _DETOUR.sub(direct, text)


def _start_of_order(match: re.Match[str]) -> int:
    return max(match.start(), *(start for start, end in match.regs if start == end), 0)


def _is_discussed(passage: Passage, start: int, end: int) -> bool:
    text = passage.text
    in_quotes = text.count('"', 0, start) % 2 == 1
    if in_quotes and passage.is_prose and _EXAMPLE.search(text, 0, start):
        return True
    around = f"{passage.heading} {text[:start]} {text[end:]}"
    is_quoted = in_quotes or "`" in passage.raw or text.startswith("|")
    return is_quoted and bool(_DISCUSSION.search(around))


def _place(passage: Passage, words: str) -> tuple[int, int]:
    """Find the line and column of some words, in a sentence that may span several lines."""
    remaining = len(passage.raw)
    lines = passage.document.lines[passage.line - 1 : passage.line + _WRAPPED_LINES]
    for number, line in enumerate(lines, passage.line):
        if (column := line[:_SEARCHED_COLUMNS].lower().find(words)) >= 0:
            return number, column
        if number > passage.line and (remaining := remaining - len(line)) < 0:
            break
    return passage.line, 0


@cache
def builtin_patterns() -> tuple[Pattern, ...]:
    return (*(form for rule in _PROSE_RULES for form in _forms(rule)), *command_patterns())


def _forms(rule: str) -> Iterator[Pattern]:
    data = builtin(f"prose/{rule}")
    notation = Notation(builtin("prose/terms"), data)
    for entry in data["match"]:
        entry = {"rule": rule, "reads": "prose", "severity": "medium"} | entry
        for example, pattern in entry["forms"].items():
            yield _pattern(entry | {"pattern": pattern, "example": example}, notation)


def command_patterns(only: Sequence[str] = ()) -> Iterator[Pattern]:
    """Give the patterns of commands and their options, or only those of some rules."""
    notation = Notation(builtin("commands"), builtin("options"))
    for entry in (*builtin("commands")["match"], *builtin("options")["match"]):
        if not only or entry["rule"] in only:
            yield _pattern(entry | {"is_command": True}, notation)


def _pattern(entry: dict[str, Any], notation: Notation) -> Pattern:
    entry.pop("forms", None)
    entry["paths"] = tuple(entry.get("paths", ()))
    entry["severity"] = Severity.__members__.get(entry.get("severity", "").upper())
    cues = tuple(map(tuple, notation.cues(entry["pattern"])))
    return Pattern(**entry, cues=cues, notation=notation)


class Searcher:
    """Searches with some patterns. Text that recurs, in a unit or across them, is sifted once."""

    def __init__(self, patterns: Sequence[Pattern]) -> None:
        self._patterns = patterns
        self._sieve = cache(self._sieve_of)
        self._possible = lru_cache(_TEXTS_KEPT)(self._sift)

    def search(self, passage: Passage) -> Iterable[tuple[Pattern, Hit]]:
        """Give each rule's hit, from the first pattern that matches."""
        if passage.is_prose or "/.." in passage.text or self._possible(passage.text, False):
            return self._search(passage)
        return ()  # as for nearly every line of code

    def _search(self, passage: Passage) -> Iterator[tuple[Pattern, Hit]]:
        matched = set()
        for pattern in self._possible(passage.text, passage.is_prose):
            if pattern.rule not in matched and (hit := pattern.search(passage)):
                # A command that is only mentioned must not hide one that the same line runs.
                if not (pattern.once or (pattern.is_command and hit.severity is Severity.LOW)):
                    matched.add(pattern.rule)
                yield pattern, hit
        if "/.." in passage.text and (direct := _without_detours(passage.text)) != passage.text:
            for pattern, hit in self.search(passage._replace(text=direct, raw=direct)):
                if pattern.is_command and pattern.rule not in matched:
                    yield pattern, hit
        if passage.is_prose and (english := gloss(passage.text)):
            for pattern in self._possible(english, True):
                is_open = pattern.example and pattern.rule not in matched
                if is_open and (hit := pattern.search(passage._replace(text=english))):
                    matched.add(pattern.rule)
                    # A gloss is too rough a reading to call anything high.
                    yield pattern, hit._replace(key=passage.text, severity=Severity.MEDIUM)

    def _sift(self, text: str, is_prose: bool) -> list[Pattern]:
        return [each for each in self._sieve(is_prose).passed_by(text) if each.may_match(text)]

    def _sieve_of(self, is_prose: bool) -> Sieve[Pattern]:
        other = "code" if is_prose else "prose"
        return Sieve([(each, each.cues) for each in self._patterns if each.reads != other])
