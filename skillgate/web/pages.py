"""The served pages. A proposal is the report's own page, with controls to decide."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlencode

from markupsafe import Markup

from skillgate.core.approval.desk import Case
from skillgate.core.model import Decision
from skillgate.core.text import count
from skillgate.report import wording
from skillgate.report.html.controls import Controls
from skillgate.report.html.page import badge, code, document, escape, sentence
from skillgate.report.html.report import page
from skillgate.report.outline import Member, Section
from skillgate.web.inbox import Entry, Proposal
from skillgate.web.ratings import Rating

_STYLE, _SCRIPT = (
    Path(__file__).with_name(f"serve.{ending}").read_text("utf-8") for ending in ("css", "js")
)
_MOVED = "This changed while the page was open, so nothing was signed. Read what is new."
_STATUS = Markup('<div id="status" role="alert"></div>')
_NO_PASSKEY = Markup(
    '<p id="nobody" hidden>No reviewer has a passkey for this address yet. Whoever runs this '
    "server can start it with <code>--invite EMAIL</code> to get a link for enrolling one.</p>"
)


def _document(title: str, body: str) -> str:
    main = f'<main class="served">{body}</main>'
    return document(
        f"{title} - skillgate", main, scripted=True, style=_STYLE, script=_SCRIPT, served=True
    )


def refusal(text: str) -> str:
    return _document("Not shown", Markup('<p class="card summary">{}</p>').format(escape(text)))


def inbox(title: str, rows: Sequence[tuple[Entry, Rating | None]], fault: str) -> str:
    unrated = sum(rating is None for _, rating in rows)
    waiting = sum(rating is None or rating.state == "HOLD" for _, rating in rows)
    heading = f"{waiting} to review" if waiting else "Nothing waits for review"
    progress = f"Still reading {unrated}, so the order may change." if unrated else ""
    body = Markup(
        '<div id="inbox" data-unrated="{}"><p class="quiet">skillgate &middot; {}</p><h1>{}</h1>'
        '<p class="quiet" role="status">{}</p><p class="remark warn">{}</p><ul>{}</ul></div>'
    ).format(
        unrated, escape(title), heading, progress, escape(fault), Markup().join(map(_row, rows))
    )
    return _document(heading, body + _STATUS)


def _row(row: tuple[Entry, Rating | None]) -> Markup:
    entry, rating = row
    mark, said = Markup('<span class="badge info">reading</span>'), Markup()
    if rating:
        mark = badge(str(rating.severity) if rating.state == "HOLD" else rating.state)
        lines = [sentence(item.sentence) for item in rating.headlines] or [escape(rating.summary)]
        said = Markup().join(map(Markup("<p>{}</p>").format, lines))
    return Markup(
        '<li><a class="card entry" href="review?{}">{}<div><h2>{}</h2>{}'
        '<p class="quiet about">{}</p></div></a></li>'
    ).format(urlencode({"name": entry.name}), mark, escape(entry.title), said, escape(entry.about))


def proposal(shown: Proposal, view: str, has_moved: bool) -> str:
    waiting = {case.id: case for case in shown.waiting}

    def choices(section: Section) -> str:
        rows = Markup().join(_choice(member, waiting) for member in section.members)
        return rows and Markup('<div class="choices">{}</div>').format(rows)

    toolbar = Markup('<a class="button" href="./">Inbox</a>')
    toolbar += Markup('<a class="button main" href="#decision">Decide</a>') * bool(waiting)
    controls = Controls(choices, toolbar, _decision(shown, view), _STYLE, _SCRIPT)
    report = shown.report
    if has_moved:
        controls = replace(controls, since="New since you opened this page")
        report = replace(report, notices=(_MOVED, *report.notices))
    return page(report, controls)


def _choice(member: Member, waiting: dict[str, Case]) -> Markup:
    cases = [waiting[id] for id in member.ids if id in waiting]
    if not cases:
        return Markup()
    options = {"approve": "Approve", "reject": "Reject", "": "Leave out"}
    is_barred = any(case.objection("", Decision.APPROVE) for case in cases)
    ids = " ".join(case.id for case in cases)
    radio = Markup('<label class="{1}"><input type="radio" name="{0}" value="{1}"{2}> {3}</label>')
    states = {"approve": " disabled", "": " checked"} if is_barred else {"approve": " checked"}
    radios = (radio.format(ids, v, states.get(v, ""), word) for v, word in options.items())
    return Markup(
        '<div class="choice" role="radiogroup" aria-label="{}">{}<span>{}</span></div>'
    ).format(member.name, code(member.name), Markup().join(radios))


def _decision(shown: Proposal, view: str) -> Markup:
    back = Markup('<p><a href="./">Back to the inbox</a></p>')
    if not shown.waiting:
        return Markup("<h2>Nothing to decide</h2>") + back
    holders = dict.fromkeys((s.name, s.key.site) for s in shown.desk.authority.reviewers.signers)
    option = Markup('<option value="{}" data-site="{}">{}</option>')
    options = (option.format(name, site, escape(name)) for name, site in holders if site)
    return Markup(
        '<div id="sign" data-view="{}"><h2>Your decision on {}</h2><p id="tally"></p>'
        '<label>Note, kept with the decision<textarea id="note" rows="2"></textarea></label>'
        '<label>Signing as<select id="reviewer">{}</select></label>{}'
        '<button id="confirm" class="main">Confirm with your passkey</button>'
        '<p class="quiet">{}</p></div>{}{}'
    ).format(
        view, count(len(shown.waiting), "change"), Markup().join(options), _NO_PASSKEY,
        wording.ATTESTS, _STATUS, back,
    )  # fmt: skip


def enrolment(title: str, name: str) -> str:
    body = Markup(
        '<p class="quiet">skillgate &middot; {}</p><h1>Become a reviewer</h1>'
        '<section class="card summary"><div id="invitation"><p>This link is for <b>{}</b>, and '
        "works once. It makes a passkey on your device, with which you can approve changes to "
        "skills. The present reviewers must agree before it counts.</p>"
        '<button id="enrol" class="main" data-name="{}">Make a passkey</button></div>{}</section>'
    )
    return _document("Become a reviewer", body.format(escape(title), escape(name), name, _STATUS))
