"""The report for a pull-request comment or a job summary, cut to GitHub's size limit.

The report is a list of blocks. If they do not all fit, the least important are left out whole,
and the top of the report says which.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise

from skillgate.core import limits
from skillgate.core.model import FileDiff, Report, Severity
from skillgate.core.text import count, visible
from skillgate.report import excerpts, lines, safe, wording
from skillgate.report.edits import Edit
from skillgate.report.markdown.escaping import address, code, fence, folded, prose, sentence
from skillgate.report.options import Options
from skillgate.report.outline import Body, Member, Section, outline
from skillgate.report.sentences import Sentence
from skillgate.report.wording import Item, Quoted, Remark

_OPEN_DIFF_LINES = 60
_QUIET_ROWS = 30
_MEMBERS_OPEN = 4


class Rank(IntEnum):
    """The order in which blocks are given room."""

    VERDICT = 0
    OVERVIEW = 1
    SEVERE = 2
    NOTABLE = 3
    CHANGE = 4
    LOW = 5
    NEWEST_DIFF = 6
    FLAGGED_DIFF = 7
    DIFF = 8
    MINOR = 9
    WHOLE_LINES = 10


_RANKS = {
    Severity.CRITICAL: Rank.SEVERE,
    Severity.HIGH: Rank.SEVERE,
    Severity.MEDIUM: Rank.NOTABLE,
    Severity.LOW: Rank.LOW,
}


@dataclass(eq=False)
class Block:
    rank: Rank | None  # None for a heading, which is shown only with something under it
    text: str
    noun: str = ""  # what to count it as, if it is left out
    under: "Block | None" = None

    @property
    def size(self) -> int:
        return len(self.text.encode()) + 2


def render(report: Report, options: Options) -> str:
    top = f"## skillgate: {wording.verdict_word(report.passed)}. {wording.headline(report)}"
    where = address(options.whole_report) if options.whole_report else ""
    blocks = list(_blocks(report))
    # The sentence about omissions is longest when everything is omitted.
    room = limits.MARKDOWN_BYTES - len(f"{top}\n\n{_omissions(blocks, where)}\n\n".encode())
    kept = _fit(blocks, room)
    if left_out := [block for block in blocks if block not in kept and block.noun]:
        top += f"\n\n{_omissions(left_out, where)}"
    elif where:
        top += f"\n\nWhole report: {where}"
    texts = [top, *(block.text for block in blocks if block in kept)]
    return top + "".join(_separator(*pair) + pair[1] for pair in pairwise(texts)) + "\n"


def _separator(first: str, second: str) -> str:
    """Return what goes between two blocks. A blank line would space out the items of a list."""
    return "\n" if first.startswith("- ") and second.startswith("- ") else "\n\n"


def _fit(blocks: list[Block], room: int) -> set[Block]:
    """Choose the blocks that fit in `room` bytes, by rank. Each brings the headings above it."""
    kept: set[Block] = set()
    for block in sorted((b for b in blocks if b.rank is not None), key=lambda b: b.rank or 0):
        needed = []
        step: Block | None = block
        while step is not None and step not in kept:
            needed.append(step)
            step = step.under
        if (size := sum(part.size for part in needed)) <= room:
            kept.update(needed)
            room -= size
    return kept


def _omissions(blocks: list[Block], where: str) -> str:
    """Return the notice that says which blocks were left out, and where to read them."""
    counts = Counter(block.noun for block in blocks if block.noun)
    what = ", ".join(count(number, noun) for noun, number in counts.items())
    whole = f"The whole report: {where}" if where else "`--format html` gives the whole report."
    if all(block.rank is None or block.rank > Rank.LOW for block in blocks):
        lead = "[!NOTE]\n> **Everything flagged is here, and not every line.** Read the rest too."
    else:
        lead = "[!WARNING]\n> **Incomplete: do not sign from this alone.** It lacks flagged items."
    return f"> {lead} Left out to fit the size limit: {what}. {whole}"


def _blocks(report: Report) -> Iterator[Block]:
    remarks, sections = outline(report)
    compared = f"{code(report.before)} → {code(report.after)}"
    for check in report.environment:
        if check.is_idle:
            compared += f" · {prose(check.summary)}"
        else:
            remarks.append(wording.environment(check))
    for text in compared, *map(_remark, remarks):
        yield Block(Rank.VERDICT, text, "note")
    for check in report.environment:
        if check.fix:
            yield Block(Rank.VERDICT, fence([check.fix]), "note")
    if len(sections) > 1:
        yield from _overview(sections)
    allowance = lines.Allowance()
    for section in sections:
        yield from _section(section, wording.stands_alone(report), allowance)
    if allowance.has_left_out_marks:
        yield Block(Rank.OVERVIEW, prose(wording.MARKS_LEFT_OUT), "note")
    for text in wording.outside_the_gate(report):
        yield Block(Rank.OVERVIEW, prose(text), "note")
    if closing := "\n\n".join(_how_to_decide(report)):
        yield Block(Rank.VERDICT, closing, "note")


def _how_to_decide(report: Report) -> Iterator[str]:
    if command := wording.unattended_command(report):
        yield f"**To review and sign.** {wording.ATTESTS}"
        yield fence([safe.shell_command(report.sign_command)], "sh")
        if len(report.signable) == 1:
            unattended = fence([safe.shell_command(command)], "sh")
            yield folded([Sentence("Without a terminal")], unattended)
    if report.next_step:
        yield prose(report.next_step)


def _remark(remark: Remark) -> str:
    return ("**Attention:** " if remark.tone == "bad" else "") + prose(remark.text)


def _overview(sections: list[Section]) -> Iterator[Block]:
    """List the sections. It is no table, because Markdown parsers disagree on a pipe in one."""
    quiet = [s for s in sections if all(item.severity < Severity.HIGH for item in s.headlines)]
    unlisted = {id(section) for section in quiet[_QUIET_ROWS:]}
    for section in (each for each in sections if id(each) not in unlisted):
        row, items = f"- **{section.state}** {sentence(section.title)}", section.headlines
        rated = [_rated(item) + _aside(item.scope) for item in items] or [prose(section.summary)]
        rest = f": {rated[0]}" if len(rated) == 1 else "".join(f"\n  - {text}" for text in rated)
        yield Block(Rank.OVERVIEW, row + rest, "overview line")
    if unlisted:
        yield Block(Rank.OVERVIEW, f"- and {len(unlisted)} more, none rated high", "overview line")


def _section(section: Section, alone: bool, allowance: lines.Allowance) -> Iterator[Block]:
    name = sentence(section.title)
    title = f"**{name}** · " if alone else f"### {section.state} {name}\n\n"
    listed = "\n".join(f"- {_remark(remark)}" for remark in section.remarks)
    if len(section.members) == 1:
        text = f"{title}{_about(section.members[0])}\n\n{listed}"
    else:
        text = f"{title}{listed}"
    yield (head := Block(Rank.CHANGE, text.rstrip(), "change"))
    if len(section.members) > 1:
        rows = "\n".join(f"- {code(member.name)}: {_about(member)}" for member in section.members)
        is_open = len(section.members) <= _MEMBERS_OPEN or not section.has_alike_members
        fold = folded([Sentence("Each change")], rows, is_open)
        yield Block(Rank.CHANGE, fold, "list of changes", head)
    if section.since_approval:
        yield (since := Block(None, f"**{section.step_title}**", under=head))
        yield from _body(section.since_approval, since, Rank.NEWEST_DIFF, allowance)
        yield (head := Block(None, f"**{wording.WHOLE_CHANGE}**", under=head))
    yield from _body(section.body, head, Rank.DIFF, allowance, section.is_edit_known)


def _about(member: Member) -> str:
    ids = (f"change `{id}`" for id in member.ids)
    facts = map(prose, (member.summary, member.gated_because, member.publisher))
    return " · ".join(filter(None, (*facts, *ids)))


def _body(
    body: Body, head: Block, rank: Rank, allowance: lines.Allowance, is_known: bool = False
) -> Iterator[Block]:
    observed, quoted = body.observed, Quoted()
    for title, items in observed.sections:
        noun = "finding" if title == wording.FINDINGS else "new item"
        yield (heading := Block(None, f"#### {title}", under=head))
        for item in items:
            text = _item(item, observed.places_shown, quoted)
            yield Block(_RANKS[item.severity], text, noun, heading)
    yield (heading := Block(None, f"#### {wording.GAPS}", under=head))
    for gap in body.gaps:
        text = f"- {code(gap.path)}: {prose(gap.reason)}"
        yield Block(Rank.MINOR if gap.inert else Rank.NOTABLE, text, "unanalysed file", heading)
    for title, items in observed.folded:
        rows = "\n".join(_item(item, 1, quoted) for item in items)
        fold = folded([Sentence(f"{title} ({len(items)})")], rows)
        yield Block(Rank.MINOR, fold, "folded list", head)
    every = (each for item in observed.flagged for each in item.with_details)
    flagged = {location.path for item in every for location in item.locations}
    is_short = sum(wording.line_counts([edit.diff for edit in body.edits])) <= _OPEN_DIFF_LINES
    is_open = is_short and not is_known
    # A diff that stands for a flagged file needs room as much as that file's own would.
    for edit in body.edits:
        if any(diff.path in flagged for diff in (edit.diff, *edit.copies)):
            flagged.add((edit.shown_in or edit.diff).path)
            flagged.add(edit.diff.path)
    for edit in body.edits:
        own = min(rank, Rank.FLAGGED_DIFF) if edit.diff.path in flagged else rank
        diff = lines.readable(edit.diff)
        marked, is_cut = ([], False) if edit.shown_in else _marked_rows(diff, allowance)
        yield (shown := Block(own, _diff(edit, diff, marked, is_open), "file diff", head))
        if is_cut:
            summary = [Sentence("", diff.path, " with its long lines whole")]
            fold = folded(summary, fence(lines.unified(diff), "diff"))
            yield Block(Rank.WHOLE_LINES, fold, "uncut diff", shown)


def _rated(item: Item) -> str:
    return f"**{item.severity}** {sentence(item.sentence)}"


def _aside(text: str) -> str:
    return f" ({prose(text)})" if text else ""


def _coded_aside(item: Item) -> str:
    return f" ({code(item.aside)})" if item.aside else ""


def _item(item: Item, places: int, quoted: Quoted) -> str:
    rows = [f"- {_rated(item)}{_coded_aside(item)}{_aside(item.scope)}"]
    for detail in item.details:
        elsewhere = _aside(wording.also_at(detail))
        rows.append(f"  - {sentence(detail.sentence)}{_coded_aside(detail)}{elsewhere}")
    places = max(places, item.least_places)
    for location in wording.places(item, places, quoted):
        snippet = f": {code(location.snippet)}" if location.snippet else ""
        rows.append(f"  - {code(wording.place(location))}{snippet}")
    if (rest := len(item.locations) - places) > 0:
        rows.append(f"  - and {count(rest, 'more place')}")
    return "\n".join(rows)


def _marked_rows(diff: FileDiff, allowance: lines.Allowance) -> tuple[list[str], bool]:
    """Return a diff's rows, with pointers under changed words, and whether any line was cut."""
    rows, is_cut = [], False
    for hunk in diff.hunks:
        rows.append(lines.header(hunk))
        for line, pieces in excerpts.of_hunk(hunk, allowance, may_cut=True):
            rows.append(line.sign + "".join(piece.text for piece in pieces))
            if len(pieces) > 1:
                spelt_out = [piece._replace(text=visible(piece.text)) for piece in pieces]
                rows.append(excerpts.POINTER_SIGN + excerpts.pointers(spelt_out))
                is_cut |= excerpts.is_cut(pieces)
            if not line.ends_line:
                rows.append(f"\\ {lines.NO_LINE_FEED}")
    return rows, is_cut


def _diff(edit: Edit, diff: FileDiff, rows: list[str], is_open: bool) -> str:
    added, removed = wording.line_counts([diff])
    old, status = diff.pair.old, diff.pair.status
    summary = [Sentence("", diff.path, f" {status}")]
    if old and status == "renamed":
        summary.append(Sentence(" from ", old.path))
    summary.append(Sentence(f", +{added} -{removed}"))
    body = [*map(prose, diff.notes), *map(sentence, edit.places)]
    if edit.copies:
        body.append(f"Also in {', '.join(code(wording.copy_of(copy)) for copy in edit.copies)}.")
    if edit.shown_in:
        body.append(f"The same edit as in {code(edit.shown_in.path)}, above.")
    elif rows:
        body.append(fence(rows, "diff"))
    return folded(summary, "\n\n".join(body) or "The content is the same.", is_open)
