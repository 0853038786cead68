"""The served pages. A proposal is the report's own page, with controls to decide."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from urllib.parse import quote

from skillgate.core.text import encode_name
from skillgate.report.html.report import commands, template_values
from skillgate.report.outline import Section
from skillgate.report.wording import Remark
from skillgate.web import offers
from skillgate.web.inbox import Entry, Past, Proposal, Withdrawal
from skillgate.web.layout import LAYOUT
from skillgate.web.looks import News
from skillgate.web.ratings import Rating

_DIGEST = re.compile(r"sha256:([0-9a-f]{12})[0-9a-f]{52}")


class Fate(NamedTuple):
    """What became of a change that no longer waits."""

    unit: str
    decisions: list[Past]
    sentence: str  # where there is no decision


def address(name: str, change: str = "") -> str:
    """Return the lasting address of an entry, or of one change in it."""
    path = f"/review?name={quote(encode_name(name))}"
    return f"{path}&change={quote(change)}" if change else path


def for_strangers(template: str, **values: object) -> str:
    """Return a page that needs no session, and so says nothing of the inbox."""
    return LAYOUT.render(template, title="", reviewer=None, **values)


class Pages:
    """The pages of one inbox, as one reviewer sees them. A guest's name is empty."""

    def __init__(self, title: str, reviewer: str) -> None:
        self._reviewer = reviewer
        self._render = partial(LAYOUT.render, title=title, reviewer=reviewer, address=address)

    def inbox(self, rows: Sequence[tuple[Entry, Rating | None]], remarks: Sequence[Remark]) -> str:
        return self._render(
            "inbox.html",
            rows=rows,
            remarks=remarks,
            unrated=sum(rating is None for _, rating in rows),
            waiting=sum(rating is None or rating.state == "HOLD" for _, rating in rows),
        )

    def proposal(self, name: str, shown: Proposal, news: News, fates: Sequence[Fate]) -> str:
        def offers_for(section: Section) -> list[offers.Offer]:
            found = (offers.offer(name, shown, member) for member in section.members)
            return [offer for offer in found if offer]

        changes = tuple(each.as_read_by(self._reviewer) for each in news.report.changes)
        return self._render(
            "proposal.html",
            **template_values(replace(news.report, changes=changes)),
            name=name,
            stamp=offers.stamp(shown.report),
            news=news,
            fates=fates,
            can_decide=bool(shown.cases),
            offers_for=offers_for,
            commands_for=partial(commands, shown.report),
        )

    def gone(self, fates: Sequence[Fate]) -> str:
        return self._render("gone.html", fates=fates)

    def history(self, decisions: Sequence[tuple[str, Past]], older: int) -> str:
        """List decisions, each with its gate. The next page starts at `older`, unless that is 0."""
        return self._render("history.html", decisions=decisions, older=older)

    def revocation(self, gate: str, digest: str, withdrawal: Withdrawal) -> str:
        about = {"gate": gate, "digest": digest, "shown": withdrawal.digests}
        sentences = [_DIGEST.sub(r"version \1", each) for each in withdrawal.sentences]
        return self._render("revocation.html", sentences=sentences, about=about)
