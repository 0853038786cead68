"""How a reader of the page decides. A saved page gives commands; a server supplies its own."""

from collections.abc import Callable
from dataclasses import dataclass

from markupsafe import Markup

from skillgate.core.model import Report
from skillgate.report import safe, wording
from skillgate.report.html.page import code, escape
from skillgate.report.outline import Member, Section


@dataclass(frozen=True)
class Controls:
    """Markup is put in the page as it is, and any other string is escaped."""

    section: Callable[[Section], str]  # at the end of each group, for its members
    toolbar: str = ""
    closing: str = ""  # after the last change
    style: str = ""
    script: str = ""  # run after the page's own, and able to reach the server
    since: str = wording.SINCE_APPROVAL  # the title of a judgement's latest step


def commands(report: Report) -> Controls:
    """What to type in a terminal."""

    def for_section(section: Section) -> str:
        ways = Markup().join(_decide(report, member) for member in section.members)
        fold = Markup('<details class="decide"><summary>Approve or reject</summary>{}</details>')
        return ways and fold.format(ways)

    closing = Markup()
    if wording.unattended_command(report):
        closing = Markup(
            "<h2>To review and sign</h2><p>Run this in a terminal. It shows the changes again, "
            'lets you leave any out, and signs once.</p>{}<p class="quiet">{}</p>'
        ).format(_command(*report.sign_command), wording.ATTESTS)
    elif report.next_step and not report.passed:
        closing = Markup("<h2>What to do next</h2><p>{}</p>").format(escape(report.next_step))
    toolbar = closing and Markup('<a class="button main" href="#decision">Decide</a>')
    return Controls(for_section, toolbar, closing)


def _decide(report: Report, member: Member) -> Markup:
    waiting = [j for j in member.judgements if j.verdict.signable and not j.verdict.passed]
    ids = [word for j in waiting for word in ("--change", j.review.change.id)]
    if not (ids and report.sign_command):
        return Markup()
    return Markup("<p>To approve {}:</p>{}<p>To reject it, with your reason:</p>{}").format(
        code(member.name),
        _command(*report.sign_command, *ids),
        _command(*wording.reject_command(report), *ids, "--note", "Say why"),
    )


def _command(*words: str) -> Markup:
    return Markup('<pre class="command">{}</pre>').format(escape(safe.shell_command(words)))
