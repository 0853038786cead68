"""An evidence sheet as a printable page, with no script."""

from skillgate.core.model import Report
from skillgate.report import evidence
from skillgate.report.html.page import Layout
from skillgate.report.options import Options


def render(report: Report, options: Options) -> str:
    return page(evidence.form(report, options))


def page(form: evidence.Form) -> str:
    return Layout().render("sheet.html", form=form)
