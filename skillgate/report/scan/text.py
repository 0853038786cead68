"""A scan for a terminal: a few lines on each of the most severe units, and one on each other."""

from collections.abc import Sequence

from skillgate.core.model import Severity
from skillgate.core.model.scan import Scanned
from skillgate.core.text import some
from skillgate.report.scan import words
from skillgate.report.scan.view import View
from skillgate.report.text.report import SEVERITY_STYLES
from skillgate.report.text.terminal import Page, Span

_UNITS_DESCRIBED = 5
_ITEMS_A_UNIT = 3
_LOCATIONS_IN_FULL = 3
_BRIEF_CHARACTERS = 100
_INDENT = [(" " * 10, "")]


def render(view: View, page: Page) -> str:
    page.write((words.headline(view), "bold"))
    for line in words.context(view):
        page.write((line, "dim"))
    page.gap()
    for position, unit in enumerate(view.rows):
        if view.is_in_full:
            _in_full(view, unit, page)
        elif position < _UNITS_DESCRIBED and unit.severity >= Severity.MEDIUM:
            _described(view, unit, page)
        else:
            _one_line(view, unit, page)
    page.gap()
    for notice in words.notices(view):
        page.write((notice, "dim"))
    if view.units:
        page.write((words.CAVEAT, "dim"))
    if view.scan.unread:
        page.gap()
        page.write((words.UNREAD, "bold red"))
        for unread in view.scan.unread:
            page.write((unread.reason, ""), lead=[("  ", "")])
    if failure := words.failure(view):
        page.gap()
        page.write((failure, "bold red"))
    for step in view.steps:
        page.gap()
        page.write((step.purpose, "bold"))
        for command in step.commands:
            page.unbroken(words.command_line(command))
    return str(page).rstrip("\n") + "\n"


def _title(view: View, unit: Scanned, page: Page, *more: Span) -> None:
    facts = "; ".join(words.facts(view, unit))
    said = (f"  [{facts}]" if facts else "", "bold yellow" if words.is_alarming(unit) else "dim")
    page.write((unit.name, "bold"), *more, said, lead=_rated(unit.severity))


def _one_line(view: View, unit: Scanned, page: Page) -> None:
    worst = [item for item in words.items(view, unit)[:1] if item.severity >= Severity.MEDIUM]
    said = _brief(str(worst[0].sentence)) if worst else words.tally(unit)
    if worst and unit.rating > unit.severity:
        said += " (not fully analysed)"
    has_no_agent = view.scan.is_of_machine and not any(place.agent for place in unit.places)
    if unit.name in view.shared_names or has_no_agent:
        said = f"({words.path_of(unit.places[0])})  {said}"
    _title(view, unit, page, (f"  {said}", ""))


def _described(view: View, unit: Scanned, page: Page) -> None:
    _title(view, unit, page)
    page.write((some(words.places(unit)), "dim"), lead=_INDENT)
    for item in words.items(view, unit)[:_ITEMS_A_UNIT]:
        if item.severity >= Severity.MEDIUM:
            where = f"  {words.spot(unit, item.locations[0])}" if item.locations else ""
            lead = [*_INDENT, ("- ", SEVERITY_STYLES[item.severity])]
            page.write((_brief(str(item.sentence)), ""), (where, "dim"), lead=lead)
    page.write((f"In all: {words.tally(unit)}", "dim"), lead=_INDENT)
    page.gap()


def _in_full(view: View, unit: Scanned, page: Page) -> None:
    _title(view, unit, page)
    for place in words.places(unit):
        page.write((place, ""), lead=_INDENT)
    page.unbroken(
        unit.digest or "It has no digest, since some of it is unreadable.", "dim", " " * 10
    )
    for inner in unit.inner:
        page.write((f"holds {inner.path}  {inner.digest[:19]}", "dim"), lead=_INDENT)
    for remark in words.remarks(unit):
        page.write((remark, ""), lead=_INDENT)
    items = words.items(view, unit)
    minor = [] if view.is_filtered else [item for item in items if item.severity is Severity.INFO]
    for item in items[: len(items) - len(minor)]:
        _item(unit, item, page)
    if minor:
        told = f"{len(minor)} more that are minor, which --skill {unit.name} lists"
        page.write((told, "dim"), lead=[("  ", ""), *_rated(Severity.INFO)])
    if not items:
        page.write((words.tally(unit), ""), lead=_INDENT)
    for gap in unit.gaps:
        told = f"Not analysed: {words.within(unit, gap.path)}: {gap.reason}"
        page.write((told, "dim" if gap.inert else "yellow"), lead=_INDENT)
    page.gap()


def _item(unit: Scanned, item: words.Item, page: Page) -> None:
    start, value, end = item.sentence
    spans = [
        (start, ""),
        (value, "bold"),
        (end, ""),
        (f" ({item.aside})" if item.aside else "", ""),
    ]
    spots = some([words.spot(unit, each) for each in item.locations], _LOCATIONS_IN_FULL)
    page.write(*spans, (f"  {spots}", "dim"), lead=[("  ", ""), *_rated(item.severity)])
    if item.severity >= Severity.HIGH:
        for location in item.locations[: item.least_places]:
            if location.snippet:
                page.write((location.snippet, "dim"), lead=[(" " * 14, "")])


def _rated(severity: Severity) -> Sequence[Span]:
    return [(str(severity), SEVERITY_STYLES[severity]), (" " * (10 - len(str(severity))), "")]


def _brief(text: str) -> str:
    return text if len(text) <= _BRIEF_CHARACTERS else f"{text[: _BRIEF_CHARACTERS - 3]}..."
