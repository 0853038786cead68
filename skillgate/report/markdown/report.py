"""The report for a pull-request comment or a job summary, cut to GitHub's size limit.

The report is a list of blocks. If they do not all fit, the least important are left out whole,
and the top of the report says which.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise

from skillgate import limits
from skillgate.model import FileDiff, Judgement, Report, Review, Severity
from skillgate.report import lines, safe, wording
from skillgate.report.markdown.escaping import (
    address,
    cell,
    code,
    fence,
    html_code,
    prose,
    sentence,
)
from skillgate.report.options import Options
from skillgate.report.wording import Item, Observed, Remark
from skillgate.text import count

_OPEN_DIFF_LINES = 60
_OVERVIEW_ROWS = 30


class Rank(IntEnum):
    """The order in which blocks are given room."""

    VERDICT = 0
    OVERVIEW = 1
    SEVERE = 2
    CHANGE = 3
    NOTABLE = 4
    LOW = 5
    FLAGGED_DIFF = 6
    DIFF = 7
    MINOR = 8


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
    """A blank line would space out the items of a list."""
    return "\n" if first.startswith("- ") and second.startswith("- ") else "\n\n"


def _fit(blocks: list[Block], room: int) -> set[Block]:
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
    counts = Counter(block.noun for block in blocks if block.noun)
    what = ", ".join(count(number, noun) for noun, number in counts.items())
    whole = f"The whole report: {where}" if where else "`--format html` gives the whole report."
    return (
        f"> [!WARNING]\n> **Incomplete: do not sign from this alone.** "
        f"Left out to fit GitHub's size limit: {what}. {whole}"
    )


def _blocks(report: Report) -> Iterator[Block]:
    yield Block(Rank.VERDICT, f"{code(report.before)} → {code(report.after)}", "note")
    setting = report.write_approval
    for remark in (*wording.remarks(report), wording.write_approval(setting)):
        yield Block(Rank.VERDICT, _remark(remark), "note")
    if setting.fix:
        yield Block(Rank.VERDICT, fence([setting.fix]), "note")
    changes = wording.in_reading_order(report)
    if len(changes) > 1:
        yield Block(Rank.OVERVIEW, "\n".join(_overview(changes)), "overview")
    for judgement in changes:
        yield from _change(judgement, wording.stands_alone(report))
    if command := wording.unattended_command(report):
        asking = fence([safe.shell_command(report.sign_command)], "sh")
        sign = Block(Rank.VERDICT, f"**To review and sign.** {wording.ATTESTS}\n\n{asking}", "note")
        yield sign
        unattended = _folded("Without a terminal", fence([safe.shell_command(command)], "sh"))
        yield Block(Rank.NOTABLE, unattended, "command", sign)
    for text in wording.outside_the_gate(report):
        yield Block(Rank.OVERVIEW, prose(text), "note")


def _remark(remark: Remark) -> str:
    return ("**Attention:** " if remark.tone == "bad" else "") + prose(remark.text)


def _folded(summary: str, body: str, is_open: bool = False) -> str:
    return f"<details{' open' * is_open}><summary>{summary}</summary>\n\n{body}\n\n</details>"


def _overview(changes: list[Judgement]) -> Iterator[str]:
    yield "| Verdict | Change | Most severe |\n|---|---|---|"
    for judgement in changes[:_OVERVIEW_ROWS]:
        review = judgement.review
        leading = wording.observed(review).leading
        summary = _rated(leading) if leading else prose(wording.summary_with_totals(review))
        verdict = wording.verdict_word(judgement.verdict.passed)
        yield f"| {verdict} | {cell(code(review.change.unit.path))} | {cell(summary)} |"
    if (rest := len(changes) - _OVERVIEW_ROWS) > 0:
        yield f"| | and {rest} more | |"


def _change(judgement: Judgement, alone: bool) -> Iterator[Block]:
    review = judgement.review
    verdict = wording.verdict_word(judgement.verdict.passed)
    unit = code(review.change.unit.path)
    title = f"**{unit}** · " if alone else f"### {verdict} {unit}\n\n"
    summary = f"{prose(wording.summary_with_totals(review))} · change `{review.change.id}`"
    remarks = [_remark(remark) for remark in wording.standing(judgement)]
    remarks += [wording.NOTHING_FLAGGED] if wording.nothing_flagged(review) else []
    listed = "\n".join(f"- {remark}" for remark in remarks)
    head = Block(Rank.CHANGE, f"{title}{summary}\n\n{listed}".rstrip(), "change")
    yield head
    observed = wording.observed(review)
    yield from _observations(review, observed, head)
    flagged = {location.path for item in observed.flagged for location in item.locations}
    is_open = sum(wording.line_counts(review.files)) <= _OPEN_DIFF_LINES
    for diff in review.files:
        rank = Rank.FLAGGED_DIFF if diff.path in flagged else Rank.DIFF
        yield Block(rank, _diff(lines.readable(diff), is_open), "file diff", head)


def _observations(review: Review, observed: Observed, head: Block) -> Iterator[Block]:
    for title, items in observed.sections:
        noun = "finding" if title == wording.FINDINGS else "new item"
        yield (heading := Block(None, f"#### {title}", under=head))
        for item in items:
            yield Block(_RANKS[item.severity], _item(item, observed.places_shown), noun, heading)
    yield (heading := Block(None, f"#### {wording.GAPS}", under=head))
    for gap in review.gaps:
        rank = Rank.MINOR if gap.inert else Rank.NOTABLE
        yield Block(rank, f"- {code(gap.path)}: {prose(gap.reason)}", "unanalysed file", heading)
    for title, items in ((wording.MINOR, observed.minor), (wording.LOST, observed.lost)):
        if items:
            folded = _folded(f"{title} ({len(items)})", "\n".join(map(_item, items)))
            yield Block(Rank.MINOR, folded, "folded list", head)


def _rated(item: Item) -> str:
    return f"**{item.severity}** {sentence(item.sentence)}"


def _item(item: Item, places: int = 1) -> str:
    rows = [f"- {_rated(item)}" + (f" ({code(item.aside)})" if item.aside else "")]
    for location in item.locations[:places]:
        snippet = f": {code(location.snippet)}" if location.snippet else ""
        rows.append(f"  - {code(wording.place(location))}{snippet}")
    if (rest := len(item.locations) - places) > 0:
        rows.append(f"  - and {count(rest, 'more place')}")
    return "\n".join(rows)


def _diff(diff: FileDiff, is_open: bool) -> str:
    rows = list(lines.unified(diff))
    added, removed = wording.line_counts([diff])
    old, status = diff.pair.old, diff.pair.status
    origin = f" from {html_code(old.path)}" if old and status == "renamed" else ""
    summary = f"{html_code(diff.path)} {status}{origin}, +{added} -{removed}"
    body = [*map(prose, diff.notes), *([fence(rows, "diff")] if rows else [])]
    return _folded(summary, "\n\n".join(body) or "The content is the same.", is_open)
