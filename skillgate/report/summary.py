"""Renders the result of a memory command, in the gate's formats and with its escaping."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from skillgate.core.model import Finding, Location
from skillgate.report import json, sarif, wording
from skillgate.report.markdown import escaping
from skillgate.report.text.terminal import Page


class _Style(NamedTuple):
    """How the label of a row looks."""

    terminal: str
    css_class: str


_DETAILS_SHOWN = 5
_STYLES = {
    **dict.fromkeys(("absent", "passed"), _Style("green", "good")),
    **dict.fromkeys(("medium", "unknown", "unverified", "shared"), _Style("bold yellow", "warn")),
    **dict.fromkeys(("high", "present", "failed"), _Style("bold red", "bad")),
    "critical": _Style("bold reverse red", "critical"),
    "low": _Style("cyan", "low"),
}
_NEUTRAL = _Style("dim", "info")


class Row(NamedTuple):
    label: str  # a severity or a state
    text: str
    aside: str = ""
    details: tuple[str, ...] = ()


@dataclass(frozen=True)
class Summary:
    passed: bool
    headline: str
    context: tuple[str, ...]
    sections: Mapping[str, list[Row]]  # by title
    fields: Mapping[str, object]  # of the JSON
    findings: tuple[Finding, ...] = ()
    caveat: str = ""


def render(summary: Summary, format: str, *, colour: bool = False, width: int | None = None) -> str:
    if format == "json":
        return _json(summary)
    if format == "sarif":
        return _sarif(summary)
    if format == "markdown":
        return "\n".join(_markdown(summary)) + "\n"
    if format == "html":
        return _html(summary)
    return _text(summary, Page(colour, width))


def _sections(summary: Summary) -> Iterator[tuple[str, list[Row]]]:
    findings = [
        Row(str(item.severity), item.message, item.rule, tuple(map(_place, item.locations)))
        for item in summary.findings
    ]
    for title, rows in {**summary.sections, "Findings": findings}.items():
        if rows:
            yield title, [_shortened(row) for row in rows]


def _shortened(row: Row) -> Row:
    if (rest := len(row.details) - _DETAILS_SHOWN) <= 1:
        return row
    more = f"and {rest} more, which --format json lists"
    return row._replace(details=(*row.details[:_DETAILS_SHOWN], more))


def _style_of(row: Row) -> _Style:
    return _STYLES.get(row.label, _NEUTRAL)


def _place(location: Location) -> str:
    return f"{wording.place(location)}  {location.snippet}".rstrip()


def _json(summary: Summary) -> str:
    findings = list(map(json.finding_object, summary.findings))
    return json.dumps({**json.header(summary.passed), **summary.fields, "findings": findings})


def _text(summary: Summary, page: Page) -> str:
    page.write((summary.headline, "bold green" if summary.passed else "bold yellow"))
    for line in summary.context:
        page.write((line, "dim"))
    for title, rows in _sections(summary):
        page.gap()
        page.write((title, "bold"))
        column = max(len(row.label) for row in rows) + 2
        for row in rows:
            label, text, aside, details = row
            style = _style_of(row).terminal
            lead = [("  ", ""), (label, style), (" " * (column - len(label)), "")]
            page.write((text, ""), (f" ({aside})" if aside else "", "dim"), lead=lead)
            for detail in details:
                page.write((detail, "dim"), lead=[(" " * (column + 4), "")])
    if summary.caveat:
        page.gap()
        page.write((summary.caveat, "dim"))
    return str(page)


def _markdown(summary: Summary) -> Iterator[str]:
    prose = escaping.prose
    yield f"## {prose(summary.headline)}"
    yield from (f"\n{prose(line)}" for line in summary.context)
    for title, rows in _sections(summary):
        yield f"\n### {title}\n"
        for label, text, aside, details in rows:
            yield f"- **{label}** {prose(text)}" + (f" ({prose(aside)})" if aside else "")
            yield from (f"  - {escaping.code(detail)}" for detail in details)
    if summary.caveat:
        yield f"\n{prose(summary.caveat)}"


def _html(summary: Summary) -> str:
    from skillgate.report.html.page import Layout

    sections = _sections(summary)
    return Layout().render("summary.html", summary=summary, sections=sections, style_of=_style_of)


def _sarif(summary: Summary) -> str:
    found = summary.findings
    results = [sarif.result_object(f.rule, f.severity, f.message, f.locations) for f in found]
    return sarif.document({f.rule: f"Finding: {f.rule}" for f in found}, {"results": results})
