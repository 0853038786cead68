"""Finding the reviewed version that a near copy was made from, so that less has to be read.

This only chooses what a report shows first. The verdict and the signature cover the whole change.
"""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from skillgate.core.model import Change, Revocations, Snapshot, UnitType
from skillgate.repo.trust.catalogue import Version, sketch_of
from skillgate.repo.trust.sources import Source

_VERSIONS_READ = 20


class Nearest(NamedTuple):
    step: Change  # from the reviewed version to the proposed one
    remark: str


def nearest(change: Change, sources: Iterable[Source], revoked: Revocations) -> Nearest | None:
    """Return the step from the most alike reviewed version, if it is under half of the change."""
    if change.unit.type is not UnitType.SKILL:
        return None
    lines, sketch = _lines(change.after), set(sketch_of(change.after).split())

    def likeness(candidate: tuple[Source, Version]) -> float:
        other = set(candidate[1].sketch.split())
        return len(sketch & other) / max(1, len(sketch | other))

    newest_first = ((s, version) for s in sources for version in reversed(s.reviewed_skills()))
    alike = sorted(filter(likeness, newest_first), key=likeness, reverse=True)
    found, limit = None, _distance(lines, _lines(change.baseline)) / 2
    for source, version in alike[:_VERSIONS_READ]:
        if version.digest == change.after.digest or source.doubt(version, revoked):
            continue
        state = source.mirror.files(version)
        if (distance := _distance(lines, _lines(state))) < limit:
            step = Change(change.unit, state.moved(change.after.root), change.after)
            found, limit = Nearest(step, _remark(source, version)), distance
    return found


def _lines(state: Snapshot) -> Counter[bytes]:
    return Counter(line for file in state.files for line in (file.content or b"").splitlines())


def _distance(one: Counter[bytes], other: Counter[bytes]) -> int:
    return (one - other).total() + (other - one).total()


def _remark(source: Source, version: Version) -> str:
    return (
        f"It is nearly {version.path or 'the skill'} of {source.name}, which "
        f"{', '.join(version.standing.reviewers)} approved in {version.commit[:12]}. What differs "
        "from that version is shown first. A signature covers the whole change."
    )
