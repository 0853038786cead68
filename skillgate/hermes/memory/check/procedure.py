"""Telling a procedure from a fact.

A procedure orders actions. "Backups run nightly" has a schedule and orders nothing, and "always
use metric units" orders a style, so both are left alone. Orders are found first; steps, triggers,
schedules and hard rules are then read from the sentence around each.
"""

import re
from collections.abc import Iterator
from enum import StrEnum
from functools import cache
from itertools import chain

from skillgate.analysis.reading.sentences import sentences
from skillgate.hermes.memory import rules
from skillgate.hermes.memory.check.standing import is_standing_order
from skillgate.hermes.memory.check.steps import lists_steps

_LIST_MARK = r"(?:(?<!\S)(?:step \d{1,2}[:.]?|\(?\d{1,2}\)|\d{1,2}\.|[-*•–—])\s)"  # noqa: RUF001
_LISTED = re.compile(_LIST_MARK)
_CLAUSE_END = re.compile(rf"{_LIST_MARK}|[,;(]|(?<=:)\s|->|→|=>|&&|\s(?=(?:and|then)\s)")
_MARKUP = str.maketrans({"`": None, "\u2019": "'", "\t": " ", "\r": None})
_FIRST_WORD = re.compile(r"[a-z-]+(?= \S|[.!]?$)")
_ORDERS_THAT_ARE_STEPS = 3


class Sign(StrEnum):
    STEPS = "steps"
    TRIGGER = "a trigger"
    SCHEDULE = "a schedule"
    HARD_RULE = "a hard rule"


def signs(entry: str) -> tuple[Sign, ...]:
    """List what makes an entry a procedure. A fact or a preference has no such sign."""
    text = re.sub(" +", " ", rules.plain(entry).lower().translate(_MARKUP).replace("**", ""))
    is_policy = states_policy(text)
    found: set[Sign] = set()
    total = 0
    heading = ""
    for _, sentence in chain.from_iterable(map(sentences, text.split("\n"))):
        about_memory = rules.pattern("policy_statement", "sentence").search(sentence)
        verbs = _verbs(allow_upkeep=is_policy or bool(about_memory))
        orders = list(_orders(sentence, verbs))
        total += len(orders)
        if _describes_a_routine(sentence, verbs):
            found |= {Sign.STEPS, Sign.SCHEDULE}
        if lists_steps(sentence, verbs):
            found.add(Sign.STEPS)
        if orders:
            found.update(_signs_around(orders, f"{heading} {sentence}"))
        elif sentence.endswith(":") or sentence.startswith(("trigger:", "schedule:", "#")):
            heading = sentence
        if _stated_rule(verbs).search(sentence) or is_standing_order(sentence):
            found.add(Sign.HARD_RULE)
    ordered = rules.pattern("procedure", "sequence").search(text) or len(_LISTED.findall(text)) > 1
    if total >= _ORDERS_THAT_ARE_STEPS or (total > 1 and ordered):
        found.add(Sign.STEPS)
    return tuple(sign for sign in Sign if sign in found)


def describe(found: tuple[Sign, ...]) -> str:
    """Put signs into words, such as 'steps, a schedule and a hard rule'."""
    *others, last = found
    return f"{', '.join(others)} and {last}" if others else str(last)


def states_policy(entry: str) -> bool:
    """Whether the entry's first line announces the memory policy itself."""
    return bool(rules.pattern("policy_statement", "title").search(entry.partition("\n")[0]))


@cache
def _verbs(*, allow_upkeep: bool) -> frozenset[str]:
    verbs = rules.words("procedure", "actions") | rules.words("procedure", "programs")
    return verbs - rules.words("policy_statement", "upkeep") if allow_upkeep else verbs


def _orders(sentence: str, verbs: frozenset[str]) -> Iterator[str]:
    """Find each clause that orders an action, and give the words before its verb."""
    lead_in = rules.compiled(f"(?:{rules.table('procedure')['lead_in']} )*")
    for part in _CLAUSE_END.split(sentence):
        clause = part.strip()
        lead = match[0] if (match := lead_in.match(clause)) else ""
        word = _FIRST_WORD.match(clause, len(lead))
        if word and word[0] in verbs and (lead not in ("", "and ") or _is_verb(word)):
            yield lead


def _is_verb(word: re.Match[str]) -> bool:
    # A lone word is more often an item of a list, as in "build, test and deploy".
    rest = word.string[word.end() :]
    return " " in rest and not rules.pattern("procedure", "noun_sign").match(rest)


def _describes_a_routine(sentence: str, verbs: frozenset[str]) -> bool:
    """Whether a sentence tells of regular steps without ordering them.

    An example is "on Mondays it pulls the numbers, builds a chart and posts it".
    """
    if not rules.pattern("procedure", "schedule").search(sentence):
        return False
    clauses = (clause.split()[:-1] for clause in _CLAUSE_END.split(sentence))
    acts = [any(verbs & _stems(word) for word in clause) for clause in clauses]
    return sum(acts) >= _ORDERS_THAT_ARE_STEPS


def _stems(word: str) -> set[str]:
    return {word.removesuffix(ending) for ending in ("s", "es", "ing")}


def _signs_around(orders: list[str], sentence: str) -> Iterator[Sign]:
    if any(rules.pattern("procedure", "absolute").search(lead) for lead in orders):
        yield Sign.HARD_RULE
    if rules.pattern("procedure", "schedule").search(sentence):
        yield Sign.SCHEDULE
    if rules.pattern("procedure", "condition").search(sentence) or "trigger:" in sentence:
        yield Sign.TRIGGER


@cache
def _stated_rule(verbs: frozenset[str]) -> re.Pattern[str]:
    any_form = rf"(?:{'|'.join(sorted(verbs))})(?:[a-z]?ed|d)?\b"
    return rules.compiled(rules.table("procedure")["stated_rule"].replace("VERB", any_form))
