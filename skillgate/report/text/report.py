"""The report for a terminal or a log."""

from dataclasses import dataclass, field

from skillgate.core.model import FileDiff, Report, Severity
from skillgate.core.text import count
from skillgate.report import excerpts, lines, safe, wording
from skillgate.report.edits import Edit
from skillgate.report.options import Options
from skillgate.report.outline import Body, Section, outline
from skillgate.report.text.terminal import Page, Span
from skillgate.report.wording import Item, Quoted, Remark

SEVERITY_STYLES = {
    Severity.CRITICAL: "bold reverse red",
    Severity.HIGH: "bold red",
    Severity.MEDIUM: "bold yellow",
    Severity.LOW: "cyan",
    Severity.INFO: "dim",
}
_TONES = {"good": "green", "bad": "bold red", "warn": "yellow", "plain": ""}
_STATES = {"PASS": "green", "HOLD": "yellow", "REJECTED": "red"}
_SIGNS = {"+": "green", "-": "red", " ": ""}
_SCREENFUL = 40
_INDENT: list[Span] = [("  ", "")]
_UNDER_ITEM: list[Span] = [(" " * 11, "")]


@dataclass
class _Shortening:
    """What one report may leave out of its diffs, and what it has left out."""

    may_cut: bool
    allowance: lines.Allowance = field(default_factory=lines.Allowance)
    has_cut: bool = False


def render(report: Report, options: Options) -> str:
    page = Page(options.colour, options.width)
    remarks, sections = outline(report)
    alone = wording.stands_alone(report)
    if alone:
        _title(page, sections[0])
    else:
        _headline(page, report)
    page.write((f"{report.before} -> {report.after}", "dim"))
    _remarks(page, remarks)
    if len(sections) > 1:
        _contents(page, sections)
    shortening = _Shortening(may_cut=bool(options.how_to_see_all))
    for section in sections:
        if not alone:
            page.rule()
            _title(page, section)
        _members(page, section, with_ids=not (alone and wording.unattended_command(report)))
        _remarks(page, section.remarks)
        if section.since_approval:
            _heading(page, section.step_title, "bold underline")
            _body(page, section.since_approval, shortening)
            _heading(page, wording.WHOLE_CHANGE, "bold underline")
        if section.is_edit_known and shortening.may_cut:
            _body(page, section.body._replace(edits=[]), shortening)
            _left_out(page, section.body.edits, options.how_to_see_all)
        else:
            _body(page, section.body, shortening)
    if shortening.has_cut:
        page.write((f"{wording.LINES_CUT} {options.how_to_see_all}", "dim"))
    if shortening.allowance.has_left_out_marks:
        page.write((wording.MARKS_LEFT_OUT, "dim"))
    is_long = len(page) > _SCREENFUL
    brief = alone and not is_long and not sections[0].is_edit_known
    if brief:
        page.gap()
    elif sections:
        page.rule()
    if is_long:  # the end is all that a terminal or a log's tail still shows
        _headline(page, report)
        _remarks(page, [Remark("bad", hold) for hold in report.holds])
    _closing(page, report)
    _how_to_sign(page, report, brief)
    return str(page)


def _badge(state: str) -> list[Span]:
    return [(state, f"bold reverse {_STATES[state]}"), ("  ", "")]


def _headline(page: Page, report: Report) -> None:
    page.write((wording.headline(report), "bold"), lead=_badge(wording.verdict_word(report.passed)))


def _remarks(page: Page, remarks: list[Remark]) -> None:
    for remark in remarks:
        page.write((remark.text, _TONES[remark.tone]))


def _contents(page: Page, sections: list[Section]) -> None:
    page.gap()
    for section in sections:
        lead, items = _INDENT + _badge(section.state), section.headlines
        summary = "" if items else f"  {section.summary}"
        page.write((str(section.title), "bold"), (summary, "dim"), lead=lead)
        for item in items:
            _claim(page, item._replace(aside=""), indent=" " * 8)


def _title(page: Page, section: Section) -> None:
    summary = f"  {section.summary}" if len(section.members) == 1 else ""
    page.write((str(section.title), "bold"), (summary, "dim"), lead=_badge(section.state))


def _members(page: Page, section: Section, with_ids: bool) -> None:
    for member in section.members:
        ids = [f"change {id}" for id in member.ids] if with_ids else []
        lead = []
        if len(section.members) > 1:
            page.write((member.name, "bold"), (f"  {member.summary}", "dim"), lead=_INDENT)
            lead = _INDENT * 2
        for text in filter(None, (member.gated_because, member.publisher, ", ".join(ids))):
            page.write((text, "dim"), lead=lead)


def _body(page: Page, body: Body, shortening: _Shortening) -> None:
    observed, quoted = body.observed, Quoted()
    for title, items in observed.sections:
        _heading(page, title)
        for item in items:
            _item(page, item, observed.places_shown, quoted)
    if body.gaps:
        _heading(page, wording.GAPS)
    for gap in body.gaps:
        page.write((gap.path, "" if gap.inert else "yellow"), (f": {gap.reason}", ""), lead=_INDENT)
    if observed.folded:
        page.gap()
    for title, items in observed.folded:
        names = dict.fromkeys(map(_short_name, items))
        page.write((", ".join(names), "dim"), lead=[(f"{title}: ", "dim")])
    for edit in body.edits:
        _diff(page, edit, shortening)


def _left_out(page: Page, edits: list[Edit], how_to_see_all: str) -> None:
    """Name the files of an edit that was signed already, in place of its diff."""
    for diff in (diff for edit in edits for diff in (edit.diff, *edit.copies)):
        _file_heading(page, diff)
    page.write((f"{wording.EDIT_LEFT_OUT} {how_to_see_all}", "dim"))


def _file_heading(page: Page, diff: FileDiff) -> None:
    page.write((diff.path, "bold"), (f"  {wording.file_status(diff)}", "dim"), lead=[("» ", "dim")])


def _short_name(item: Item) -> str:
    name = item.sentence.value or item.sentence.start
    return f"{name} ({item.scope})" if item.scope else name


def _heading(page: Page, title: str, style: str = "bold") -> None:
    page.gap()
    page.write((title, style))


def _claim(page: Page, item: Item, indent: str = "  ") -> None:
    start, value, end = item.sentence
    label = str(item.severity)
    page.write(
        (start, ""),
        (value, "bold"),
        (end, ""),
        *((f" ({text})", "dim") for text in (item.aside, item.scope) if text),
        lead=[(indent, ""), (label, SEVERITY_STYLES[item.severity]), (" " * (9 - len(label)), "")],
    )


def _item(page: Page, item: Item, places: int, quoted: Quoted) -> None:
    _claim(page, item)
    for detail in item.details:
        start, value, end = detail.sentence
        asides = ((f" ({text})", "dim") for text in (detail.aside, wording.also_at(detail)) if text)
        lead = [*_UNDER_ITEM, ("+ ", "dim")]
        page.write((start, ""), (value, "bold"), (end, ""), *asides, lead=lead)
    places = max(places, item.least_places)
    for location in wording.places(item, places, quoted):
        page.write((wording.place(location), "cyan"), lead=_UNDER_ITEM)
        if location.snippet:
            page.write((location.snippet, "dim"), lead=_UNDER_ITEM + _INDENT)
    if (rest := len(item.locations) - places) > 0:
        page.write((f"and {count(rest, 'more place')}", "dim"), lead=_UNDER_ITEM)


def _diff(page: Page, edit: Edit, shortening: _Shortening) -> None:
    diff = lines.readable(edit.diff)
    page.gap()
    _file_heading(page, diff)
    for note in diff.notes:
        page.write((note, "yellow"), lead=_INDENT)
    for place in edit.places:
        page.write((place.start, ""), (place.value, "bold"), lead=_INDENT)
    if edit.copies:
        page.write((f"Also in {', '.join(map(wording.copy_of, edit.copies))}.", ""), lead=_INDENT)
    if edit.shown_in:
        page.write((f"The same edit as in {edit.shown_in.path}, above.", ""), lead=_INDENT)
        return
    last_lines = [line for hunk in diff.hunks for line in hunk.lines[-2:]]
    numbers = [max(line.old_number or 0, line.new_number or 0) for line in last_lines]
    digits = max(3, len(str(max(numbers, default=0))))
    # The gutter is on every row, so no text in a file can pass for a line of the report.
    blank: Span = (" " * digits + " │", "dim")
    for index, hunk in enumerate(diff.hunks):
        if index:
            page.write(("...".rjust(digits) + " │", "dim"))
        for line, pieces in excerpts.of_hunk(
            hunk, shortening.allowance, may_cut=shortening.may_cut
        ):
            style = _SIGNS[line.sign]
            gutter = f"{line.new_number or line.old_number:>{digits}} │"
            lead = [(gutter, "dim"), (f"{line.sign} ", style)]
            if len(pieces) == 1:
                page.write((line.text, style), lead=lead, hang=[blank, lead[1]])
            else:
                _pointed(page, pieces, lead, blank)
                shortening.has_cut |= excerpts.is_cut(pieces)
            if not line.ends_line:
                page.write((lines.NO_LINE_FEED, "dim"), lead=[blank, ("\\ ", "dim")])


def _pointed(page: Page, pieces: list[excerpts.Piece], lead: list[Span], blank: Span) -> None:
    """Write a line that has changed words or cuts. `lead` is its gutter and its sign."""
    _, style = sign = lead[1]
    styles = {excerpts.CHANGED: f"reverse {style}", excerpts.CUT: "reverse cyan"}
    page.write_pointing(
        *((text, styles.get(pointer, style)) for text, pointer in pieces),
        lead=lead,
        hang=[blank, sign],
        pointers={style: pointer for pointer, style in styles.items()},
        pointer_lead=f"{blank[0]}{excerpts.POINTER_SIGN} ",
    )


def _closing(page: Page, report: Report) -> None:
    for sentence in wording.outside_the_gate(report):
        page.write((sentence, "dim"))
    for check in report.environment:
        _remarks(page, [wording.environment(check)])
        if check.fix:
            page.unbroken(check.fix, "bold")


def _how_to_sign(page: Page, report: Report, brief: bool) -> None:
    if report.next_step:
        page.write((report.next_step, ""))
    if not (command := wording.unattended_command(report)):
        return
    if brief:  # The whole change is on the screen, so `sign` has nothing more to show.
        page.unbroken(safe.shell_command(command), "bold", lead="To sign: ")
    else:
        page.unbroken(safe.shell_command(report.sign_command), "bold", lead="To review and sign: ")
        if len(report.signable) == 1:
            page.unbroken(safe.shell_command(command), lead="Without a terminal: ")
        else:
            page.write((wording.UNATTENDED, ""))
    page.write((wording.ATTESTS, "dim"))
