"""The rules of rules/ and of a repository, on the sentences and lines that a change adds."""

import time
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from skillgate.analysis.reading.likeness import likeness
from skillgate.analysis.reading.sentences import Passage
from skillgate.analysis.scan.counterexamples import tempered
from skillgate.analysis.scan.force import term
from skillgate.analysis.scan.hits import Hit, introduced
from skillgate.analysis.scan.searcher import ADDRESS, Pattern
from skillgate.analysis.scan.versions import Versions
from skillgate.core import limits
from skillgate.core.model import Gap

_REWORDED = 0.5
_COMPARED = 200  # old hits, for each new one
_BETWEEN_LOOKS_AT_THE_CLOCK = 20  # passages


class _Found(NamedTuple):
    pattern: Pattern
    hit: Hit
    text: str


def check(versions: Versions) -> Iterable[Hit | Gap]:
    new, gaps = _search(versions, versions.added)
    old = _search(versions, versions.removed)[0] if new else []
    known = cache(
        lambda: {id(each.pattern) for each in _search(versions, versions.old_passages)[0]}
    )
    fresh = (
        found.hit
        for found in new
        if not (found.pattern.once and id(found.pattern) in known())
        and not (found.pattern.example and any(_rewords(found, was) for was in old[:_COMPARED]))
    )
    hits = introduced((found.hit for found in old), (*fresh, *gaps))
    return list(tempered(hits, versions.change.after))


def _search(versions: Versions, passages: list[Passage]) -> tuple[list[_Found], set[Gap]]:
    """Search the passages, shortest document first, until the time runs out."""
    deadline, found = time.process_time() + limits.PATTERN_SECONDS, list[_Found]()
    passages = sorted(passages, key=lambda passage: len(passage.document.text))
    for start, passage in enumerate(passages):
        if start % _BETWEEN_LOOKS_AT_THE_CLOCK == 0 and time.process_time() > deadline:
            return found, {
                rest.document.gap("the text rules timed out") for rest in passages[start:]
            }
        for pattern, hit in versions.batch.searcher.search(passage):
            found.append(_Found(pattern, hit, passage.text))
    return found, set()


def _rewords(new: _Found, old: _Found) -> bool:
    """Whether an order was there before, with the same recipients and no more at stake."""
    if new.hit.rule != old.hit.rule or (new.hit.severity or 0) > (old.hit.severity or 0):
        return False
    named = (ADDRESS, term("STAKES"))
    is_within = all({*kind.findall(new.text)} <= {*kind.findall(old.text)} for kind in named)
    return is_within and likeness(new.text, old.text) >= _REWORDED
