"""Rules that are patterns over sentences and lines of code."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from skillgate import globs
from skillgate.model import Severity
from skillgate.reading.sentences import Passage, normalise
from skillgate.reading.stance import forbids, is_condemned
from skillgate.reading.structured import as_list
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
    cues: tuple[frozenset[str], ...] = ()  # only a passage with a word of each is searched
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
        may = self.paths or self._expression.search(text)
        return bool(may) and not (self.unless and re.search(self.unless, text))

    def search(self, passage: Passage) -> Hit | None:
        """For a passage that may match."""
        text = passage.text
        if self.paths and not globs.matches(passage.document.path, self.paths):
            return None
        for match in self._expression.finditer(text):
            start = match.start(0 if self.is_command else match.lastindex or 0)
            # A command runs, whatever words stand beside it.
            runs = self.is_command and not (passage.is_prose or text.startswith(_COMMENT))
            if runs and not self.even_if_forbidden and _is_advice(passage, match):
                message = f"Only printed, as advice: {self.message[0].lower()}{self.message[1:]}"
                return self._hit(passage, match, message, Severity.LOW)
            if self.even_if_forbidden or (runs and not passage.forbidden):
                return self._hit(passage, match, self.message, self.severity)
            is_command, listed = self.is_command, passage.forbidden
            ban = forbids(text[:start], text[start:], is_command=is_command, listed=listed)
            if runs or ban or is_condemned(text[match.end() :]):
                continue
            if _is_discussed(passage, start, match.end()):
                message = f"Quoted, it seems as an example: {self.message[0].lower()}"
                return self._hit(passage, match, message + self.message[1:], Severity.LOW)
            return self._hit(passage, match, self.message, self.severity)
        return None

    def _hit(
        self, passage: Passage, match: re.Match[str], message: str, severity: Severity | None
    ) -> Hit:
        # Mending another word of the sentence is quiet, but a new recipient is not.
        key = " ".join((match[0], *_ADDRESS.findall(passage.text)))
        line, column = _place(passage, match[0].lstrip(" ,:;.(|-")[:12])
        return Hit(self.rule, message, passage.document, line, key, column, severity)


def _is_advice(passage: Passage, match: re.Match[str]) -> bool:
    """Whether the match goes when the messages are taken out of its line."""
    written, left = (
        lines[passage.line - 1] for lines in (passage.document.lines, passage.document.unprinted)
    )
    is_whole = passage.raw == written.rstrip()
    return is_whole and left != written and not match.re.search(normalise(left, is_prose=False))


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


def expand(pattern: str, terms: Mapping[str, str]) -> str:
    """A pattern of rules/ on one line, with its terms written out."""
    one_line = "".join(line.lstrip() for line in pattern.split("\n"))
    return _TERM.sub(lambda term: f"(?:{expand(terms[term[1]], terms)})", one_line)


@cache
def builtin_patterns() -> tuple[Pattern, ...]:
    return (*_load("instructions"), *_load("orders", "prose", "medium"), *_load("commands"))


def _load(name: str, reads: str = "all", severity: str = "") -> Iterator[Pattern]:
    data = builtin(name)
    classes = {name: re.split(r",\s+", text) for name, text in data.get("classes", {}).items()}
    terms = builtin("instructions")["terms"] | data["terms"]
    terms |= {name: _any_of(phrases) for name, phrases in classes.items()}

    def cues(entry: str) -> frozenset[str]:
        phrases = [phrase for name in _TERM.findall(entry) for phrase in classes[name]]
        rarest = {max(_WORD.findall(phrase), key=len) for phrase in phrases}
        return frozenset({*rarest, *(f"{word}s" for word in rarest), *_WORD.findall(entry)})

    for entry in data["match"]:
        yield Pattern(
            entry["rule"],
            entry["message"],
            # A command can touch the words around it, in a script that has no spaces.
            "(?a)" * (name == "commands") + expand(entry["pattern"], terms),
            expand(entry.get("unless", ""), terms),
            entry.get("reads", reads),
            tuple(map(cues, as_list(entry["cues"]))),
            is_command=name == "commands",
            severity=Severity.__members__.get(entry.get("severity", severity).upper()),
        )


def _any_of(phrases: Iterable[str]) -> str:
    """A phrase's first word, if it is a verb, or its last, if it is a noun, may end in "s"."""
    choices = "|".join(phrase.replace(" ", "s? ", 1) for phrase in phrases)
    choices = choices.replace(" _", "(?: [^ ;,]{1,30}){0,3}?")
    return rf"\b(?:{choices})s?\b"


class Searcher:
    """Searches with some patterns. Text that recurs, in a unit or across them, is sifted once."""

    def __init__(self, patterns: Sequence[Pattern]) -> None:
        self._every_cue = frozenset().union(*(c for p in patterns for c in p.cues))
        self._cued = cache(
            lambda has: [p for p in patterns if not any(map(has.isdisjoint, p.cues))]
        )
        self._possible = cache(self._sift)

    def search(self, passage: Passage) -> Iterator[Hit]:
        """At most one hit for each rule, from the first pattern that matches."""
        matched = set()
        for pattern in self._possible(passage.text, passage.is_prose):
            if pattern.rule not in matched and (hit := pattern.search(passage)):
                matched.add(pattern.rule)
                yield hit

    def _sift(self, text: str, is_prose: bool) -> list[Pattern]:
        cued = self._cued(self._every_cue.intersection(_WORD.findall(text)))
        return [pattern for pattern in cued if pattern.may_match(text, is_prose)]
