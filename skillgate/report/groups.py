"""Changes that make the same edit, so that a reviewer reads it once.

Grouping changes what is displayed, and never what a signature covers.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from skillgate.core.model import FileDiff, Judgement, Report, Review
from skillgate.core.regex import regex
from skillgate.report import lines, wording

_VERSION = regex(r"(?<![\d.])(\d+\.\d+\.\d+(?:-(?:alpha|beta|rc)[.\d]*)?)(?!\.?\d)")


class Edit(NamedTuple):
    """The files that have the same lines removed and added. The first stands for them all."""

    key: str
    diffs: list[FileDiff]


class Group(NamedTuple):
    id: str
    members: list[Judgement]


def groups(report: Report) -> list[Group]:
    """Every change, once, in reading order. Members that stand differently are shown apart."""
    ids = group_ids(report)
    found: dict[tuple[str, str, str | None], Group] = {}
    for judgement in report.in_reading_order:
        id, step = ids[judgement.review.change.id], judgement.since_approval
        key = id, wording.state(judgement.verdict), _id(step) if step else None
        found.setdefault(key, Group(id, [])).members.append(judgement)
    return list(found.values())


def group_ids(report: Report) -> dict[str, str]:
    """The id of each change's group. A skill's old place, or a link to it, goes with it."""
    reviews = [judgement.review for judgement in report.changes]
    ids = {review.change.id: _id(review) for review in reviews}
    by_path = {review.change.unit.path: ids[review.change.id] for review in reviews}
    for change in (review.change for review in reviews):
        ids[change.id] = by_path.get(change.moved_to or change.alias_of or "", ids[change.id])
    return ids


def edits(reviews: Iterable[Review]) -> list[Edit]:
    """The distinct edits. A file that only moved with its skill is not one."""
    found: dict[str, Edit] = {}
    for review in reviews:
        for diff in review.files:
            if diff.notes or not wording.is_carried(diff, review.change):
                key = _key(diff)
                found.setdefault(key, Edit(key, [])).diffs.append(diff)
    return list(found.values())


def _id(review: Review) -> str:
    change = review.change
    edited = [diff for diff in review.files if not wording.is_carried(diff, change)]
    # One new version number is one edit, however each manifest spells its line.
    kinds = {_bump(diff) or _key(diff) for diff in edited}
    return _digest(sorted(kinds) or ["moved" if change.moved_from else change.id])


def _key(diff: FileDiff) -> str:
    old, new = diff.pair.old, diff.pair.new
    if not (old and new):
        return _digest([diff.pair.status, diff.pair.latest.sha256, *diff.notes])
    if not diff.hunks:
        return _digest([old.sha256, new.sha256, *(diff.notes or [diff.path])])
    if _bump(diff):
        return _digest([*(row[1:].strip(" \t\r\n,") for row in _rows(diff)), *diff.notes])
    return _digest([*_rows(diff), *diff.notes])


def _rows(diff: FileDiff) -> Iterator[str]:
    """The removed and added lines, with an empty row after each run of them."""
    for old, new in _runs(diff):
        yield from (line.sign + line.text + "\n" * line.ends_line for line in (*old, *new))
        yield ""


def _runs(diff: FileDiff) -> Iterator[lines.Run]:
    runs = (run for hunk in diff.hunks for run in lines.runs(hunk))
    return ((old, new) for old, new in runs if (old or new)[0].sign != " ")


def _bump(diff: FileDiff) -> str:
    """'1.2.0 1.2.1', if replacing that version number is all that the edit does."""
    if diff.pair.status != "modified" or diff.notes:
        return ""
    steps = set()
    for old, new in _runs(diff):
        if len(old) != len(new):
            return ""
        for before, after in zip(old, new, strict=True):
            was, now = _VERSION.split(before.text), _VERSION.split(after.text)
            if was == now or was[::2] != now[::2]:
                return ""
            steps |= {f"{a} {b}" for a, b in zip(was, now, strict=True) if a != b}
    return steps.pop() if len(steps) == 1 else ""


def _digest(parts: Sequence[str]) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
