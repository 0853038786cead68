"""Which versions have lost their signatures, as when their only reviewer has left the list.

The hook asks what `verify` asks. To check a signature takes a process, so ledger.json notes the
versions that have passed, for as long as the policy and its reviewers stay the same.
"""

import hashlib
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING

from skillgate.agents.ledger.ledger import Ledger
from skillgate.agents.ledger.records import Version
from skillgate.agents.ledger.units import POLICY
from skillgate.core.approval.reviewers import Reviewers
from skillgate.core.model import Standing

if TYPE_CHECKING:
    from skillgate.agents.ledger.evidence import Verifier


class Lapses:
    """One look at the signatures. Make another once the policy has changed."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        reviewers, now = ledger.authority.reviewers, time.time()
        dates_past = [moment for moment in _turning_points(reviewers) if moment <= now]
        self._terms = ledger.records.digest(POLICY), *map(str, reviewers.signers), *dates_past
        self._passed = set(ledger.records.passed)
        self._asked: set[str] = set()

    def of(self, version: Version) -> Standing | None:
        """Return the standing of a version, if it no longer passes."""
        self._asked.add(mark := self._mark(version))
        if mark in self._passed:
            return None
        if lapse := self._verifier.lapse(version):
            return lapse
        self._passed = (self._passed & self._in_use) | (self._passed & self._asked) | {mark}
        self._ledger.records.passed = sorted(self._passed)
        return None

    def _mark(self, version: Version) -> str:
        """Return what stands for a version, with its grounds and the terms that it is judged on."""
        grounds = version.unit.path, version.digest, version.statements, version.event.time
        return hashlib.sha256(ascii((grounds, self._terms)).encode()).hexdigest()[:16]

    @cached_property
    def _in_use(self) -> set[str]:
        return set(map(self._mark, self._ledger.records.signed.values()))

    @cached_property
    def _verifier(self) -> "Verifier":
        from skillgate.agents.ledger.evidence import Verifier  # Most questions never need it.

        return Verifier(self._ledger, None)


def next_turning_point(reviewers: Reviewers) -> float | None:
    """Return the next time at which a listed key begins or ceases to count."""
    now = time.time()
    return min((moment for moment in _turning_points(reviewers) if moment > now), default=None)


def _turning_points(reviewers: Reviewers) -> Iterator[float]:
    for signer in reviewers.signers:
        # A key still counts in the second that `valid-before` names.
        for option, delay in ("valid-after", 0), ("valid-before", 1):
            if not (stamp := signer.dated(option)):
                continue
            try:
                moment = datetime.strptime(stamp.ljust(14, "0"), "%Y%m%d%H%M%S")
            except ValueError:
                continue  # ssh-keygen accepts no signature under such a date.
            # The date is in local time, or with a Z in UTC. To look again at both does no harm.
            yield moment.timestamp() + delay
            yield moment.replace(tzinfo=UTC).timestamp() + delay
