"""Says what each entry of the inbox changes. Entries are listed at once, and rated one by one."""

import time
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace
from typing import NamedTuple, Self

from skillgate.core.model import FileDiff, Report, Severity
from skillgate.report import wording
from skillgate.report.outline import Member, outline
from skillgate.report.wording import Item
from skillgate.web import layout, offers
from skillgate.web.inbox import Entry, GoneError, Inbox, Proposal

_REFRESH_SECONDS = 30
_HEADLINES = 3


class SmallEdit(NamedTuple):
    offer: offers.Offer
    html: str  # every line that it changes


class Rating(NamedTuple):
    state: str  # HOLD, REJECTED, PASS, or nothing where no gated file changed
    sentences: tuple[str, ...]
    severity: Severity = Severity.CRITICAL
    headlines: tuple[Item, ...] = ()
    small_edits: tuple[SmallEdit, ...] = ()  # either all of the entry's changes, or none
    stamp: str = ""
    cautions: tuple[str, ...] = ()  # what its own page would say above and below the small edits

    @classmethod
    def of(cls, name: str, proposal: Proposal) -> Self:
        report = proposal.report
        sections = outline(report).sections
        states = {section.state for section in sections} | ({"HOLD"} if report.holds else set())
        state = next((word for word in ("HOLD", "REJECTED", "PASS") if word in states), "")
        items = [item for s in sections if s.state == "HOLD" for item in s.headlines]
        worst = tuple(sorted(items, key=lambda item: -item.severity)[:_HEADLINES])
        held = (j.review.rating for j in report.changes if not j.verdict.passed)
        members = [member for section in sections for member in section.members]
        sentences = [f"{member.name}: {member.summary}." for member in members[:_HEADLINES]]
        if len(members) > 1 or state != "HOLD":
            sentences.append(f"{wording.headline(report)}.")
        small = _small_edits(name, proposal, members) if state == "HOLD" else ()
        severity = max(held, default=Severity.INFO)
        said, stamp = (*sentences, *report.holds), offers.stamp(report)
        return cls(state, said, severity, worst, small, stamp, proposal.cautions)


def _small_edits(name: str, proposal: Proposal, members: list[Member]) -> tuple[SmallEdit, ...]:
    report = proposal.report
    if report.holds or len(report.changes) > _HEADLINES:
        return ()
    if not all(j.verdict.signable and offers.is_small(j) for j in report.changes):
        return ()
    found = []
    for member in members:
        if not (offer := offers.offer(name, proposal, member)):
            return ()
        (judgement,) = member.judgements
        diffs = list(map(_without_the_rest, judgement.review.files))
        found.append(SmallEdit(offer, layout.small_edit(diffs, judgement)))
    return tuple(found)


def _without_the_rest(diff: FileDiff) -> FileDiff:
    return replace(diff, whole=list)


class Ratings:
    def __init__(self, inbox: Inbox, worker: Executor, read: Callable[[Report], Report]) -> None:
        """Rate each entry in a job of its own, so that a request waits for one rating at most."""
        self._inbox, self._worker, self._read = inbox, worker, read
        self._known: dict[Entry, Rating | None] = {}
        self._is_busy, self._refresh_at = False, 0.0
        self.fault = ""  # why the last refresh failed

    def rows(self) -> list[tuple[Entry, Rating | None]]:
        rows = [(entry, self._known.get(entry)) for entry in self._inbox.entries()]
        self._known = dict(rows)
        shown = ((entry, rating) for entry, rating in rows if rating is None or rating.state)
        return sorted(shown, key=lambda row: _rank(row[1]))

    def stamp(self, name: str) -> str:
        """Return an entry's stamp as it is now, or "" if it is gone. This runs on the worker."""
        self.refresh_if_due()
        entry = next((entry for entry in self._inbox.entries() if entry.name == name), None)
        return (self._known.get(entry) or self._rate(entry)).stamp if entry else ""

    def correct(self, name: str, proposal: Proposal) -> None:
        """Forget a rating that a newer reading contradicts.

        A verdict can change while its entry stands still, as when a trusted source revokes.
        """
        for entry, rating in list(self._known.items()):
            if entry.name == name and rating and rating.stamp != offers.stamp(proposal.report):
                self._known[entry] = None

    def start(self) -> None:
        if not self._is_busy:
            self._is_busy = True
            self._worker.submit(self._rate_next)

    def refresh_if_due(self) -> None:
        if time.monotonic() > self._refresh_at:
            self._refresh_at, self.fault = time.monotonic() + _REFRESH_SECONDS, ""
            try:
                self._inbox.refresh()
            except Exception as error:
                self.fault = f"This list may be out of date. {error}"

    def _rate_next(self) -> None:
        self.refresh_if_due()
        unrated = (entry for entry, rating in list(self._known.items()) if rating is None)
        entry = next(unrated, None)
        if entry is None:
            self._is_busy = False
            return
        self._rate(entry)
        self._worker.submit(self._rate_next)

    def _rate(self, entry: Entry) -> Rating:
        try:
            with self._inbox.open([entry.name]) as proposal:
                rating = Rating.of(entry.name, proposal)
                if rating.small_edits and (read := self._with_opinions(proposal)):
                    rating = Rating.of(entry.name, read)
        except GoneError:
            rating = Rating("", ())
        except Exception as error:  # One unreadable entry must not hide the others.
            rating = Rating("HOLD", (f"It could not be read. {error}",))
        self._known[entry] = rating
        return rating

    def _with_opinions(self, proposal: Proposal) -> Proposal | None:
        """Ask the model, if there is one, so that the inbox offers nothing that a page flags."""
        report = self._read(proposal.report)
        added = [notice for notice in report.notices if notice not in proposal.report.notices]
        if not added:
            return None
        return proposal._replace(report=report, cautions=(*proposal.cautions, *added))


def _rank(rating: Rating | None) -> tuple[int, int]:
    """Return a sort key. An unrated entry goes below those that wait, and above decided ones."""
    order = ("HOLD", None, "REJECTED", "PASS")
    return order.index(rating and rating.state), -rating.severity if rating else 0
