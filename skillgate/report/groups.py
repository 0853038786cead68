"""Changes that make the same edit, so that a reviewer reads it once.

Grouping changes what is displayed, and never what a signature covers. The members of a group can
make their edit in different places, and `edits.py` sees to it that each place is shown.
"""

import hashlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from skillgate.core.model import FileDiff, Judgement, Report, Review
from skillgate.core.regex import regex
from skillgate.report import lines, wording

_VERSION = regex(r"(?<![\d.])(\d+\.\d+\.\d+(?:-(?:alpha|beta|rc)[.\d]*)?)(?!\.?\d)")


class Group(NamedTuple):
    id: str
    members: list[Judgement]


def groups(report: Report) -> list[Group]:
    """Return the groups in reading order. Changes with different verdicts are kept apart."""
    ids = group_ids(report)
    found: dict[tuple[str | None, ...], Group] = {}
    for judgement in report.in_reading_order:
        id = ids[judgement.review.change.id]
        steps = judgement.since_approval, judgement.since_seen
        key = id, wording.state(judgement.verdict), *(_id(step) if step else None for step in steps)
        found.setdefault(key, Group(id, [])).members.append(judgement)
    return list(found.values())


def group_ids(report: Report) -> dict[str, str]:
    """Map each change's id to its group's. A skill's old place, or a link to it, goes with it."""
    reviews = [judgement.review for judgement in report.changes]
    ids = {review.change.id: _id(review) for review in reviews}
    by_path = {review.change.unit.path: ids[review.change.id] for review in reviews}
    for change in (review.change for review in reviews):
        ids[change.id] = by_path.get(change.moved_to or change.alias_of or "", ids[change.id])
    return ids


def _id(review: Review) -> str:
    change = review.change
    edited = [diff for diff in review.files if not wording.is_carried(diff, change)]
    # One new version number is one edit, however each manifest spells its line.
    parts = {_version_step(diff) or edit_key(diff) for diff in edited}
    for diff in edited:
        if diff.pair.old and diff.pair.new:
            old_name = change.baseline.relative(diff.pair.old.path)
            new_name = change.after.relative(diff.pair.new.path)
            if old_name != new_name:
                parts.add(_digest(["renamed", old_name, new_name]))
    if change.moved_from:
        parts.add("moved")
    return _digest(sorted(parts) or [change.id])


def edit_key(diff: FileDiff) -> str:
    """Return a key that is equal for diffs that remove and add the same lines, wherever that is."""
    old, new = diff.pair.old, diff.pair.new
    if not (old and new):
        return _digest([diff.pair.status, diff.pair.latest.sha256, *diff.notes])
    if not diff.hunks:
        return _digest([old.sha256, new.sha256, *(diff.notes or [diff.path])])
    return _digest([*_rows(diff), *diff.notes])


def _rows(diff: FileDiff) -> Iterator[str]:
    """Yield the removed and added lines, with an empty row after each run of them."""
    for old, new in _runs(diff):
        for line in (*old, *new):
            ending = "\n" if line.ends_line else ""
            yield line.sign + line.text + ending
        yield ""


def _runs(diff: FileDiff) -> Iterator[lines.Run]:
    """Yield the runs of lines that changed."""
    runs = (run for hunk in diff.hunks for run in lines.runs(hunk))
    return ((old, new) for old, new in runs if (old or new)[0].sign != " ")


def _version_step(diff: FileDiff) -> str:
    """Return a step such as "1.2.0 1.2.1" if the diff only replaces that version, or else ""."""
    if diff.pair.status != "modified" or diff.notes:
        return ""
    steps = set()
    for old, new in _runs(diff):
        if len(old) != len(new):
            return ""
        for before, after in zip(old, new, strict=True):
            was, now = _VERSION.split(before.text), _VERSION.split(after.text)
            # The pieces alternate: text, a version number, text, and so on.
            if was == now or was[::2] != now[::2]:
                return ""
            steps |= {f"{a} {b}" for a, b in zip(was, now, strict=True) if a != b}
    return steps.pop() if len(steps) == 1 else ""


def _digest(parts: Sequence[str]) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
