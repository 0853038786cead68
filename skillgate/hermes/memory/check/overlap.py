"""Entries that repeat one another, or give one preference two values."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from skillgate.analysis.reading.sentences import sentences
from skillgate.core.model import Finding
from skillgate.core.policy.memory import MemoryPolicy
from skillgate.hermes.memory import rules
from skillgate.hermes.memory.check import procedure
from skillgate.hermes.memory.check.lint import locate
from skillgate.hermes.memory.store import Entry

_WORD = re.compile(r"\w+(?:[./:-]\w+)*")
# In "tabs, not spaces" and "short rather than long", the second value is the rejected one.
_REJECTED = re.compile(r"\b(?:not|never|no|rather than|instead of|over|dislikes|hates)\b[^,]*")
_SAME_SHARE = 0.85


@dataclass(frozen=True)
class _Reading:
    entry: Entry
    words: frozenset[str]
    values: dict[str, frozenset[str]]  # by what they are the value of


def overlaps(entries: Sequence[Entry], policy: MemoryPolicy) -> Iterator[Finding]:
    """Give one finding for each entry that repeats or contradicts an earlier one."""
    readings = [_read(entry) for entry in entries]
    for index, later in enumerate(readings):
        for earlier in readings[:index]:
            if clash := _clash(earlier, later):
                places = (locate(reading.entry, policy) for reading in (later, earlier))
                yield rules.finding(*clash, *places)
                break


def _clash(one: _Reading, other: _Reading) -> tuple[str, str] | None:
    for subject in sorted(one.values.keys() & other.values.keys()):
        first, second = one.values[subject], other.values[subject]
        if not (first <= second or second <= first):
            # Only a topic's name is ours to print: any other subject is the entry's own text.
            what = subject if subject in rules.table("overlap")["topics"] else "one thing"
            return "memory-competing", f"Two entries disagree about {what}."
    shared, every = one.words & other.words, one.words | other.words
    if one.entry.text == other.entry.text or len(shared) >= max(1, _SAME_SHARE * len(every)):
        return "memory-duplicate", "Two entries say the same."
    return None


def _read(entry: Entry) -> _Reading:
    text = rules.plain(entry.text).lower()
    values: dict[str, frozenset[str]] = {}
    if not procedure.states_policy(text):
        for _, sentence in chain.from_iterable(map(sentences, re.split(r";\s|\n", text))):
            for subject, value in dict(_topics(sentence)).items() or _assignment(sentence):
                values[subject] = values.get(subject, frozenset()) | value
    return _Reading(entry, _content_words(text), values)


def _topics(sentence: str) -> Iterator[tuple[str, frozenset[str]]]:
    wanted = _REJECTED.sub("", sentence)
    for name, topic in rules.table("overlap")["topics"].items():
        if rules.compiled(topic["about"]).search(sentence):
            chosen = {value for value in topic["values"] if rules.compiled(value).search(wanted)}
            if chosen:
                yield name, frozenset(chosen)


def _assignment(sentence: str) -> Iterator[tuple[str, frozenset[str]]]:
    if match := rules.pattern("overlap", "assignment").match(sentence.rstrip(".;!")):
        subject = _content_words(match[1])
        if subject & rules.words("overlap", "single_valued") or "prefer" in match[1]:
            yield "= " + " ".join(sorted(subject)), _content_words(match[2])


def _content_words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text.replace("'s", ""))) - rules.words("overlap", "filler")
