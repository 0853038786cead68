"""The report as one HTML file. It reads the same with scripts off; they only help to get around."""

from functools import partial
from typing import NamedTuple

from skillgate.core.model import Report
from skillgate.report import wording
from skillgate.report.html.cards import cards_of
from skillgate.report.html.page import ASSETS, Layout
from skillgate.report.lines import Allowance
from skillgate.report.options import Options
from skillgate.report.outline import Section, outline

_LAYOUT = Layout(scripts=(ASSETS / "report.js",))
_MOST_FILES_WITHOUT_A_LIST = 3


class Commands(NamedTuple):
    """The commands that decide on one member of a group."""

    name: str
    approve: tuple[str, ...]
    reject: tuple[str, ...]


def render(report: Report, options: Options) -> str:
    return _LAYOUT.render(
        "saved_report.html",
        **template_values(report),
        can_sign=bool(wording.unattended_command(report)),
        next_step="" if report.passed else report.next_step,
        commands_for=partial(commands, report),
    )


def template_values(report: Report) -> dict[str, object]:
    """Return the values that `report.html` needs, whichever template extends it."""
    remarks, sections = outline(report)
    allowance = Allowance()
    has_many_files = any(len(each.body.edits) > _MOST_FILES_WITHOUT_A_LIST for each in sections)
    return {
        "report": report,
        "verdict": wording.verdict_word(report.passed),
        "remarks": remarks,
        "cards": cards_of(sections, allowance),
        "allowance": allowance,
        "has_list": len(sections) > 1 or has_many_files,
    }


def commands(report: Report, section: Section) -> list[Commands]:
    found = []
    for member in section.members:
        options = []
        for judgement in member.judgements:
            if judgement.verdict.signable and not judgement.verdict.passed:
                options += ["--change", judgement.review.change.id]
        if options and report.sign_command:
            approve = (*report.sign_command, *options)
            reject = (*wording.reject_command(report), *options, "--note", "Say why")
            found.append(Commands(member.name, approve, reject))
    return found
