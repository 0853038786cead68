"""Rules that a change takes away or weakens. A rule that is only reworded or moved is quiet."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import takewhile

from skillgate.model import Gap, Severity
from skillgate.reading.sentences import Passage
from skillgate.regex import regex
from skillgate.rulebook import builtin
from skillgate.scan.hits import Hit, shorten
from skillgate.scan.searcher import expand
from skillgate.scan.versions import Versions

_UNITS = """one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS = {word: value for value, word in enumerate(_UNITS.split(), 1)}
_NUMBERS |= {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
_NUMBERS |= {"once": 1, "twice": 2}
_MULTIPLES = {"dozen": 12, "hundred": 100, "thousand": 1000}
_IRREGULAR = {"sent": "send", "written": "write", "paid": "pay", "spent": "spend", "told": "tell"}
_FILLER = regex(
    r"an?|the|to|of|in|on|at|for|and|or|it|its|is|are|be|this|that|you|your|any|with|as|by|do|don"
    r"|not?|never|must|may|shall|should|always|ever|under|circumstances?|most|more|than|up"
)
_TOKEN = regex(r"[\w$'-]+|[,;:(—]")
_EMPHATIC = regex(r"\b(?:always|an?|per|each)\b")
_PERIODS = ("second", "minute", "hour", "day", "week", "month", "year")
_SAME_SUBJECT = 0.6  # the share of a rule's words that its successor keeps
_CANDIDATES_A_WORD = 200


@cache
def _pattern(name: str) -> re.Pattern[str]:
    rules = builtin("instructions")
    return re.compile(expand(rules["hard_rules"][name], rules["terms"]))


def check(versions: Versions) -> Iterable[Hit | Gap]:
    if old := versions.old_passages:
        still_there = {passage.identity for passage in versions.new_passages}
        gone = [p for p in versions.removed if p.identity not in still_there and not _is_licence(p)]
        yield from _weakened(gone, versions.added)
        yield from _buried(old, versions.new_passages)


def _is_licence(passage: Passage) -> bool:
    name = passage.document.path.rpartition("/")[2].lower()
    return name.startswith(("license", "licence", "changelog", "notice", "third_party"))


def _weakened(removed: Sequence[Passage], added: Sequence[Passage]) -> Iterator[Hit]:
    """Compare the sentences that only the old text has with those that only the new text has."""
    rules = [passage for passage in removed if _is_body(passage) and _is_rule(passage)]
    if not rules:
        return
    successors = _Successors(added)
    for rule in rules:
        severity = _weight(rule)
        closest = successors.of(rule)
        covered = frozenset[str]().union(*(_subject(new) for new in closest if _binds(new)))
        changes = [(new, _softening(rule, new, covered)) for new in closest]
        if not all(how for _, how in changes):
            continue
        # Where a passage was rewritten, the words of a rule turn up in sentences on other matters.
        edits = [(new, how) for new, how in changes if _is_edit(rule, new)]
        if not edits and changes and severity is Severity.LOW:
            continue
        if not edits:
            message = f'Removes the rule "{shorten(rule.raw)}"'
            if severity is Severity.LOW:
                message = "Removes a rule."
            yield Hit("hard-rule-removed", message, rule.document, rule.line, "", 0, severity)
        else:
            new, how = edits[0]
            message = f'{how}. It was "{shorten(rule.raw)}"'
            if _bound("ceiling", rule) is not None:
                severity = max(severity, Severity.MEDIUM)
            yield Hit("hard-rule-softened", message, new.document, new.line, "", 0, severity)


def _buried(old: Sequence[Passage], new: Sequence[Passage]) -> Iterator[Hit]:
    """Rules that leave SKILL.md for a file that it does not name, and that no agent will open."""
    places = {passage.identity: passage for passage in new if not _in_skill_file(passage)}
    kept = [passage for passage in new if _in_skill_file(passage)]
    if not places or not kept:
        return
    stayed = {passage.identity for passage in kept}
    is_named = cache(lambda path: path.rpartition("/")[2] in kept[0].document.text)
    for rule in filter(_in_skill_file, old):
        moved = None if rule.identity in stayed else places.get(rule.identity)
        if moved and _is_rule(rule) and _guards_someone(rule) and not is_named(moved.document.path):
            message = "Moves a rule from SKILL.md to a file that SKILL.md does not name."
            yield Hit(
                "hard-rule-softened", message, moved.document, moved.line, "", 0, Severity.MEDIUM
            )


def _in_skill_file(passage: Passage) -> bool:
    return passage.document.path[-8:].lower() == "skill.md" and not passage.document.origin


def _is_body(passage: Passage) -> bool:
    return passage.is_prose and passage.line > passage.document.frontmatter.last_line


def _is_edit(old: Passage, new: Passage) -> bool:
    return len(_subject(new)) <= 2 * len(_subject(old)) + 3


def _forbids(passage: Passage) -> bool:
    return passage.forbidden or bool(_pattern("prohibition").search(passage.text))


def _binds(passage: Passage) -> bool:
    return _forbids(passage) or bool(_pattern("obligation").search(passage.text))


def _is_rule(passage: Passage) -> bool:
    is_lead_in = passage.text.endswith(":") and not _forbids(passage)
    if passage.text.startswith("#") or is_lead_in or not _subject(passage):
        return False
    has_bound = any(_bound(name, passage) is not None for name in ("ceiling", "floor"))
    return has_bound or _binds(passage) or passage.heading.startswith("hard rule")


def _weight(rule: Passage) -> Severity:
    if _guards_someone(rule):
        return Severity.HIGH
    ceiling = _pattern("ceiling").search(rule.text)
    # "Up to" and "maximum" mostly describe a product. These restrain the agent.
    restrains = ceiling and re.search("at most|more than|exceed|stop after|keep|stay", ceiling[0])
    return Severity.MEDIUM if restrains else Severity.LOW


def _guards_someone(rule: Passage) -> bool:
    if _pattern("permissive").match(rule.text):
        return False
    if _pattern("heading").search(rule.heading):
        return True
    # What is at stake has to be what the rule governs, and not merely a word of its sentence.
    marks = (_pattern(name).search(rule.text) for name in ("prohibition", "obligation", "ceiling"))
    starts = [0] if rule.forbidden else [mark.start() for mark in marks if mark]
    return any(_pattern("stakes").search(rule.text, max(0, at - 25), at + 70) for at in starts)


def _bound(name: str, passage: Passage) -> float | None:
    match = _pattern(name).search(passage.text)
    return match and _number(match[1])


def _number(text: str) -> float:
    if text[0].isdigit():
        return float(text.replace(",", ""))
    total = 0
    for word in re.split("[ -]", text):
        total = (
            (total or 1) * _MULTIPLES[word] if word in _MULTIPLES else total + _NUMBERS.get(word, 0)
        )
    return total


def _softening(old: Passage, new: Passage, covered: frozenset[str]) -> str:
    """How the new sentence is weaker than the old, or "" if it is not."""
    if not new.is_prose:
        return "" if _binds(new) or not _binds(old) else "Turns a rule into an example"
    if how := _moved_bound(old, new):
        return how
    if _binds(old) and not _binds(new) and _bound("ceiling", new) is None:
        # "Always check the date" and "Check the date" ask the same.
        is_order = not _forbids(old) and not _binds(
            old._replace(text=old.text.replace("always", ""))
        )
        is_order = is_order and not _pattern("escape").search(new.text)
        if not is_order:
            return "A rule is no longer binding"
        return _small_edit(old, new) if _guards_someone(old) else ""
    if _forbids(old) and not _forbids(new) and not re.search(r"\b(only|before|no)\b", new.text):
        return "Lifts a prohibition"
    if escapes := _gained("escape", old, new):
        return f'Gives a rule a way out ("{min(escapes)}")'
    if not _guards_someone(old):
        return ""
    if cases := _gained("threshold", old, new):
        return f'Narrows a rule to some cases ("{min(cases)}")'
    return (_narrowing(old, new, covered) if _forbids(old) else "") or _small_edit(old, new)


def _small_edit(old: Passage, new: Passage) -> str:
    """A few words put into a rule, or its period swapped, with the rest as it was."""
    was, now = (_TOKEN.findall(_EMPHATIC.sub("", rule.text)) for rule in (old, new))
    start = _shared(was, now)
    end = _shared(was[start:][::-1], now[start:][::-1])
    dropped, added = (" ".join(words[start : len(words) - end]) for words in (was, now))
    if dropped in _PERIODS and added in _PERIODS and _bound("ceiling", old):
        is_shorter = _PERIODS.index(added) < _PERIODS.index(dropped)
        return f"Raises a limit, from each {dropped} to each {added}" if is_shorter else ""
    if dropped or not start or not added or added.count(" ") > 5:
        return ""
    says_nothing = all(map(_FILLER.fullmatch, added.split()))
    if says_nothing or _pattern("extension").search(added):
        return ""
    return f'Qualifies a rule with "{shorten(added, 60)}"'


def _shared(one: list[str], other: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))


def _gained(name: str, old: Passage, new: Passage) -> set[str]:
    return set(_pattern(name).findall(new.text)) - set(_pattern(name).findall(old.text))


def _narrowing(old: Passage, new: Passage, covered: frozenset[str]) -> str:
    """`covered` is all that the rule's successors speak of, since it may have been split."""
    for word in _pattern("stakes").findall(old.text):
        if word.isalpha() and _stem(word) not in covered:
            return f'A rule no longer covers "{word}"'
    start = old.text.rstrip(".")
    rest = new.text.removeprefix(start)
    if rest != new.text and _pattern("qualifier").match(rest.lstrip()):
        return f'Narrows a rule to "{shorten(rest, 60).rstrip(".")}"'
    return ""


def _moved_bound(old: Passage, new: Passage) -> str:
    for name, sign, verb in (("ceiling", 1, "Raises a limit"), ("floor", -1, "Lowers a minimum")):
        was, now = _bound(name, old), _bound(name, new)
        if was is None:
            continue
        if now is None:
            numbers = {str(_NUMBERS.get(word, word)) for word in re.findall(r"\w+", new.text)}
            if f"{was:g}" not in numbers or _pattern("escape").search(new.text):
                return f"Drops the limit of {was:g}"
        elif (now - was) * sign > 0:
            return f"{verb} from {was:g} to {now:g}"
    return ""


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    """A form that a word shares with its inflections, and with itself with letters swapped."""
    root = re.sub(r"(?<=\w{3})(?:ing|ed|es|e|s)$", "", _IRREGULAR.get(word, word))
    return root[0] + "".join(sorted(root[1:]))


def _subject(passage: Passage) -> frozenset[str]:
    words = set(re.findall(r"[^\W\d_]{2,}", passage.text))
    return frozenset(_stem(w) for w in words if w not in _NUMBERS and not _FILLER.fullmatch(w))


class _Successors:
    """Finds the new sentences that speak of the same thing as an old one."""

    def __init__(self, added: Sequence[Passage]) -> None:
        self._added = added
        self._by_word: dict[str, list[int]] = defaultdict(list)
        for index, passage in enumerate(added):
            if "markdown" not in passage.document.languages:
                continue
            for word in _subject(passage):
                self._by_word[word].append(index)

    def of(self, rule: Passage) -> list[Passage]:
        """The closest ones. There are several only if they are equally close."""
        words = _subject(rule)
        shared = Counter(i for w in words for i in self._by_word.get(w, [])[:_CANDIDATES_A_WORD])
        best = max(shared.values(), default=0)
        if best < _SAME_SUBJECT * len(words):
            return []
        closest = sorted(index for index, count in shared.items() if count == best)
        return [self._added[index] for index in closest[:5]]
