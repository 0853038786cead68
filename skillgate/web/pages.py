"""The served pages. A proposal is the report's own page, with controls to decide."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from skillgate.core.approval.desk import Case
from skillgate.core.model import Decision
from skillgate.report.html.page import ASSETS, TEMPLATES, Layout
from skillgate.report.html.report import template_values
from skillgate.report.outline import Section
from skillgate.web.inbox import Entry, Proposal
from skillgate.web.ratings import Rating

_HERE = Path(__file__).parent
_LAYOUT = Layout(
    styles=(ASSETS / "report.css", _HERE / "serve.css"),
    scripts=(ASSETS / "report.js", _HERE / "serve.js"),
    template_folders=(_HERE / "templates", TEMPLATES),
    is_served=True,
)
_MOVED = "This changed while the page was open, so nothing was signed. Read what is new."


class _Choice(NamedTuple):
    """One row of radio buttons, which decides on one member of a group."""

    name: str
    ids: str  # of its changes, with spaces between them
    can_approve: bool


def refusal(text: str) -> str:
    return _LAYOUT.render("refusal.html", text=text)


def inbox(title: str, rows: Sequence[tuple[Entry, Rating | None]], fault: str) -> str:
    unrated = sum(rating is None for _, rating in rows)
    waiting = sum(rating is None or rating.state == "HOLD" for _, rating in rows)
    return _LAYOUT.render(
        "inbox.html", title=title, rows=rows, fault=fault, unrated=unrated, waiting=waiting
    )


def proposal(shown: Proposal, view: str, has_moved: bool) -> str:
    report = shown.report
    if has_moved:
        report = replace(report, notices=(_MOVED, *report.notices))
    waiting = {case.id: case for case in shown.waiting}
    signers = shown.desk.authority.reviewers.signers if waiting else ()
    passkeys = dict.fromkeys((each.name, each.key.site) for each in signers if each.key.site)
    return _LAYOUT.render(
        "proposal.html",
        **template_values(report),
        view=view,
        has_moved=has_moved,
        waiting=waiting,
        passkeys=passkeys,
        choices_for=partial(_choices, waiting),
    )


def _choices(waiting: Mapping[str, Case], section: Section) -> list[_Choice]:
    choices = []
    for member in section.members:
        if cases := [waiting[id] for id in member.ids if id in waiting]:
            can_approve = not any(case.objection("", Decision.APPROVE) for case in cases)
            choices.append(_Choice(member.name, " ".join(case.id for case in cases), can_approve))
    return choices


def enrolment(title: str, name: str) -> str:
    return _LAYOUT.render("enrolment.html", title=title, name=name)
