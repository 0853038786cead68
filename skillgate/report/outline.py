"""Arranges a report in the order that people read it, saying each thing once.

Nothing here is escaped. Each format does that for itself.
"""

import posixpath
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from skillgate.core.model import Change, Gap, Judgement, Report, Review, Severity
from skillgate.core.text import count, some
from skillgate.report import groups, wording
from skillgate.report.edits import Edit, Edits
from skillgate.report.sentences import Sentence
from skillgate.report.wording import Item, Observed, Remark

# Why a change is held or passes, who has signed it, and who still must.
VerdictRemarks = tuple[Remark, ...]


class Member(NamedTuple):
    """One change of a section. A moved skill is two changes, and one member."""

    name: str
    summary: str
    judgements: list[Judgement]
    gated_because: str

    @property
    def publisher(self) -> str:
        return wording.publisher(self.judgements[0].review)

    @property
    def ids(self) -> list[str]:
        return [judgement.review.change.id for judgement in self.judgements]


class Body(NamedTuple):
    """The observations and diffs of a section, or of its step from an earlier version."""

    observed: Observed
    gaps: list[Gap]
    edits: list[Edit]


class Section(NamedTuple):
    """A group of changes."""

    state: str
    title: Sentence
    summary: str
    members: list[Member]
    remarks: list[Remark]
    body: Body
    since_approval: Body | None
    since_seen: Body | None

    @property
    def step_title(self) -> str:
        return wording.step_title(self.members[0].judgements[0])

    @property
    def is_edit_known(self) -> bool:
        """Tell whether every edit here was signed before its base moved, and needs no reading."""
        return all(each.is_edit_known for member in self.members for each in member.judgements)

    @property
    def has_alike_members(self) -> bool:
        """Tell whether the title covers every member, so that a long list of them may be folded."""
        changes = [member.judgements[0].review.change for member in self.members]
        return len(set(map(_kind_of_change, changes))) == 1

    @property
    def headlines(self) -> list[Item]:
        """The items for an overview: all high or critical ones, or else the most severe."""
        flagged = self.body.observed.flagged
        every = (each for item in flagged for each in item.with_details)
        return [item for item in every if item.severity >= Severity.HIGH] or flagged[:1]


class Outline(NamedTuple):
    remarks: list[Remark]  # about the run, and what several sections have in common
    sections: list[Section]


def outline(report: Report) -> Outline:
    found = groups.groups(report)
    shared = _shared_standings(found)
    remarks = wording.remarks(report)
    for state, (first, *others) in shared.items():
        lead = f"For each {wording.ADJECTIVES[state]} change, unless it says otherwise: "
        remarks += [first._replace(text=lead + first.text), *others]
    quiet = [group for group in found if all(map(wording.nothing_flagged, _reviews(group)))]
    if len(quiet) > 1:
        remarks.append(Remark("plain", wording.NOTHING_ELSE_FLAGGED))
    edits = Edits(review for group in found for review in _reviews(group))
    sections = []
    for group in found:
        members, state = _members(group.members), wording.state(group.members[0].verdict)
        own = list(_standing(members, shared.get(state)))
        if len(quiet) == 1 and group is quiet[0]:
            own.append(Remark("plain", wording.NOTHING_FLAGGED))
        # A diff that may be put away must not stand for the same lines in another section.
        is_known = all(judgement.is_edit_known for judgement in group.members)
        body = _body(_reviews(group), Edits(_reviews(group)) if is_known else edits)
        approved = _steps([judgement.since_approval for judgement in group.members])
        seen = _steps([judgement.since_seen for judgement in group.members])
        sections.append(Section(state, *_heading(members), members, own, body, approved, seen))
    return Outline(remarks, sections)


def _kind_of_change(change: Change) -> Hashable:
    """Return a key that is equal for changes of one type and status that moved the same way."""
    move = None
    if origin := wording.moved_from(change):
        old_folder, old_name = posixpath.split(origin)
        new_folder, new_name = posixpath.split(change.unit.path)
        move = (old_folder, new_folder) if old_name == new_name else (origin, change.unit.path)
    return change.unit.type, change.status, bool(change.alias_of), move


def _reviews(group: groups.Group) -> list[Review]:
    """Return the reviews of a group that have something of their own to show."""
    reviews = [judgement.review for judgement in group.members]
    return [review for review in reviews if not _is_told_by_summary(review)] or reviews


def _is_told_by_summary(review: Review) -> bool:
    """Tell whether a change only removes a moved skill, or only adds or removes a link to one."""
    change = review.change
    if review.findings or review.opinions or review.gaps:
        return False
    return bool(change.moved_to or change.alias_of)


def _members(judgements: Sequence[Judgement]) -> list[Member]:
    arrivals = {j.review.change.unit.path for j in judgements if j.review.change.moved_from}
    removals = {j.review.change.moved_to: j for j in judgements if j.review.change.moved_to}
    members = []
    for judgement in judgements:
        review, change = judgement.review, judgement.review.change
        if change.moved_to not in arrivals:
            removal = removals.get(change.unit.path) if change.moved_from else None
            halves = [judgement, removal] if removal else [judgement]
            name, summary = wording.name(change), wording.change_summary(review)
            members.append(Member(name, summary, halves, wording.gated_because(change)))
    return members


def _heading(members: Sequence[Member]) -> tuple[Sentence, str]:
    """Return the title of a section, and a short summary of its changes."""
    members = [m for m in members if not m.judgements[0].review.change.alias_of] or members
    if len(members) == 1:
        return Sentence("", members[0].name), members[0].summary
    reviews = [member.judgements[0].review for member in members]
    if all(wording.is_carried(diff, r.change) for r in reviews for diff in r.files):
        title = f"{count(len(members), 'skill')} moved unchanged"
    else:
        last = [member.name.rpartition("/")[2] for member in members]
        title = f"The same edit in {some(last)}"
    return Sentence(title), count(sum(len(member.judgements) for member in members), "change")


def _shared_standings(found: Sequence[groups.Group]) -> dict[str, VerdictRemarks]:
    """Return, for each state, the remarks on a verdict that most groups share, if several do."""
    counts: Counter[tuple[str, VerdictRemarks]] = Counter()
    for group in found:
        standings = ((wording.state(j.verdict), tuple(wording.standing(j))) for j in group.members)
        counts.update(list(dict.fromkeys(standings)))
    shared: dict[str, VerdictRemarks] = {}
    for (state, standing), number in counts.most_common():
        if standing and number > 1:
            shared.setdefault(state, standing)
    return shared


def _standing(members: Sequence[Member], shared: VerdictRemarks | None) -> Iterator[Remark]:
    """Yield the remarks on the members' verdicts, except those that the report's top has."""
    names: dict[VerdictRemarks, dict[str, None]] = {}
    for member in members:
        for judgement in member.judgements:
            names.setdefault(tuple(wording.standing(judgement)), {})[member.name] = None
    for standing, whose in names.items():
        lead = f"{', '.join(whose)}: " if len(whose) < len(members) else ""
        if standing != shared:
            yield from (remark._replace(text=lead + remark.text) for remark in standing)


def _steps(of_members: Sequence[Review | None]) -> Body | None:
    steps = [step for step in of_members if step]
    return _body(steps, Edits(steps)) if steps else None


def _body(reviews: Sequence[Review], edits: Edits) -> Body:
    gaps = [gap for review in reviews for gap in review.gaps]
    return Body(wording.observed(*reviews), gaps, edits.of(reviews))
