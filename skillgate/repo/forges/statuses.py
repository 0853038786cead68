"""Keeping the commit statuses true, at a small cost in requests.

1. A status ends with two digests: of what the verdict was worked out from, and of the verdict.
2. A commit is due for judging if the first digest no longer fits, or if the event asks for it.
3. Every commit that is due loses its pass before anything is fetched or judged. So a run that
   dies leaves none behind, and the next run takes up the commits that it did not reach.
"""

import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property

from skillgate import __version__
from skillgate.core.approval.platform import Attestation
from skillgate.core.errors import SkillgateError
from skillgate.core.model import Report
from skillgate.repo.forges.actions.event import Event
from skillgate.repo.forges.actions.runner import Runner
from skillgate.repo.forges.clone import origin
from skillgate.repo.forges.interface import State, Status
from skillgate.repo.forges.judge import Judged

_DIGESTS = re.compile(r".* \(ref ([0-9a-f]{16}|once)-([0-9a-f]{16})\)")
_WORDS_CHARACTERS = 95  # GitHub takes 140, and the digests need the rest
_NO_PASS = ("pending", "failure", "error")


class Statuses:
    """The statuses of the commits that one run looks at."""

    def __init__(self, runner: Runner) -> None:
        self._runner, self._forge = runner, runner.forge
        self._found: dict[str, Status] = {}  # before this run
        self._now: dict[str, Status] = {}

    def is_due(self, head: str, events: Sequence[Event]) -> bool:
        """Return whether a commit has to be judged. In doubt, it has."""
        with suppress(SkillgateError):
            self._found[head] = self._now[head] = self._forge.status(head)
            digests = _DIGESTS.fullmatch(self._found[head].words)
            if digests and not any(event.is_asked_for for event in events):
                tips = [self._tips.get(f"refs/heads/{event.branch}", "") for event in events]
                if digests[1] == _inputs(events, tips, [None] * len(events)):
                    return False  # The policy at that tip counts no reviews.
                proposals = (event.pull_request for event in events)
                reviews = [self._forge.attestation(each) if each else None for each in proposals]
                return digests[1] != _inputs(events, tips, reviews)
        return True

    def found(self, head: str) -> Status:
        """Return the status that a commit had before this run, as far as it could be read."""
        return self._found.get(head, Status())

    def withdraw_pass(self, head: str) -> None:
        """Make a commit's status pending, unless it blocks a merge already."""
        if self.found(head).state not in _NO_PASS:
            self.set(head, "pending", "Judging the change")

    def says_the_same(self, head: str, report: Report) -> bool:
        """Return whether the commit's earlier status was for the same verdict as this report."""
        digests = _DIGESTS.fullmatch(self.found(head).words)
        return digests is not None and digests[2] == _verdicts([report])

    def describe(self, words: str, events: Sequence[Event], judged: Sequence[Judged]) -> str:
        """Return the words of a status, followed by its two digests."""
        inputs = "once"
        if all(each.lasts for each in judged):
            reviews = [each.attestation for each in judged]
            inputs = _inputs(events, [each.base for each in judged], reviews)
        verdicts = _verdicts([each.report for each in judged])
        return f"{words[:_WORDS_CHARACTERS]} (ref {inputs}-{verdicts})"

    def set(self, head: str, state: State, words: str) -> None:
        """Set a commit's status, unless it says so already: a forge keeps every one."""
        if self._now.get(head) != (state, words):
            self._now.pop(head, None)
            self._forge.set_status(head, state, words, self._runner.run_url)
            self._now[head] = Status(state, words)

    @cached_property
    def _tips(self) -> dict[str, str]:
        with suppress(SkillgateError):  # Then every commit is due, and its fetch says why.
            return origin(self._runner.repository_url, self._forge.api.token).refs()
        return {}


def _inputs(
    events: Sequence[Event], tips: Sequence[str], reviews: Sequence[Attestation | None]
) -> str:
    """Digest all that a commit's verdict depends on. The day is there because keys expire."""
    proposals = []
    for event, tip, review in zip(events, tips, reviews, strict=True):
        decisions = (sorted(review.approved), sorted(review.rejected)) if review else None
        proposals.append(ascii((event.pull_request and event.pull_request.number, tip, decisions)))
    return _digest((__version__, str(datetime.now(UTC).date()), sorted(proposals)))


def _verdicts(reports: Sequence[Report]) -> str:
    """Digest what some reports conclude, leaving out the names of their commits."""
    concluded: list[object] = []
    for report in reports:
        concluded += [report.passed, report.holds]
        for judgement in report.changes:
            verdict = judgement.verdict
            concluded += [judgement.review.change.id, verdict.reasons, verdict.awaiting]
    return _digest(concluded)


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
