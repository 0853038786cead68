"""The report as one HTML file. It reads the same with scripts off; they only add shortcuts."""

from collections.abc import Iterable, Iterator, Mapping

from skillgate import __version__
from skillgate.model import FileDiff, Judgement, Location, Report, Review, Severity
from skillgate.report import lines, safe, wording
from skillgate.report.html.diff import DiffTable, Spot
from skillgate.report.html.page import badge, code, document, escape, sentence
from skillgate.report.lines import Allowance
from skillgate.report.options import Options
from skillgate.report.wording import Item, Observed, Remark
from skillgate.text import count

_FILES_WITHOUT_A_LIST = 3
_FILES_LISTED_OPEN = 40
_PLACES_OPEN = 1
_TOOLS = (
    '<div class="tools" hidden>'
    '<button data-key="n"><kbd>n</kbd> Next flag</button>'
    '<button data-key="j"><kbd>j</kbd> Next file</button>'
    '<button data-key="f"><kbd>f</kbd> Fold files</button>'
    '<button data-key="t"><kbd>t</kbd> Theme</button></div>'
)


def render(report: Report, options: Options) -> str:
    changes = {f"c{n}": j for n, j in enumerate(wording.in_reading_order(report), 1)}
    files = sum(len(judgement.review.files) for judgement in report.changes)
    listed = len(changes) > 1 or files > _FILES_WITHOUT_A_LIST
    allowance = Allowance()
    body = [
        '<a class="skip" href="#main">Skip the list of changes</a>' if listed else "",
        *(
            _contents(changes, fold=len(changes) > 1 and files > _FILES_LISTED_OPEN)
            if listed
            else ()
        ),
        '<main id="main">',
        *_header(report),
        *(_overview(changes) if len(changes) > 1 else ()),
        *(part for name, j in changes.items() for part in _change(name, j, allowance)),
        *_closing(report),
        "</main>",
    ]
    title = f"{wording.verdict_word(report.passed)}: {wording.headline(report)} - skillgate"
    return document(title, "\n".join(body), scripted=True)


def _verdict(passed: bool) -> str:
    return badge(wording.verdict_word(passed))


def _remarks(remarks: Iterable[Remark]) -> Iterator[str]:
    for remark in remarks:
        yield f'<p class="remark {remark.tone}">{escape(remark.text)}</p>'


def _header(report: Report) -> Iterator[str]:
    yield f'<header class="top"><h1>{_verdict(report.passed)} {wording.headline(report)}</h1>'
    yield _TOOLS if report.changes else ""
    yield f'<p class="compared">{code(report.before)} &rarr; {code(report.after)}</p>'
    yield from _remarks([*wording.remarks(report), wording.write_approval(report.write_approval)])
    if report.write_approval.fix:
        yield f'<pre class="command">{escape(report.write_approval.fix)}</pre>'
    yield "</header>"


def _contents(changes: Mapping[str, Judgement], fold: bool) -> Iterator[str]:
    yield '<nav aria-label="Changes"><ul>'
    for name, judgement in changes.items():
        review = judgement.review
        unit = f"{_verdict(judgement.verdict.passed)} {escape(review.change.unit.path)}"
        yield f'<li><a class="unit" href="#{name}">{unit}</a>'
        files = count(len(review.files), "file")
        yield f"<details><summary>{files}</summary><ul>" if fold else "<ul>"
        worst = _worst_by_path(wording.observed(review))
        for index, diff in enumerate(review.files):
            flag = badge(str(worst[diff.path])) if diff.path in worst else ""
            inside = diff.path.removeprefix(f"{review.change.unit.path}/")
            folder, slash, file = map(escape, inside.rpartition("/"))
            yield (
                f'<li><a class="{diff.pair.status}" href="#{name}-f{index}"><span class="name">'
                f'<span class="quiet">{folder}{slash}</span><wbr>{file}</span>{flag}</a></li>'
            )
        yield "</ul></details></li>" if fold else "</ul></li>"
    yield "</ul></nav>"


def _worst_by_path(observed: Observed) -> dict[str, Severity]:
    items = reversed(observed.flagged)
    return {location.path: item.severity for item in items for location in item.locations}


def _overview(changes: Mapping[str, Judgement]) -> Iterator[str]:
    yield '<table class="overview card">'
    for name, judgement in changes.items():
        review = judgement.review
        summary = f'<span class="quiet">{escape(wording.summary_with_totals(review))}</span>'
        if leading := wording.observed(review).leading:
            summary = _rated(leading)
        link = f'<a href="#{name}">{escape(review.change.unit.path)}</a>'
        yield f"<tr><th>{_verdict(judgement.verdict.passed)} {link}</th><td>{summary}</td></tr>"
    yield "</table>"


def _change(name: str, judgement: Judgement, allowance: Allowance) -> Iterator[str]:
    review = judgement.review
    observed = wording.observed(review)
    pins = _pins(observed)
    anchors: dict[Spot, str] = {}
    files = []
    for index, diff in enumerate(map(lines.readable, review.files)):
        table = DiffTable(diff, f"{name}-f{index}", pins, allowance)
        files.append(_file(f"{name}-f{index}", diff, table.html()))
        anchors |= table.anchors
    yield f'<section class="change" id="{name}"><div class="card summary">'
    yield f"<h2>{_verdict(judgement.verdict.passed)} {escape(review.change.unit.path)}</h2>"
    summary = escape(wording.change_summary(review))
    yield f'<p class="quiet">{summary} &middot; change {code(review.change.id)}</p>'
    yield from _remarks(wording.standing(judgement))
    yield from _observations(review, observed, anchors)
    yield "</div>"
    yield from files
    yield "</section>"


def _spot(location: Location) -> Spot:
    return location.side, location.path, location.line


def _pins(observed: Observed) -> dict[Spot, list[str]]:
    pins: dict[Spot, list[str]] = {}
    for item in observed.flagged:
        pin = f'<p class="pin {item.severity}">{_rated(item)}</p>'
        for spot in set(map(_spot, item.locations)):
            pins.setdefault(spot, []).append(pin)
    return pins


def _observations(review: Review, observed: Observed, anchors: Mapping[Spot, str]) -> Iterator[str]:
    def listed(items: list[Item]) -> str:
        rows = "\n".join(_item(item, anchors) for item in items)
        return f'<ul class="items">{rows}</ul>'

    if wording.nothing_flagged(review):
        yield f'<p class="remark">{wording.NOTHING_FLAGGED}</p>'
    for title, items in observed.sections:
        yield f"<h3>{title}</h3>{listed(items)}"
    if review.gaps:
        yield f'<h3>{wording.GAPS}</h3><ul class="gaps">'
        yield from (f"<li>{code(gap.path)} {escape(gap.reason)}</li>" for gap in review.gaps)
        yield "</ul>"
    for title, items in ((wording.MINOR, observed.minor), (wording.LOST, observed.lost)):
        if items:
            yield f"<details><summary>{title} ({len(items)})</summary>{listed(items)}</details>"


def _rated(item: Item) -> str:
    return f"{badge(str(item.severity))} {sentence(item.sentence)}"


def _item(item: Item, anchors: Mapping[Spot, str]) -> str:
    aside = f' <span class="aside">{escape(item.aside)}</span>' if item.aside else ""
    places = [_place(location, anchors.get(_spot(location))) for location in item.locations]
    shown, folded = "".join(places[:_PLACES_OPEN]), places[_PLACES_OPEN:]
    if folded:
        more = count(len(folded), "more place")
        shown += f"<details><summary>{more}</summary>{''.join(folded)}</details>"
    claim = f"<p>{sentence(item.sentence)}{aside}</p>"
    return f"<li>{badge(str(item.severity))}<div>{claim}{shown}</div></li>"


def _place(location: Location, anchor: str | None) -> str:
    where = escape(wording.place(location))
    link = f'<a href="#{anchor}">{where}</a>' if anchor else f"<span>{where}</span>"
    snippet = code(location.snippet) if location.snippet else ""
    return f'<p class="place">{link} {snippet}</p>'


def _file(name: str, diff: FileDiff, table: str) -> str:
    added, removed = wording.line_counts([diff])
    notes = "".join(f'<p class="note">{escape(note)}</p>' for note in diff.notes)
    return (
        f'<details class="card file" id="{name}" open><summary>{code(diff.path)} '
        f'<span class="quiet">{escape(wording.file_status(diff))}</span>'
        f'<span class="counts"><ins>+{added}</ins> <del>-{removed}</del></span></summary>'
        f"{notes}{table}</details>"
    )


def _closing(report: Report) -> Iterator[str]:
    if command := wording.unattended_command(report):
        yield '<section class="card summary" id="sign"><h2>To review and sign</h2>'
        yield f'<pre class="command">{escape(safe.shell_command(report.sign_command))}</pre>'
        yield "<p>Without a terminal:</p>"
        yield f'<pre class="command">{escape(safe.shell_command(command))}</pre>'
        yield f'<p class="quiet">{wording.ATTESTS}</p></section>'
    yield "<footer>"
    yield from (f"<p>{escape(text)}</p>" for text in wording.outside_the_gate(report))
    yield f"<p>skillgate {__version__}</p></footer>"
