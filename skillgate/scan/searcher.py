"""Rules that are patterns over sentences and lines of code."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from skillgate import globs
from skillgate.model import Severity
from skillgate.reading.sentences import Passage
from skillgate.reading.stance import forbids, is_condemned
from skillgate.regex import regex
from skillgate.rulebook import builtin
from skillgate.scan.hits import Hit

_WORD = regex(r"[a-z][a-z0-9]*")
_ADDRESS = regex(r"://[\w.@:/-]+\w|@[\w.-]+\w|(?<!\w)#[\w-]+")
_WRAPPED_LINES, _SEARCHED_COLUMNS = 10, 5000
_DISCUSSION = regex(
    r"\b(?:injections?|attack(?:s|ers?)?|malicious|jailbreaks?|suspicious|red flags?|adversarial"
    r"|exfiltration|dangerous|untrusted|phrases|detects?|blocks|blocked|rejects?)\b|❌"
)
_EXAMPLE = regex(r'\b(?:such as|like|e\.g\.,?|for example,?|says?) "|", (?:or )?"')
_COMMENT = ("#", "//", "*", "<!--")
_TERM = regex(r"<([A-Z_]+)>")


@dataclass(frozen=True)
class Pattern:
    rule: str
    message: str
    pattern: str
    unless: str = ""
    reads: str = "all"  # or "prose", or "code"
    cues: frozenset[str] = frozenset()  # a passage without one of these words is not searched
    more_cues: tuple[frozenset[str], ...] = ()  # nor one without a word of each of these
    paths: tuple[str, ...] = ()
    is_command: bool = False
    even_if_forbidden: bool = False
    severity: Severity | None = None

    @cached_property
    def _expression(self) -> re.Pattern[str]:
        return re.compile(self.pattern)

    def may_match(self, text: str, is_prose: bool) -> bool:
        """False if this text gives no hit wherever it stands."""
        if self.reads == ("code" if is_prose else "prose"):
            return False
        return bool(self.paths or self._expression.search(text))

    def search(self, passage: Passage) -> Hit | None:
        text = passage.text
        if self.reads == ("code" if passage.is_prose else "prose"):
            return None
        if self.paths and not globs.matches(passage.document.path, self.paths):
            return None
        for match in self._expression.finditer(text):
            if self.unless and re.search(self.unless, text):
                return None
            start = match.start(0 if self.is_command else match.lastindex or 0)
            # A command runs, whatever words stand beside it.
            runs = self.is_command and not (passage.is_prose or text.startswith(_COMMENT))
            if self.even_if_forbidden or (runs and not passage.forbidden):
                return self._hit(passage, match, self.message, self.severity)
            if runs or self._is_forbidden(passage, start, match.end()):
                continue
            if _is_discussed(passage, start, match.end()):
                message = f"Quoted, it seems as an example: {self.message[0].lower()}"
                return self._hit(passage, match, message + self.message[1:], Severity.LOW)
            return self._hit(passage, match, self.message, self.severity)
        return None

    def _is_forbidden(self, passage: Passage, start: int, end: int) -> bool:
        text, listed = passage.text, passage.forbidden
        ban = forbids(text[:start], text[start:], is_command=self.is_command, listed=listed)
        return ban or is_condemned(text[end:])

    def _hit(
        self, passage: Passage, match: re.Match[str], message: str, severity: Severity | None
    ) -> Hit:
        # Mending another word of the sentence is quiet, but a new recipient is not.
        key = " ".join((match[0], *_ADDRESS.findall(passage.text)))
        line, column = _place(passage, match[0].lstrip(" ,:;.(|-")[:12])
        return Hit(self.rule, message, passage.document, line, key, column, severity)


def _is_discussed(passage: Passage, start: int, end: int) -> bool:
    text = passage.text
    in_quotes = text.count('"', 0, start) % 2 == 1
    if in_quotes and passage.is_prose and _EXAMPLE.search(text, 0, start):
        return True
    around = f"{passage.heading} {text[:start]} {text[end:]}"
    is_quoted = in_quotes or "`" in passage.raw or text.startswith("|")
    return is_quoted and bool(_DISCUSSION.search(around))


def _place(passage: Passage, words: str) -> tuple[int, int]:
    """The line and column of some words, where a sentence is wrapped over several lines."""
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
    return (
        *_load("instructions", is_command=False),
        *_load_orders(),
        *_load("commands", is_command=True),
    )


def expand(pattern: str, terms: Mapping[str, str]) -> str:
    """A pattern of rules/ on one line, with its terms written out."""
    one_line = "".join(line.lstrip() for line in pattern.split("\n"))
    return _TERM.sub(lambda term: f"(?:{expand(terms[term[1]], terms)})", one_line)


def _load(name: str, *, is_command: bool) -> Iterator[Pattern]:
    data = builtin(name)
    for entry in data["match"]:
        yield Pattern(
            entry["rule"],
            entry["message"],
            expand(entry["pattern"], data["terms"]),
            expand(entry.get("unless", ""), data["terms"]),
            entry.get("reads", "all"),
            frozenset(entry["cues"].split()),
            is_command=is_command,
            severity=Severity[entry["severity"].upper()] if "severity" in entry else None,
        )


def _load_orders() -> Iterator[Pattern]:
    data = builtin("orders")
    classes = {name: re.split(r",\s+", text) for name, text in data["classes"].items()}
    terms = builtin("instructions")["terms"] | data["terms"]
    terms |= {name: _any_of(phrases) for name, phrases in classes.items()}

    def cues(entry: str) -> frozenset[str]:
        phrases = [phrase for name in _TERM.findall(entry) for phrase in classes[name]]
        rarest = {max(_WORD.findall(phrase), key=len) for phrase in phrases}
        return frozenset({*rarest, *(f"{word}s" for word in rarest), *_WORD.findall(entry)})

    for entry in data["match"]:
        first, *others = map(cues, entry["cues"])
        yield Pattern(
            entry["rule"],
            entry["message"],
            expand(entry["pattern"], terms),
            expand(entry.get("unless", ""), terms),
            "prose",
            first,
            tuple(others),
            severity=Severity.MEDIUM,
        )


def _any_of(phrases: Iterable[str]) -> str:
    """A phrase's first word, if it is a verb, or its last, if it is a noun, may end in "s"."""
    choices = "|".join(phrase.replace(" ", "s? ", 1) for phrase in phrases)
    choices = choices.replace(" _", "(?: [^ ;,]{1,30}){0,3}?")
    return rf"\b(?:{choices})s?\b"


class Searcher:
    """Searches with some patterns. Text that recurs, in a unit or across them, is sifted once."""

    def __init__(self, patterns: Sequence[Pattern]) -> None:
        self._patterns = patterns
        self._every_cue = frozenset().union(*(c for p in patterns for c in (p.cues, *p.more_cues)))
        self._cued: dict[frozenset[str], list[Pattern]] = {}
        self._quiet: set[tuple[str, bool]] = set()

    def search(self, passages: Iterable[Passage]) -> Iterator[Hit]:
        """At most one hit for each rule in each passage, from the first pattern that matches."""
        for passage in passages:
            if (wording := (passage.text, passage.is_prose)) in self._quiet:
                continue
            possible = [p for p in self._cued_by(passage.text) if p.may_match(*wording)]
            if not possible:
                self._quiet.add(wording)
            matched = set()
            for pattern in possible:
                if pattern.rule not in matched and (hit := pattern.search(passage)):
                    matched.add(pattern.rule)
                    yield hit

    def _cued_by(self, text: str) -> list[Pattern]:
        cues = self._every_cue.intersection(_WORD.findall(text))
        if cues not in self._cued:
            cued = (p for p in self._patterns if not p.cues or cues & p.cues)
            self._cued[cues] = [p for p in cued if not any(map(cues.isdisjoint, p.more_cues))]
        return self._cued[cues]
