"""The rules of rules/ and of a repository, on the sentences and lines that a change adds."""

import time
from collections.abc import Iterable, Iterator

from skillgate import limits
from skillgate.model import Gap
from skillgate.reading.sentences import Passage
from skillgate.scan.hits import Hit, introduced
from skillgate.scan.versions import Versions


def check(versions: Versions) -> Iterable[Hit | Gap]:
    return introduced(_search(versions, versions.removed), _search(versions, versions.added))


def _search(versions: Versions, passages: list[Passage]) -> Iterator[Hit | Gap]:
    """From the shortest document up, until the time runs out."""
    deadline = time.process_time() + limits.PATTERN_SECONDS
    passages = sorted(passages, key=lambda passage: len(passage.document.text))
    for start, passage in enumerate(passages):
        if time.process_time() > deadline:
            yield from {rest.document.gap("the text rules timed out") for rest in passages[start:]}
            return
        yield from versions.batch.searcher.search(passage)
