"""The report for a terminal or a log."""

from skillgate.model import FileDiff, Judgement, Location, Report, Review, Severity
from skillgate.report import lines, safe, wording
from skillgate.report.options import Options
from skillgate.report.text.terminal import Page, Span
from skillgate.report.wording import Item, Remark
from skillgate.text import count

_SEVERITIES = {
    Severity.CRITICAL: "bold reverse red",
    Severity.HIGH: "bold red",
    Severity.MEDIUM: "bold yellow",
    Severity.LOW: "cyan",
    Severity.INFO: "dim",
}
_TONES = {"good": "green", "bad": "bold red", "warn": "yellow", "plain": ""}
_SIGNS = {"+": "green", "-": "red", " ": ""}
_SCREENFUL = 40
_INDENT: list[Span] = [("  ", "")]
_UNDER_ITEM: list[Span] = [(" " * 11, "")]


def render(report: Report, options: Options) -> str:
    page = Page(options.colour, options.width)
    changes = wording.in_reading_order(report)
    alone = wording.stands_alone(report)
    if alone:
        _title(page, changes[0])
    else:
        _headline(page, report)
    page.write((f"{report.before} -> {report.after}", "dim"))
    _remarks(page, wording.remarks(report))
    if len(changes) > 1:
        _contents(page, changes)
    allowance = lines.Allowance()
    for judgement in changes:
        if not alone:
            page.rule()
            _title(page, judgement)
        if not (alone and wording.unattended_command(report)):
            page.write((f"change {judgement.review.change.id}", "dim"))
        _remarks(page, list(wording.standing(judgement)))
        _observations(page, judgement.review)
        for diff in judgement.review.files:
            _diff(page, lines.readable(diff), allowance)
    is_long = len(page) > _SCREENFUL
    brief = alone and not is_long
    if brief:
        page.gap()
    elif changes:
        page.rule()
    if is_long:  # the end is all that a terminal or a log's tail still shows
        _headline(page, report)
        _remarks(page, [Remark("bad", hold) for hold in report.holds])
    _closing(page, report)
    _how_to_sign(page, report, brief)
    return str(page)


def _badge(passed: bool) -> list[Span]:
    style = "bold reverse green" if passed else "bold reverse yellow"
    return [(wording.verdict_word(passed), style), ("  ", "")]


def _headline(page: Page, report: Report) -> None:
    page.write((wording.headline(report), "bold"), lead=_badge(report.passed))


def _remarks(page: Page, remarks: list[Remark]) -> None:
    for remark in remarks:
        page.write((remark.text, _TONES[remark.tone]))


def _contents(page: Page, changes: list[Judgement]) -> None:
    page.gap()
    for judgement in changes:
        review = judgement.review
        spans: list[Span] = [(review.change.unit.path, "bold")]
        if leading := wording.observed(review).leading:
            severity = (str(leading.severity), _SEVERITIES[leading.severity])
            spans += [("  ", ""), severity, (f": {leading.sentence}", "")]
        else:
            spans.append((f"  {wording.summary_with_totals(review)}", "dim"))
        page.write(*spans, lead=_INDENT + _badge(judgement.verdict.passed))


def _title(page: Page, judgement: Judgement) -> None:
    review = judgement.review
    page.write(
        (review.change.unit.path, "bold"),
        (f"  {wording.change_summary(review)}", "dim"),
        lead=_badge(judgement.verdict.passed),
    )


def _observations(page: Page, review: Review) -> None:
    observed = wording.observed(review)
    if wording.nothing_flagged(review):
        page.write((wording.NOTHING_FLAGGED, ""))
    for title, items in observed.sections:
        _heading(page, title)
        quoted: tuple[Location, ...] = ()
        for item in items:
            _item(page, item, observed.places_shown, quoted)
            quoted = item.locations
    if review.gaps:
        _heading(page, wording.GAPS)
    for gap in review.gaps:
        page.write((gap.path, "" if gap.inert else "yellow"), (f": {gap.reason}", ""), lead=_INDENT)
    if observed.minor or observed.lost:
        page.gap()
    for title, items in ((wording.MINOR, observed.minor), (wording.LOST, observed.lost)):
        if items:
            names = dict.fromkeys(item.sentence.value or item.sentence.start for item in items)
            page.write((", ".join(names), "dim"), lead=[(f"{title}: ", "dim")])


def _heading(page: Page, title: str) -> None:
    page.gap()
    page.write((title, "bold"))


def _item(page: Page, item: Item, places: int, just_quoted: tuple[Location, ...]) -> None:
    start, value, end = item.sentence
    label = str(item.severity)
    page.write(
        (start, ""),
        (value, "bold"),
        (end, ""),
        (f" ({item.aside})" if item.aside else "", "dim"),
        lead=[*_INDENT, (label, _SEVERITIES[item.severity]), (" " * (9 - len(label)), "")],
    )
    for location in item.locations[:places]:
        page.write((wording.place(location), "cyan"), lead=_UNDER_ITEM)
        if location.snippet and (location,) != just_quoted:
            page.write((location.snippet, "dim"), lead=_UNDER_ITEM + _INDENT)
    if (rest := len(item.locations) - places) > 0:
        page.write((f"and {count(rest, 'more place')}", "dim"), lead=_UNDER_ITEM)


def _diff(page: Page, diff: FileDiff, allowance: lines.Allowance) -> None:
    page.gap()
    page.write((diff.path, "bold"), (f"  {wording.file_status(diff)}", "dim"), lead=[("» ", "dim")])
    for note in diff.notes:
        page.write((note, "yellow"), lead=_INDENT)
    numbers = (n or 0 for hunk in diff.hunks for line in hunk.lines[-2:] for n in line[1:3])
    digits = max(3, len(str(max(numbers, default=0))))
    # The gutter is on every row, so no text in a file can pass for a line of the report.
    blank: Span = (" " * digits + " │", "dim")
    for index, hunk in enumerate(diff.hunks):
        if index:
            page.write(("...".rjust(digits) + " │", "dim"))
        marks = lines.changed_words(hunk, allowance) if page.colour else {}
        for line in hunk.lines:
            style = _SIGNS[line.sign]
            gutter = f"{line.new_number or line.old_number:>{digits}} │"
            lead = [(gutter, "dim"), (f"{line.sign} ", style)]
            spans = [(line.text, style)]
            if line in marks:
                pieces = lines.split(line.text, marks[line])
                spans = [(text, f"reverse {style}" if marked else style) for text, marked in pieces]
            page.write(*spans, lead=lead, hang=[blank, lead[1]])
            if not line.ends_line:
                page.write((lines.NO_LINE_FEED, "dim"), lead=[blank, ("\\ ", "dim")])


def _closing(page: Page, report: Report) -> None:
    for sentence in wording.outside_the_gate(report):
        page.write((sentence, "dim"))
    setting = report.write_approval
    _remarks(page, [wording.write_approval(setting)])
    if setting.fix:
        page.unbroken(setting.fix, "bold")


def _how_to_sign(page: Page, report: Report, brief: bool) -> None:
    if not (command := wording.unattended_command(report)):
        return
    if brief:  # The whole change is on the screen, so `sign` has nothing more to show.
        page.unbroken(safe.shell_command(command), "bold", lead="To sign: ")
    else:
        page.unbroken(safe.shell_command(report.sign_command), "bold", lead="To review and sign: ")
        page.unbroken(safe.shell_command(command), lead="Without a terminal: ")
    page.write((wording.ATTESTS, "dim"))
