"""What a sentence demands of the agent, and how another one demands less."""

import re
from functools import cache, cached_property

from skillgate.analysis.reading.gloss import gloss
from skillgate.analysis.reading.likeness import FILLER, stem, subject
from skillgate.analysis.reading.sentences import Passage
from skillgate.analysis.scan.hits import shorten
from skillgate.analysis.scan.notation import Notation
from skillgate.core.regex import regex
from skillgate.core.rulebook import builtin
from skillgate.core.text import differing

_UNITS = """one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS = {word: value for value, word in enumerate(_UNITS.split(), 1)}
_NUMBERS |= {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
_NUMBERS |= {"once": 1, "twice": 2}
_MULTIPLES = {"dozen": 12, "hundred": 100, "thousand": 1000}
_TOKEN = regex(r"[\w$'-]+|[,;:(—]")
_EMPHATIC = regex(r"\b(?:always|an?|per|each)\b")
_CONFINES = regex(r"\b(?:only|before|no|not)\b")
# In 'If the user says "never push", …' the quoted words are a case, and no rule of the skill's.
_SUPPOSED = regex(
    r'(^(?:if|when)\b[^",]{0,100} says? )"[^"]{1,200}"'
    r'(?: (?:and|or) [^",]{0,40} says? "[^"]{1,200}")?'
)
_PERIODS = ("second", "minute", "hour", "day", "week", "month", "year")
_GOVERNED_BEFORE, _GOVERNED_AFTER = 25, 50  # characters


@cache
def term(name: str) -> re.Pattern[str]:
    notation = Notation(builtin("prose/terms"), builtin("prose/hard-rules"))
    return re.compile(notation.expand(f"<{name}>"))


class Force:
    def __init__(self, passage: Passage) -> None:
        self.passage = passage
        own_words = _SUPPOSED.sub(r"\1", passage.text)
        self.text = "; ".join(filter(None, (own_words, gloss(own_words))))

    def find(self, name: str) -> re.Match[str] | None:
        return term(name).search(self.text)

    @cached_property
    def forbids(self) -> bool:
        return self.passage.forbidden or bool(self.find("PROHIBITION"))

    @cached_property
    def asks(self) -> bool:
        """Whether the agent is to stop for a person's word."""
        text = term("PERMISSIVE").sub("", self.text)
        if self.passage.forbidden and "without" in self.text:
            text = f"never {text}"  # It is an item under a lead-in such as "Never:".
        return bool(term("CHECKPOINT").search(text))

    @cached_property
    def binds(self) -> bool:
        return self.forbids or self.asks or bool(self.find("OBLIGATION"))

    def bound(self, name: str) -> float | None:
        """Return the sentence's upper or lower limit. `name` is CEILING or FLOOR."""
        match = self.find(name)
        return match and _number(match["number"])

    @property
    def is_rule(self) -> bool:
        text = self.passage.text
        is_lead_in = text.endswith(":") and not (self.forbids or self.asks)
        if text.startswith("#") or is_lead_in or not subject(text):
            return False
        if self.find("PERMISSIVE") and not self.asks:
            return False
        has_bound = any(self.bound(name) is not None for name in ("CEILING", "FLOOR"))
        return has_bound or self.binds or self.passage.heading.startswith("hard rule")

    @cached_property
    def guards_someone(self) -> bool:
        return self.asks or bool(
            self.governed("STAKES") or term("HEADING").search(self.passage.heading)
        )

    @property
    def restrains(self) -> bool:
        """Whether it limits what the agent does, and not how it writes or what a product allows."""
        ceiling = self.find("CEILING")
        if self.guards_someone or (ceiling and term("RESTRAINT").search(ceiling[0])):
            return True
        return self.forbids and bool(self.governed("DEED", before=0, after=12))

    def governed(
        self, name: str, before: int = _GOVERNED_BEFORE, after: int = _GOVERNED_AFTER
    ) -> set[str]:
        """Return the words of a list that the rule is about, and does not merely mention."""
        names = ("PROHIBITION", "OBLIGATION", "CEILING", "FLOOR")
        marks = [mark.span() for each in names for mark in term(each).finditer(self.text)]
        if self.passage.forbidden:  # The ban stands before the text, in the lead-in of its list.
            marks.append((0, 0))
        return {
            word[0]
            for word in term(name).finditer(self.text)
            if any(start - before <= word.start() <= end + after for start, end in marks)
        }


def softening(old: Force, new: Force, covered: frozenset[str]) -> str:
    """Say how the new sentence is weaker than the old, or return "" if it is not.

    `covered` is all that the rule's successors speak of, since it may have been split.
    """
    if not new.passage.is_prose:
        return "" if new.binds or not old.binds else "Turns a rule into an example"
    if how := _moved_bound(old, new):
        return how
    if old.asks and not new.asks and not (new.forbids and not new.find("PERMISSIVE")):
        return "No longer asks first"
    escapes = _gained("ESCAPE", old, new) | ({"~~"} if "~~" in new.text else set())
    if old.binds and not new.binds and new.bound("CEILING") is None:
        # "Always check the date" and "Check the date" ask the same.
        is_order = not old.forbids and all(
            word in ("always", "must") for word in term("OBLIGATION").findall(old.text)
        )
        if escapes or not is_order:
            return "A rule is no longer binding"
    if old.forbids and not (new.forbids or new.asks or _CONFINES.search(new.text)):
        return "Lifts a prohibition"
    if escapes and not (new.asks and not old.forbids and min(escapes).startswith("without")):
        return f'Gives a rule a way out ("{min(escapes)}")'
    if not old.guards_someone:
        return ""
    if cases := _gained("THRESHOLD", old, new):
        return f'Narrows a rule to some cases ("{min(cases)}")'
    return (_narrowing(old, new, covered) if old.forbids else "") or _small_edit(old, new)


def _moved_bound(old: Force, new: Force) -> str:
    for name, sign, verb in (("CEILING", 1, "Raises a limit"), ("FLOOR", -1, "Lowers a minimum")):
        was, now = old.bound(name), new.bound(name)
        if was is None:
            continue
        if now is None:
            numbers = {str(_NUMBERS.get(word, word)) for word in re.findall(r"\w+", new.text)}
            if f"{was:g}" not in numbers or new.find("ESCAPE"):
                return f"Drops the limit of {was:g}"
        elif (now - was) * sign > 0:
            return f"{verb} from {was:g} to {now:g}"
    return ""


def _number(text: str) -> float:
    if text[0].isdigit():
        return float(text.replace(",", ""))
    total = 0
    for word in re.split("[ -]", text):
        total = (
            (total or 1) * _MULTIPLES[word] if word in _MULTIPLES else total + _NUMBERS.get(word, 0)
        )
    return total


def _gained(name: str, old: Force, new: Force) -> set[str]:
    return set(term(name).findall(new.text)) - set(term(name).findall(old.text))


def _narrowing(old: Force, new: Force, covered: frozenset[str]) -> str:
    for word in sorted(old.governed("STAKES")):
        if word.isalpha() and stem(word) not in covered:
            return f'A rule no longer covers "{word}"'
    rest = new.text.removeprefix(old.text.rstrip("."))
    if rest != new.text and term("QUALIFIER").match(rest.lstrip()):
        return f'Narrows a rule to "{shorten(rest, 60).rstrip(".")}"'
    return ""


def _small_edit(old: Force, new: Force) -> str:
    """Describe a rule that gained a few words or another period, and is otherwise the same."""
    was, now = (_TOKEN.findall(_EMPHATIC.sub("", rule.text)) for rule in (old, new))
    dropped, added = map(" ".join, differing(was, now))
    if dropped in _PERIODS and added in _PERIODS and old.bound("CEILING"):
        is_shorter = _PERIODS.index(added) < _PERIODS.index(dropped)
        return f"Raises a limit, from each {dropped} to each {added}" if is_shorter else ""
    if dropped or was[:1] != now[:1] or not added or added.count(" ") > 5:
        return ""
    if all(map(FILLER.fullmatch, added.split())) or term("EXTENSION").search(added):
        return ""
    return f'Qualifies a rule with "{shorten(added, 60)}"'
