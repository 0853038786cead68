"""The words of a report, shared so that every format says the same. Nothing here is escaped."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from skillgate.core.frontmatter import frontmatter
from skillgate.core.layout import is_skill_file
from skillgate.core.model import (
    RUN_TIME,
    Approval,
    Capability,
    Change,
    Decision,
    EnvironmentCheck,
    FileDiff,
    Finding,
    Judgement,
    Kind,
    Location,
    Publisher,
    PublisherState,
    Report,
    Review,
    Severity,
    Status,
    UnitType,
    Verdict,
)
from skillgate.core.text import count, some
from skillgate.report.acts import Act, acts
from skillgate.report.sentences import Sentence, describe, describe_list
from skillgate.report.snippets import Snippets

ATTESTS = "Signing attests you reviewed and accept this exact change, not that it is safe."
NOTHING_FLAGGED = "No new capability or finding detected. Read the diff: an agent acts on words."
NOTHING_ELSE_FLAGGED = (
    "Where a change lists nothing, no new capability or finding was detected. "
    "Read the diff: an agent acts on words."
)
UNATTENDED = "Without a terminal, add --change and the id of each change that you have read."
MARKS_LEFT_OUT = "This change is too large to mark every changed word. No line is left out."
LINES_CUT = "Long lines are cut to what surrounds the change. Only unchanged text is left out."
SINCE_APPROVAL = "Since the last approval"
SINCE_SEEN = "New since you last looked"
WHAT_MOVED = "What moved under the signed edit"
EDIT_LEFT_OUT = "The diff of the edit is left out, because it is the one that was signed."
WHOLE_CHANGE = "The whole change"
ADJECTIVES = {"PASS": "passing", "HOLD": "held", "REJECTED": "rejected"}
GAINED = "What it can newly do"
FINDINGS = "Findings"
GAPS = "Not analysed"
MINOR = "Minor"
LOST = "No longer used"
DETAIL = "As part of this:"

Quoted = dict[Location, str]  # for each line, the words that a report has quoted from it
Tone = Literal["good", "bad", "warn", "plain"]
_NOUNS = {
    UnitType.SKILL: "skill",
    UnitType.SUPPORT: "supporting material",
    UnitType.POLICY: "the gate's own rules",
}
_NAMES_SHOWN = 8
_FEW_ITEMS = 8
_PREDICATES = {
    "HOLD": ("needs review", "need review"),
    "REJECTED": ("was rejected", "were rejected"),
}


class Item(NamedTuple):
    """A capability, a list of them or a finding, with the rest of its act as details."""

    severity: Severity
    sentence: Sentence
    aside: str  # a capability's detail, or a finding's rule
    locations: tuple[Location, ...]
    scope: str = ""  # which members of a group have it, if not all do
    details: tuple["Item", ...] = ()  # each with only the places that this item does not have
    is_list: bool = False
    least_places: int = 1  # so many of its first locations each show another member of its act
    parts: tuple[Sentence, ...] = ()  # a sentence for each member, if none may be cut from a list

    @property
    def with_details(self) -> tuple["Item", ...]:
        return self, *(detail._replace(scope=self.scope) for detail in self.details)

    @property
    def in_full(self) -> str:
        """All that the item says, for a format that has only one line of plain text for it."""
        own = f"{self.sentence} ({self.aside})" if self.aside else str(self.sentence)
        details = "; ".join(detail.in_full for detail in self.details)
        return f"{own.removesuffix('.')}. {DETAIL} {details}" if details else own


class Observed(NamedTuple):
    """The items of a review, most severe first. `minor` and `lost` fold away."""

    gained: list[Item]
    findings: list[Item]
    minor: list[Item]
    lost: list[Item]

    @property
    def flagged(self) -> list[Item]:
        """The items that do not fold away, the most severe first."""
        return sorted(self.gained + self.findings, key=lambda item: -item.severity)

    @property
    def sections(self) -> list[tuple[str, list[Item]]]:
        """The titled lists that have items. Findings lead if one outranks every capability."""
        titled = ((GAINED, self.gained), (FINDINGS, self.findings))
        return sorted((s for s in titled if s[1]), key=lambda section: -section[1][0].severity)

    @property
    def folded(self) -> list[tuple[str, list[Item]]]:
        """The titled lists that a report folds away. A list with no items is left out."""
        titled = ((MINOR, self.minor), (LOST, self.lost))
        return [(title, items) for title, items in titled if items]

    @property
    def places_shown(self) -> int:
        """The number of locations to quote for an item, in a format that cannot fold the rest."""
        return 3 if len(self.gained) + len(self.findings) <= _FEW_ITEMS else 1


class Remark(NamedTuple):
    tone: Tone
    text: str


def observed(*reviews: Review) -> Observed:
    """Return the items of some reviews. One that several share is listed once, with all places."""
    if len(reviews) == 1:
        return _observed(reviews[0])
    names = [name(review.change) for review in reviews]
    return Observed(*(_merged(names, own) for own in zip(*map(_observed, reviews), strict=True)))


def _merged(names: Sequence[str], lists: Sequence[list[Item]]) -> list[Item]:
    """Merge one list from each named review. An item that some lack says which have it."""
    found: dict[Item, list[tuple[str, Item]]] = {}
    for owner, items in zip(names, lists, strict=True):
        for item in items:
            found.setdefault(_unplaced(item), []).append((owner, item))
    merged = []
    for alike in found.values():
        owners = dict.fromkeys(owner for owner, _ in alike)
        scope = f"only in {', '.join(owners)}" if len(owners) < len(names) else ""
        merged.append(_with_all_places([item for _, item in alike])._replace(scope=scope))
    return sorted(merged, key=lambda item: -item.severity)


def _unplaced(item: Item) -> Item:
    return item._replace(locations=(), least_places=1, details=tuple(map(_unplaced, item.details)))


def _with_all_places(alike: Sequence[Item]) -> Item:
    details = zip(*(item.details for item in alike), strict=True)
    return alike[0]._replace(
        locations=tuple(location for item in alike for location in item.locations),
        details=tuple(map(_with_all_places, details)),
    )


def _observed(review: Review) -> Observed:
    snippets = Snippets(review)

    def quoted(item: Item) -> Item:
        # A finding has no value, but may quote the words that it is about.
        sought = item.sentence.value or "".join(item.sentence.start.split('"')[1:2]).rstrip("…")
        locations = (snippets.around(sought, at) for at in item.locations)
        return item._replace(locations=tuple(locations))

    def by_severity(listed: Iterable[Act]) -> list[Item]:
        return sorted((told(act, quoted) for act in listed), key=lambda item: -item.severity)

    found = [*acts(review), *map(Act, review.opinions)]
    gained = by_severity(act for act in found if isinstance(act.head, Capability))
    findings = by_severity(act for act in found if isinstance(act.head, Finding))
    return Observed(
        [item for item in gained if item.severity > Severity.INFO],
        [item for item in findings if item.severity > Severity.INFO],
        [item for item in gained + findings if item.severity is Severity.INFO],
        by_severity(Act(item) for item in review.capabilities if item.status is Status.REMOVED),
    )


def places(item: Item, most: int, quoted: Quoted) -> Iterator[Location]:
    """Yield an item's first locations, without quoting the same words of a line twice.

    `quoted` holds what earlier calls quoted, and this call adds to it.
    """
    for location in item.locations[:most]:
        spot = _line(location)
        earlier, value = quoted.get(spot, ""), item.sentence.value.rpartition(":")[2]
        is_repeated = location.snippet in earlier or (value and value in earlier)
        yield spot if is_repeated else location
        quoted[spot] = earlier + location.snippet


def told(act: Act, quoted: Callable[[Item], Item] = lambda item: item) -> Item:
    """Return the one item that tells an act. `quoted` may choose the words that its places show."""
    items = [quoted(item_of(seen)) for seen in act.members]
    head, details = items[0], items[1 + len(act.peers) :]
    if act.peers and isinstance(act.head, Capability):
        head = head._replace(sentence=describe_list((act.head, *act.peers)), aside=act.head.note)
    own = {_line(place): place for item in items[: 1 + len(act.peers)] for place in item.locations}
    leading = _leading_places(act, items)
    shown = own.keys() | leading.keys()
    details = [
        detail._replace(locations=tuple(at for at in detail.locations if _line(at) not in shown))
        for detail in details
    ]
    rest = own.values() if act.peers else head.locations
    return head._replace(
        locations=(*leading.values(), *(at for at in rest if _line(at) not in leading)),
        details=tuple(details),
        is_list=bool(act.peers),
        least_places=max(1, len(leading)),
        parts=tuple(map(describe, _notable_members(act))),
    )


def _notable_members(act: Act) -> tuple[Capability, ...]:
    """Return the members of a list, unless they are packages that are not run."""
    head = act.head
    if isinstance(head, Finding) or not act.peers:
        return ()
    return () if head.kind is Kind.DEPENDENCY and head.use != "run" else (head, *act.peers)


def _leading_places(act: Act, items: Sequence[Item]) -> dict[Location, Location]:
    """Return, by line, the places to quote so that joining an act costs nothing its quotation."""
    quoting = {id(seen) for seen in (act.head, *_notable_members(act), *act.findings)}
    leading: dict[Location, Location] = {}
    for seen, item in zip(act.members, items, strict=True):
        if id(seen) in quoting and item.locations:
            leading.setdefault(_line(item.locations[0]), item.locations[0])
    return leading


def _line(location: Location) -> Location:
    return replace(location, snippet="")


def also_at(detail: Item) -> str:
    """Name the places that a detail has beyond those of its act, or return ""."""
    return f"also at {some(list(map(place, detail.locations)))}" if detail.locations else ""


def item_of(seen: Capability | Finding) -> Item:
    if isinstance(seen, Finding):
        return Item(seen.severity, Sentence(seen.message), seen.rule, seen.locations)
    detail = "" if seen.value == RUN_TIME else seen.detail
    aside = "; ".join(filter(None, (detail, seen.note)))
    return Item(seen.severity, describe(seen), aside, seen.locations)


def nothing_flagged(review: Review) -> bool:
    """Tell whether the changed text was analysed in full and raised nothing."""
    has_new_side = any(diff.pair.new for diff in review.files)
    return has_new_side and not (review.gained or review.findings or review.opinions or review.gaps)


def stands_alone(report: Report) -> bool:
    """Tell whether one change decides the verdict, so that a report need say it only once."""
    return len(report.changes) == 1 and report.changes[0].verdict.passed == report.passed


def verdict_word(passed: bool) -> str:
    return "PASS" if passed else "HOLD"


def state(verdict: Verdict) -> str:
    return "REJECTED" if verdict.rejected else verdict_word(verdict.passed)


def headline(report: Report) -> str:
    """Sum up a report, such as "2 of 5 changes need review, and 1 was rejected"."""
    total = len(report.changes)
    states = [state(judgement.verdict) for judgement in report.changes]
    parts: list[str] = []
    for word, (singular, plural) in _PREDICATES.items():
        number = states.count(word)
        if not number:
            continue
        if parts:
            subject = str(number)
        elif number == total:
            subject = count(total, "change")
        else:
            subject = f"{number} of {total} changes"
        parts.append(f"{subject} {singular if number == 1 else plural}")
    if parts:
        return ", and ".join(parts)
    if report.when_unchanged and not total:
        return report.when_unchanged
    if report.holds:
        return "The check cannot pass yet"
    if total:
        return f"{count(total, 'change')} may land"
    return "No gated file changed"


def remarks(report: Report) -> list[Remark]:
    """Return the holds and notices, which concern the whole run and no single change."""
    return [Remark("bad", hold) for hold in report.holds] + [
        Remark("warn", notice) for notice in report.notices
    ]


def outside_the_gate(report: Report) -> Iterator[str]:
    if report.ungated:
        names = some(report.ungated, _NAMES_SHOWN)
        yield f"Not gated, {count(len(report.ungated), 'changed file')}: {names}"
    if report.exempt:
        yield f"Exempt by policy: {', '.join(report.exempt)}"


def environment(check: EnvironmentCheck) -> Remark:
    tones: dict[str, Tone] = {"on": "good", "off": "warn", "not_checked": "plain"}
    is_fault = check.required and check.state != "on"
    return Remark("bad" if is_fault else tones[check.state], check.summary)


def moved_from(change: Change) -> str | None:
    return None if change.moved_from is None else change.moved_from.root or "."


def name(change: Change) -> str:
    """Return a change's path. A skill at the top of the tree goes by the name that it declares."""
    if change.unit.path != ".":
        return change.unit.path
    files = (*change.after.files, *change.before.files)
    texts = (file.text or "" for file in files if is_skill_file(file.path) and "/" not in file.path)
    declared = (name for text in texts for name in frontmatter(text).names)
    return next(declared, "the skill" if change.unit.type is UnitType.SKILL else "the plugin")


def is_carried(diff: FileDiff, change: Change) -> bool:
    """Tell whether a file only moved with its skill."""
    old, new, origin = diff.pair.old, diff.pair.new, change.moved_from
    if not (old and new and origin and diff.pair.same_content and old.mode is new.mode):
        return False
    return origin.relative(old.path) == change.after.relative(new.path)


def change_summary(review: Review) -> str:
    """Describe a change in a few words, such as "skill modified, 2 files, +5 -1"."""
    change, noun = review.change, _NOUNS[review.change.unit.type]
    if noun == "skill" and not (change.before.has_skill_file or change.after.has_skill_file):
        noun = "folder"  # a plugin or a hook of an agent
    if change.moved_to is not None:
        return f"{noun} moved to {change.moved_to}, where its differences are shown"
    if change.alias_of:
        return f"link to {change.alias_of} {change.status}; the skill is reviewed under that name"
    origin = moved_from(change)
    status = f"moved from {origin}" if origin else change.status
    files = [diff for diff in review.files if not is_carried(diff, change)]
    if origin and not files:
        return f"{noun} {status}, unchanged"
    added, removed = line_counts(files)
    return f"{noun} {status}, {count(len(files), 'file')}, +{added} -{removed}"


def gated_because(change: Change) -> str:
    return f"Gated: {change.gated_because}" if change.gated_because and not change.alias_of else ""


def publisher(review: Review) -> str:
    """Give the state of a skill's signature, if either version has one."""
    was, now = review.publisher_before, review.publisher
    if was.state is now.state is PublisherState.NONE:
        return ""
    is_news = was.state is not now.state and review.change.baseline.files
    earlier = f" (was {was.state})" if is_news else ""
    return f"Publisher: {now.state}{earlier}. {untold_reason(now, review.findings)}".rstrip()


def untold_reason(publisher: Publisher, findings: Iterable[Finding]) -> str:
    """Return why a signature has its state, unless a finding says that already."""
    is_told = any(finding.message.endswith(publisher.reason) for finding in findings)
    return "" if is_told else publisher.reason


def step_title(judgement: Judgement) -> str:
    """Return the heading for a change's `since_approval`."""
    return WHAT_MOVED if judgement.edit_signed_by else SINCE_APPROVAL


def standing(judgement: Judgement) -> Iterator[Remark]:
    """Say why a change is held or passes, who has signed it, and who still must."""
    verdict = judgement.verdict
    reasons = list(verdict.reasons)
    if verdict.awaiting and verdict.signable and not verdict.passed:
        needed = max(1, verdict.quorum - len(verdict.signed))
        choice = f"{needed} of: " if needed < len(verdict.awaiting) else ""
        waiting = f"Still to sign: {choice}{some(verdict.awaiting, _NAMES_SHOWN)}"
        reasons.append(f"{reasons.pop()} {waiting}" if reasons else waiting)
    for reason in reasons:
        yield Remark("bad" if verdict.rejected and reason == reasons[0] else "plain", reason)
    # The reasons give a rejection with its note.
    rest = (a for a in verdict.approvals if not (verdict.rejected and _rejects(a)))
    yield from dict.fromkeys(map(_approval, rest))


def _rejects(approval: Approval) -> bool:
    return approval.valid and approval.decision is Decision.REJECT


def _approval(approval: Approval) -> Remark:
    approves = approval.decision is Decision.APPROVE
    what = "Approval" if approves else "Rejection"
    if approval.outdated and not approves:
        note = f" Note: {approval.note}" if approval.note else ""
        return Remark("warn", f"{approval.reviewer} rejected an earlier version.{note}")
    if not approval.valid:
        name = f" in the name of {approval.reviewer}" if approval.reviewer else ""
        return Remark("warn", f"{what}{name} does not count: {approval.reason.rstrip('.')}.")
    text = f"{what} by {approval.reviewer}: {basis(approval)}"
    text += f", {approval.time}." if approval.time else "."
    text += f" Note: {approval.note}" if approval.note else ""
    return Remark("good" if approves else "bad", text)


def basis(approval: Approval) -> str:
    """Say what an approval rests on: a signature, a forge's word, or nothing that was verified."""
    if not approval.valid:
        return "unverified"
    return "signed" if approval.basis == "signature" else "attested by the platform, not signed"


def unattended_command(report: Report) -> tuple[str, ...]:
    """Return the command that signs every signable change without asking, or () if none can be."""
    ids = [word for j in report.signable for word in ("--change", j.review.change.id)]
    return (*report.sign_command, *ids) if ids and report.sign_command else ()


def reject_command(report: Report) -> tuple[str, ...]:
    *start, last = report.sign_command
    return (*start, "reject") if last == "approve" else (*start, last, "--reject")


def place(location: Location) -> str:
    line = f":{location.line}" if location.line > 0 else ""
    return f"{location.path}{line}{' (before)' if location.side == 'before' else ''}"


def file_status(diff: FileDiff) -> str:
    old = diff.pair.old
    return f"renamed from {old.path}" if old and old.path != diff.path else diff.pair.status


def copy_of(diff: FileDiff) -> str:
    """Return the path and first changed line of a file that repeats another's edit."""
    edited = (line for hunk in diff.hunks for line in hunk.lines if line.sign != " ")
    first = next(edited, None) if diff.pair.old and diff.pair.new else None
    return f"{diff.path}:{first.new_number or first.old_number}" if first else diff.path


def line_counts(diffs: Sequence[FileDiff]) -> tuple[int, int]:
    """Return the numbers of lines added and of lines removed."""
    signs = [line.sign for diff in diffs for hunk in diff.hunks for line in hunk.lines]
    return signs.count("+"), signs.count("-")
