"""Held changes in a few words: grouped by skill, and fit to be sent to a chat."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from skillgate.agents.review.desk import HeldCase
from skillgate.core.model import Review, Severity
from skillgate.core.text import count, visible
from skillgate.report import wording
from skillgate.report.markdown import escaping
from skillgate.report.sentences import Sentence

_SENTENCE_CHARACTERS = 200
# Hermes attaches the file that a message names after MEDIA:, and fetches its images, even in code.
# It takes any backtick for the end of code, and outside code it attaches files by their path.
_ACTS_IN_CHAT = re.compile(r"(?i)(?<=MEDIA):|(?<=!)\[|<(?=img)|`")


class Group(NamedTuple):
    """What waits for one skill of one home, the most severe first and then the oldest."""

    skill: str
    cases: list[HeldCase]

    @property
    def severity(self) -> Severity:
        return self.cases[0].judgement.review.severity

    @property
    def oldest(self) -> HeldCase:
        return min(self.cases, key=lambda case: case.item.held.time)

    @property
    def description(self) -> str:
        if len(self.cases) == 1:
            return self.cases[0].description
        states = Counter(map(_state, self.cases))
        return ", ".join(f"{number} {state}" for state, number in sorted(states.items()))


def groups(cases: Iterable[HeldCase]) -> list[Group]:
    ranked = sorted(cases, key=lambda case: (-case.judgement.review.severity, case.item.held.time))
    # A record that no longer applies knows only its skill's name, and not the skill's category.
    known = {name.rpartition("/")[2]: name for name in sorted(map(skill, ranked), key=len)}
    found: dict[tuple[object, str], list[HeldCase]] = {}
    for case in ranked:
        name = skill(case)
        name = known.get(name, name) if _is_bare_record(case) else name
        found.setdefault((case.home.path, name), []).append(case)
    return [Group(name, members) for (_, name), members in found.items()]


def skill(case: HeldCase) -> str:
    """Return what a person would call the thing that is changed."""
    record, path = case.item.record, case.item.held.unit.path
    if record and _is_bare_record(case):
        return next(iter(record.skills), path)
    return path.removeprefix("skills/")


def _is_bare_record(case: HeldCase) -> bool:
    record = case.item.record
    return record is not None and case.item.held.unit.path == case.home.name(record.path)


def _state(case: HeldCase) -> str:
    if case.item.stale:
        return "stale"
    return "to reject" if case.item.obstacles else "to review"


def sentences(review: Review, most: int) -> list[str]:
    """List what a reviewer should know first, each as a line of Markdown."""
    items = wording.observed(review).flagged
    # A line here has no room for an act's details, so each that matters gets a line of its own.
    details = (
        detail for item in items for detail in item.details if detail.severity > Severity.LOW
    )
    by_severity = sorted((*items, *details), key=lambda item: -item.severity)
    # A long line is cut short, so the members of a list get their own lines too.
    every = (words for item in by_severity for words in item.parts or (item.sentence,))
    flagged = list(dict.fromkeys(every))
    said = [sentence(words) for words in flagged[:most]]
    if rest := len(flagged[most:]):
        said.append(f"And {rest} more.")
    if review.gaps:
        said.append(f"{count(len({gap.path for gap in review.gaps}), 'file')} not analysed.")
    return said or [
        wording.NOTHING_FLAGGED if wording.nothing_flagged(review) else "Read the diff."
    ]


def sentence(words: Sentence) -> str:
    # Our own messages quote in backticks, which `escaping` would set as code in any case.
    start, end = (_shortened(text.replace("`", "")) for text in (words.start, words.end))
    shown = Sentence(_inert(start), _inert(_shortened(words.value)), _inert(end))
    return escaping.sentence(shown).removesuffix(".") + "."


def code(text: str) -> str:
    return escaping.code(_inert(text))


def fence(rows: Sequence[str]) -> str:
    return escaping.fence(map(_inert, rows), "diff")


def _shortened(text: str) -> str:
    return text if len(text) <= _SENTENCE_CHARACTERS else f"{text[:_SENTENCE_CHARACTERS]}…"


def _inert(text: str) -> str:
    # An accent shows a skill's many backticks legibly, where spelling them out would not.
    return _ACTS_IN_CHAT.sub(
        lambda mark: "\u02cb" if mark[0] == "`" else f"<U+{ord(mark[0]):04X}>", visible(text)
    )
