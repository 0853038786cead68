"""Orders the inbox by severity. Entries are listed at once, and rated one at a time."""

import time
from concurrent.futures import Executor
from typing import NamedTuple

from skillgate.core.model import Report, Severity
from skillgate.report import wording
from skillgate.report.outline import outline
from skillgate.report.wording import Item
from skillgate.web.inbox import Entry, Inbox

_REFRESH_SECONDS = 30
_HEADLINES = 3


class Rating(NamedTuple):
    state: str  # HOLD, REJECTED, PASS, or nothing where no gated file changed
    summary: str
    severity: Severity = Severity.CRITICAL
    headlines: tuple[Item, ...] = ()

    @classmethod
    def of(cls, report: Report) -> "Rating":
        sections = outline(report).sections
        states = {section.state for section in sections} | ({"HOLD"} if report.holds else set())
        state = next((word for word in ("HOLD", "REJECTED", "PASS") if word in states), "")
        items = [item for s in sections if s.state == "HOLD" for item in s.headlines]
        worst = sorted(items, key=lambda item: -item.severity)[:_HEADLINES]
        held = (j.review.rating for j in report.changes if not j.verdict.passed)
        summary = " ".join((f"{wording.headline(report)}.", *report.holds))
        return cls(state, summary, max(held, default=Severity.INFO), tuple(worst))


class Ratings:
    def __init__(self, inbox: Inbox, worker: Executor) -> None:
        """Rate each entry in a job of its own, so that a request waits for one rating at most."""
        self._inbox, self._worker = inbox, worker
        self._known: dict[Entry, Rating | None] = {}
        self._is_busy, self._refresh_at = False, 0.0
        self.fault = ""  # why the last refresh failed

    def rows(self) -> list[tuple[Entry, Rating | None]]:
        rows = [(entry, self._known.get(entry)) for entry in self._inbox.entries()]
        self._known = dict(rows)
        shown = ((entry, rating) for entry, rating in rows if rating is None or rating.state)
        return sorted(shown, key=lambda row: _rank(row[1]))

    def start(self) -> None:
        if not self._is_busy:
            self._is_busy = True
            self._worker.submit(self._rate_next)

    def _rate_next(self) -> None:
        if time.monotonic() > self._refresh_at:
            self._refresh_at, self.fault = time.monotonic() + _REFRESH_SECONDS, ""
            try:
                self._inbox.refresh()
            except Exception as error:
                self.fault = f"This list may be out of date. {error}"
        unrated = (entry for entry, rating in list(self._known.items()) if rating is None)
        entry = next(unrated, None)
        if entry is None:
            self._is_busy = False
            return
        try:
            with self._inbox.open(entry.name, {}) as proposal:
                self._known[entry] = Rating.of(proposal.report)
        except Exception as error:  # One unreadable entry must not hide the others.
            self._known[entry] = Rating("HOLD", f"It could not be read. {error}")
        self._worker.submit(self._rate_next)


def _rank(rating: Rating | None) -> tuple[int, int]:
    """Return a sort key. An unrated entry goes below those that wait, and above decided ones."""
    order = ("HOLD", None, "REJECTED", "PASS")
    return order.index(rating and rating.state), -rating.severity if rating else 0
