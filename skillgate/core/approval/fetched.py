"""Which approvals count for a change whose pins were fetched. Nothing here does I/O."""

from collections.abc import Sequence
from dataclasses import replace

from skillgate.core.model import Approval, Change, Decision, Review
from skillgate.core.text import some


def unless_other_content(approval: Approval, review: Review) -> Approval:
    """Void an approval whose reviewer was shown other bytes for a pin than it brings now."""
    now = {each.pin: each.digest for each in review.change.fetched}
    differs = any(
        shown.pin in review.broken_pins or now.get(shown.pin, shown.digest) != shown.digest
        for shown in approval.fetched
    )
    if _approves(approval) and differs:
        reason = "a pin now brings other content than the reviewer was shown"
        return replace(approval, valid=False, reason=reason)
    return approval


def unless_unfetched(approval: Approval, change: Change) -> Approval:
    """Void an approval whose reviewer was not shown all that has been fetched."""
    if _approves(approval) and not _saw_all(approval, change):
        reason = "it was signed without the content behind its pins. Sign again with --fetch"
        return replace(approval, valid=False, reason=reason)
    return approval


def caveats(change: Change, approvals: Sequence[Approval], signed: Sequence[str]) -> list[str]:
    """Name the reviewers who passed a change without the content that its report shows."""
    informed = {each.reviewer for each in approvals if _approves(each) and _saw_all(each, change)}
    others = [name for name in signed if name not in informed]
    if change.fetched and others:
        return [f"The approval by {some(others)} covers the pins, and not the fetched content."]
    return []


def _approves(approval: Approval) -> bool:
    return approval.valid and approval.decision is Decision.APPROVE


def _saw_all(approval: Approval, change: Change) -> bool:
    shown = {(each.pin, each.digest) for each in approval.fetched}
    return all((each.pin, each.digest) in shown for each in change.fetched)
