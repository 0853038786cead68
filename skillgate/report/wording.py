"""What a report says, so that every format says the same. Nothing here is escaped."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from skillgate.model import (
    Approval,
    Capability,
    Change,
    Decision,
    FileDiff,
    Finding,
    Judgement,
    Kind,
    Location,
    Report,
    Review,
    Severity,
    Status,
    WriteApproval,
)
from skillgate.report.sentences import Sentence, describe
from skillgate.report.snippets import Snippets
from skillgate.text import count, some

ATTESTS = "Signing attests you reviewed and accept this exact change, not that it is safe."
NOTHING_FLAGGED = "No new capability or finding detected. Read the diff: an agent acts on words."
GAINED, FINDINGS, GAPS = "What it can newly do", "Findings", "Not analysed"
MINOR, LOST = "Minor", "No longer used"

Tone = Literal["good", "bad", "warn", "plain"]
# At equal severity, what a skill reaches tells a reviewer more than the program that reaches it.
_TELLING = (Kind.HOOK, Kind.NETWORK, Kind.PERMISSION, Kind.PATH, Kind.DEPENDENCY, Kind.COMMAND)
_NO_HOME = "There is no Hermes home"
_NAMES_SHOWN = 8
_FEW_ITEMS = 8


class Item(NamedTuple):
    """A capability or a finding."""

    severity: Severity
    sentence: Sentence
    aside: str  # a capability's detail, or a finding's rule
    locations: tuple[Location, ...]


class Observed(NamedTuple):
    """The items of a review, most severe first. `minor` and `lost` fold away."""

    gained: list[Item]
    findings: list[Item]
    minor: list[Item]
    lost: list[Item]

    @property
    def flagged(self) -> list[Item]:
        """All that does not fold away."""
        return sorted(self.gained + self.findings, key=lambda item: -item.severity)

    @property
    def sections(self) -> list[tuple[str, list[Item]]]:
        """The titled lists that have items. Findings lead if one outranks every capability."""
        titled = ((GAINED, self.gained), (FINDINGS, self.findings))
        return sorted((s for s in titled if s[1]), key=lambda section: -section[1][0].severity)

    @property
    def places_shown(self) -> int:
        """How many of an item's locations to quote where the others cannot be folded."""
        return 3 if len(self.gained) + len(self.findings) <= _FEW_ITEMS else 1

    @property
    def leading(self) -> Item | None:
        return next(iter(self.flagged), None)


class Remark(NamedTuple):
    tone: Tone
    text: str


def observed(review: Review) -> Observed:
    snippets = Snippets(review)

    def quoted(item: Item) -> Item:
        # A finding has no value, but may quote the words that it is about.
        sought = item.sentence.value or "".join(item.sentence.start.split('"')[1:2]).rstrip("…")
        locations = (snippets.around(sought, at) for at in item.locations)
        return item._replace(locations=tuple(locations))

    def by_severity(items: Sequence[Capability | Finding]) -> list[Item]:
        return sorted((quoted(item_of(seen)) for seen in items), key=lambda item: -item.severity)

    gained = by_severity(sorted(review.gained, key=lambda item: _TELLING.index(item.kind)))
    findings = by_severity(review.findings)
    return Observed(
        [item for item in gained if item.severity > Severity.INFO],
        [item for item in findings if item.severity > Severity.INFO],
        [item for item in gained + findings if item.severity is Severity.INFO],
        by_severity([item for item in review.capabilities if item.status is Status.REMOVED]),
    )


def item_of(seen: Capability | Finding) -> Item:
    if isinstance(seen, Finding):
        return Item(seen.severity, Sentence(seen.message), seen.rule, seen.locations)
    aside = seen.detail or ("widened" if seen.status is Status.WIDENED else "")
    return Item(seen.severity, describe(seen), aside, seen.locations)


def nothing_flagged(review: Review) -> bool:
    """Whether the changed text was analysed in full and raised nothing."""
    has_new_side = any(diff.pair.new for diff in review.files)
    return has_new_side and not (review.gained or review.findings or review.gaps)


def in_reading_order(report: Report) -> list[Judgement]:
    """Held changes first, and of those the most severe."""
    return sorted(report.changes, key=lambda j: (j.verdict.passed, -j.review.severity))


def stands_alone(report: Report) -> bool:
    """Whether one change decides the verdict. A small report then says the verdict once."""
    return len(report.changes) == 1 and report.changes[0].verdict.passed == report.passed


def verdict_word(passed: bool) -> str:
    return "PASS" if passed else "HOLD"


def headline(report: Report) -> str:
    total = len(report.changes)
    held = sum(not judgement.verdict.passed for judgement in report.changes)
    if held:
        share = count(total, "change") if held == total else f"{held} of {total} changes"
        return f"{share} {'needs' if held == 1 else 'need'} review"
    if report.holds:
        return "The check cannot pass yet"
    if total:
        return f"{count(total, 'change')} may land"
    return "No gated file changed"


def remarks(report: Report) -> list[Remark]:
    """What concerns the whole run."""
    return [Remark("bad", hold) for hold in report.holds] + [
        Remark("warn", notice) for notice in report.notices
    ]


def outside_the_gate(report: Report) -> Iterator[str]:
    if report.ungated:
        names = some(report.ungated, _NAMES_SHOWN)
        yield f"Not gated, {count(len(report.ungated), 'changed file')}: {names}"
    if report.exempt:
        yield f"Exempt by policy: {', '.join(report.exempt)}"


def write_approval(setting: WriteApproval) -> Remark:
    tones: dict[str, Tone] = {"on": "good", "off": "warn", "not_checked": "plain"}
    tone = "bad" if setting.required and setting.state != "on" else tones[setting.state]
    source = f" ({setting.source})" if setting.source and setting.source != "none" else ""
    state = setting.state.replace("_", " ")
    reason = setting.reason.removeprefix(f"skills.write_approval is {state}.").strip()
    if not setting.fix and reason.startswith(f"{_NO_HOME} at "):
        reason = f"{_NO_HOME}."  # as in most checks; the JSON and the evidence give the path
    return Remark(tone, f"skills.write_approval: {state}{source}. {reason}".rstrip())


def moved_from(change: Change) -> str | None:
    return None if change.moved_from is None else change.moved_from.root or "."


def change_summary(review: Review) -> str:
    """'skill modified, 2 files, +5 -1'."""
    change = review.change
    if change.moved_to is not None:
        return f"{change.unit.type} moved to {change.moved_to}, where its differences are shown"
    origin = moved_from(change)
    status = f"moved from {origin}" if origin else change.status
    added, removed = line_counts(review.files)
    return f"{change.unit.type} {status}, {count(len(review.files), 'file')}, +{added} -{removed}"


def summary_with_totals(review: Review) -> str:
    """For where the items are not shown, so that a change does not look quieter than it is."""
    numbers = {
        "new item": len(review.gained),
        "finding": len(review.findings),
        "unanalysed file": len({gap.path for gap in review.gaps}),
    }
    totals = (count(number, noun) for noun, number in numbers.items() if number)
    return ", ".join([change_summary(review), *totals])


def standing(judgement: Judgement) -> Iterator[Remark]:
    """Why a change is held or passes, who has signed, and who still must."""
    verdict = judgement.verdict
    reasons = list(verdict.reasons)
    if verdict.awaiting and verdict.signable and not verdict.passed:
        needed = max(1, verdict.quorum - len(verdict.signed))
        choice = f"{needed} of: " if needed < len(verdict.awaiting) else ""
        waiting = f"Still to sign: {choice}{some(verdict.awaiting, _NAMES_SHOWN)}"
        reasons.append(f"{reasons.pop()} {waiting}" if reasons else waiting)
    for reason in reasons:
        yield Remark("plain", reason)
    yield from map(_approval, verdict.approvals)


def _approval(approval: Approval) -> Remark:
    approves = approval.decision is Decision.APPROVE
    what = "Approval" if approves else "Rejection"
    if not approval.valid:
        name = f" in the name of {approval.reviewer}" if approval.reviewer else ""
        return Remark("warn", f"{what}{name} does not count: {approval.reason.rstrip('.')}.")
    text = f"{what} by {approval.reviewer}: {basis(approval)}"
    text += f", {approval.time}." if approval.time else "."
    text += f" Note: {approval.note}" if approval.note else ""
    return Remark("good" if approves else "bad", text)


def basis(approval: Approval) -> str:
    if not approval.valid:
        return "unverified"
    return "signed" if approval.basis == "signature" else "attested by the platform, not signed"


def unattended_command(report: Report) -> tuple[str, ...]:
    """The command that signs every signable change without asking, if there is one."""
    ids = [word for j in report.signable for word in ("--change", j.review.change.id)]
    return (*report.sign_command, *ids) if ids and report.sign_command else ()


def place(location: Location) -> str:
    line = f":{location.line}" if location.line > 0 else ""
    return f"{location.path}{line}{' (before)' if location.side == 'before' else ''}"


def file_status(diff: FileDiff) -> str:
    old = diff.pair.old
    return f"renamed from {old.path}" if old and old.path != diff.path else diff.pair.status


def line_counts(diffs: Sequence[FileDiff]) -> tuple[int, int]:
    """Lines added and lines removed."""
    signs = [line.sign for diff in diffs for hunk in diff.hunks for line in hunk.lines]
    return signs.count("+"), signs.count("-")
