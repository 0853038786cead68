"""The report as one HTML file. It reads the same with scripts off; they only help to get around."""

from collections.abc import Iterable, Iterator, Mapping

from skillgate import __version__
from skillgate.core.model import Location, Report, Severity
from skillgate.core.text import count
from skillgate.report import lines, wording
from skillgate.report.edits import Edit
from skillgate.report.html.controls import Controls, commands
from skillgate.report.html.diff import DiffTable, Spot
from skillgate.report.html.page import badge, code, document, escape, sentence
from skillgate.report.lines import Allowance
from skillgate.report.options import Options
from skillgate.report.outline import Body, Member, Section, outline
from skillgate.report.wording import Item, Observed, Quoted, Remark

_FILES_WITHOUT_A_LIST = 3
_MEMBERS_OPEN = 10
_REMOVED_LINES_OPEN = 40
_PLACES_OPEN = 1
_FILE_WORDS = {"added": "new", "removed": "deleted", "renamed": "renamed", "modified": "edited"}
_KEYS = (
    '<button data-key="n" hidden><kbd>n</kbd> Next flag</button>'
    '<button data-key="j" class="wide" hidden><kbd>j</kbd> Next file</button>'
    '<button data-key="f" class="wide" hidden><kbd>f</kbd> Fold files</button>'
    '<button data-key="t" class="wide" hidden><kbd>t</kbd> Theme</button>'
)


def render(report: Report, options: Options) -> str:
    return page(report, commands(report))


def page(report: Report, controls: Controls) -> str:
    remarks, found = outline(report)
    sections = {f"c{number}": section for number, section in enumerate(found, 1)}
    listed = len(found) > 1 or any(len(s.body.edits) > _FILES_WITHOUT_A_LIST for s in found)
    cards = _Cards(controls, has_read_marks=len(found) > 1)
    closing = f'<section class="card summary" id="decision">{escape(controls.closing)}</section>'
    body = [
        '<a class="skip" href="#main">Skip the list of changes</a>' if listed else "",
        *(_contents(sections) if listed else ()),
        '<main id="main">',
        _toolbar(controls, listed) if sections else "",
        *_header(report, remarks),
        *(_overview(sections) if len(found) > 1 else ()),
        *(part for name, section in sections.items() for part in cards.section(name, section)),
        closing if controls.closing else "",
        *_footer(report),
        "</main>",
    ]
    title = f"{wording.verdict_word(report.passed)}: {wording.headline(report)} - skillgate"
    text = "\n".join(body)
    style, script = controls.style, controls.script
    return document(title, text, scripted=True, style=style, script=script, served=bool(script))


def _remarks(remarks: Iterable[Remark]) -> Iterator[str]:
    for remark in remarks:
        yield f'<p class="remark {remark.tone}">{escape(remark.text)}</p>'


def _toolbar(controls: Controls, listed: bool) -> str:
    back = '<a class="button narrow" href="#list">List</a>' if listed else ""
    return (
        f'<div class="tools">{back}<span id="here"></span><span id="read" role="status"></span>'
        f'{_KEYS}{escape(controls.toolbar)}<progress aria-label="Read" hidden></progress></div>'
    )


def _header(report: Report, remarks: list[Remark]) -> Iterator[str]:
    verdict = badge(wording.verdict_word(report.passed))
    yield f'<header class="top"><h1>{verdict} {wording.headline(report)}</h1>'
    yield f'<p class="compared">{code(report.before)} &rarr; {code(report.after)}</p>'
    yield from _remarks(remarks)
    for check in report.environment:
        if not check.is_idle:
            yield from _remarks([wording.environment(check)])
        if check.fix:
            yield f'<pre class="command">{escape(check.fix)}</pre>'
    yield "</header>"


def _footer(report: Report) -> Iterator[str]:
    yield "<footer>"
    yield from (f"<p>{escape(text)}</p>" for text in wording.outside_the_gate(report))
    yield from (f"<p>{escape(check.summary)}</p>" for check in report.environment if check.is_idle)
    yield f"<p>skillgate {__version__}</p></footer>"


def _path(path: str) -> str:
    """Its last part stands out, and it breaks at slashes."""
    *folders, last = map(escape, path.split("/"))
    start = "".join(f"{folder}/<wbr>" for folder in folders)
    return f'<span class="name"><span class="quiet">{start}</span>{last}</span>'


def _contents(sections: Mapping[str, Section]) -> Iterator[str]:
    yield '<nav id="list" aria-label="Changes"><ul>'
    for name, section in sections.items():
        flags = [badge(str(item.severity)) for item in section.headlines[:1]]
        flag = "".join(flags) if section.state == "HOLD" else badge(section.state)
        yield f'<li><a class="unit" href="#{name}">{_path(str(section.title))}{flag}</a><ul>'
        worst = _worst_by_path(section.body.observed)
        for index, (diff, *_) in enumerate(section.body.edits):
            status = diff.pair.status
            word = f'<span class="{status}">{_FILE_WORDS[status]}</span>' * (status != "modified")
            flag = badge(str(worst[diff.path])) if diff.path in worst else ""
            inside = _path(diff.path.removeprefix(f"{section.title}/"))
            yield f'<li><a href="#{name}-f{index}">{inside}{word}{flag}</a></li>'
        yield "</ul></li>"
    yield "</ul></nav>"


def _worst_by_path(observed: Observed) -> dict[str, Severity]:
    items = reversed(observed.flagged)
    return {location.path: item.severity for item in items for location in item.locations}


def _overview(sections: Mapping[str, Section]) -> Iterator[str]:
    yield '<table class="overview card">'
    for name, section in sections.items():
        items = "".join(f"<p>{_rated(item)}{_aside(item.scope)}</p>" for item in section.headlines)
        summary = items or f'<span class="quiet">{escape(section.summary)}</span>'
        link = f'<a href="#{name}">{badge(section.state)}{_path(str(section.title))}</a>'
        yield f"<tr><th>{link}</th><td>{summary}</td></tr>"
    yield "</table>"


class _Cards:
    """The sections of one page, which share an allowance and can refer to each other's files."""

    def __init__(self, controls: Controls, has_read_marks: bool) -> None:
        self._controls, self._has_read_marks = controls, has_read_marks
        self._allowance = Allowance()
        self._files: dict[str, str] = {}  # for each path, the id of the card that shows it

    def section(self, name: str, section: Section) -> Iterator[str]:
        ids = " ".join(id for member in section.members for id in member.ids)
        yield f'<section class="change" id="{name}" data-changes="{ids}"><div class="card summary">'
        yield f"<h2>{badge(section.state)} {_path(str(section.title))}</h2>"
        yield _members(section.members)
        yield from _remarks(section.remarks)
        if section.since_approval:
            yield f'<h3 class="part">{escape(self._controls.since)}</h3>'
            yield from self._body(f"{name}-since", section.since_approval)
            yield f'<div class="card summary"><h3 class="part">{wording.WHOLE_CHANGE}</h3>'
        yield from self._body(name, section.body)
        mark = '<label hidden><input type="checkbox" class="read"> I have read this</label>'
        decide = escape(self._controls.section(section))
        yield f'<div class="end">{decide}{mark * self._has_read_marks}</div></section>'

    def _body(self, name: str, body: Body) -> Iterator[str]:
        """The items, which close the card that is open, and then the files."""
        pins, files = _pins(body.observed), []
        anchors: dict[Spot, str] = {}
        for index, edit in enumerate(body.edits):
            id, diff = f"{name}-f{index}", lines.readable(edit.diff)
            if edit.shown_in:
                link = (
                    f'<a href="#{self._files[edit.shown_in.path]}">{code(edit.shown_in.path)}</a>'
                )
                content = f'<p class="also">The same edit as in {link}, above.</p>'
            else:
                table = DiffTable(diff, id, pins, self._allowance)
                content = table.html()
                anchors |= table.anchors
            self._files |= {each.path: id for each in (diff, *edit.copies)}
            files.append(_file(id, edit._replace(diff=diff), content))
        yield from self._observations(body, anchors)
        yield "</div>"
        yield from files

    def _observations(self, body: Body, anchors: Mapping[Spot, str]) -> Iterator[str]:
        observed = body.observed
        quoted: Quoted = {}

        def listed(items: list[Item], flags: bool) -> str:
            rows = "\n".join(self._item(item, anchors, quoted, flags) for item in items)
            return f'<ul class="items">{rows}</ul>'

        for title, items in observed.sections:
            yield f"<h3>{title}</h3>{listed(items, flags=True)}"
        if body.gaps:
            yield f'<h3>{wording.GAPS}</h3><ul class="gaps">'
            for gap in body.gaps:
                yield f"<li{_flag(not gap.inert)}>{code(gap.path)} {escape(gap.reason)}</li>"
            yield "</ul>"
        for title, items in ((wording.MINOR, observed.minor), (wording.LOST, observed.lost)):
            if items:
                rows = listed(items, flags=False)
                yield f"<details><summary>{title} ({len(items)})</summary>{rows}</details>"

    def _item(self, item: Item, anchors: Mapping[Spot, str], quoted: Quoted, flags: bool) -> str:
        places = [
            _place(at, anchors.get(_spot(at)) or self._files.get(at.path))
            for at in (*wording.places(item, _PLACES_OPEN, quoted), *item.locations[_PLACES_OPEN:])
        ]
        shown, folded = "".join(places[:_PLACES_OPEN]), places[_PLACES_OPEN:]
        if folded:
            more = count(len(folded), "more place")
            shown += f"<details><summary>{more}</summary>{''.join(folded)}</details>"
        claim = f"<p>{sentence(item.sentence)}{_aside(item.aside)}{_aside(item.scope)}</p>"
        # With no line to be pinned under, the item itself is the place to stop at.
        is_stop = flags and anchors.keys().isdisjoint(map(_spot, item.locations))
        return f"<li{_flag(is_stop)}>{badge(str(item.severity))}<div>{claim}{shown}</div></li>"


def _flag(is_stop: bool) -> str:
    return ' class="flagged" tabindex="-1"' if is_stop else ""


def _members(members: list[Member]) -> str:
    def about(member: Member) -> str:
        reason = [escape(member.gated_because)] if member.gated_because else []
        ids = (f"change {code(id)}" for id in member.ids)
        return " &middot; ".join([escape(member.summary), *reason, *ids])

    if len(members) == 1:
        return f'<p class="about">{about(members[0])}</p>'
    rows = "".join(f'<p class="about"><b>{escape(m.name)}</b> {about(m)}</p>' for m in members)
    state = " open" * (len(members) <= _MEMBERS_OPEN)
    return f"<details{state}><summary>Each change</summary>{rows}</details>"


def _spot(location: Location) -> Spot:
    return location.side, location.path, location.line


def _pins(observed: Observed) -> dict[Spot, list[str]]:
    pins: dict[Spot, list[str]] = {}
    for item in observed.flagged:
        pin = f'<p class="pin {item.severity}">{_rated(item)}</p>'
        for spot in set(map(_spot, item.locations)):
            pins.setdefault(spot, []).append(pin)
    return pins


def _rated(item: Item) -> str:
    return f"{badge(str(item.severity))} {sentence(item.sentence)}"


def _aside(text: str) -> str:
    return f' <span class="aside">{escape(text)}</span>' if text else ""


def _place(location: Location, anchor: str | None) -> str:
    where = escape(wording.place(location))
    link = f'<a href="#{anchor}">{where}</a>' if anchor else f"<span>{where}</span>"
    snippet = code(location.snippet) if location.snippet else ""
    return f'<p class="place">{link} {snippet}</p>'


def _file(id: str, edit: Edit, content: str) -> str:
    diff = edit.diff
    added, removed = wording.line_counts([diff])
    notes = "".join(f'<p class="note">{escape(note)}</p>' for note in diff.notes)
    notes += "".join(f'<p class="also">{sentence(place)}</p>' for place in edit.places)
    if edit.copies:
        places = ", ".join(code(wording.copy_of(copy)) for copy in edit.copies)
        notes += f'<p class="also">Also in {places}.</p>'
    status = diff.pair.status
    word = wording.file_status(diff) if status == "renamed" else _FILE_WORDS[status]
    state = " open" * bool(diff.pair.new or edit.copies or removed <= _REMOVED_LINES_OPEN)
    return (
        f'<details class="card file" id="{id}"{state}><summary>{code(diff.path)} '
        f'<span class="quiet">{escape(word)}</span>'
        f'<span class="counts"><ins>+{added}</ins> <del>-{removed}</del></span></summary>'
        f"{notes}{content}</details>"
    )
