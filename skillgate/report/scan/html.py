"""A scan on the inventory's page."""

from skillgate.core.model import Severity
from skillgate.report import inventory_words
from skillgate.report.html.inventory import LAYOUT
from skillgate.report.scan import words
from skillgate.report.scan.view import View


def render(view: View) -> str:
    severities = sorted(Severity, reverse=True)
    return LAYOUT.render(
        "scan.html", severities=severities, view=view, told=words, words=inventory_words
    )
