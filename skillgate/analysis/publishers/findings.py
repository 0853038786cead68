"""What a change does to a skill's signature, for its review."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from skillgate.analysis.publishers import publisher_of
from skillgate.core.layout import BUNDLE, is_under
from skillgate.core.model import (
    Change,
    Finding,
    Location,
    Publisher,
    PublisherRoot,
    PublisherState,
    Review,
    Severity,
    Snapshot,
    Unit,
    UnitType,
)
from skillgate.core.tree import join, parent


def with_publisher(review: Review, roots: Sequence[PublisherRoot]) -> Review:
    """Return a review with the state of the skill's signature, and any finding about it."""
    change = review.change
    findings: list[Finding] = []
    if change.unit.type is UnitType.SKILL and change.after.files:
        before, after, own = _compared(change, roots)
        review = replace(review, publisher=after, publisher_before=before)
        findings += [own] if own else []
    for other in (*change.signed_around, *_signed_inside(change)):
        if found := _compared(other, roots)[-1]:
            message = f"The signature of {other.unit.path} is affected. {found.message}"
            findings.append(replace(found, message=message))
    by_severity = sorted((*findings, *review.findings), key=lambda finding: -finding.severity)
    return replace(review, findings=tuple(by_severity))


def _compared(
    change: Change, roots: Sequence[PublisherRoot]
) -> tuple[Publisher, Publisher, Finding | None]:
    """Return a skill's publisher before and after a change, and any finding about that."""
    before = publisher_of(change.moved_from or change.before, roots)
    after = publisher_of(change.after, roots)
    return before, after, _lost(before, after, change) or _broken(before, after, change)


def _signed_inside(change: Change) -> Iterator[Change]:
    """Give the change of each signed skill that is read as a part of a unit, as of a plugin."""
    old, new = change.moved_from or change.before, change.after
    names = {*old.by_name, *new.by_name}
    for folder in sorted(parent(name) for name in names if name.endswith(f"/{BUNDLE}")):
        before, after = _part(old, folder), _part(new, folder)
        if after.has_skill_file and before.digest != after.digest:
            yield Change(Unit(UnitType.SKILL, after.root), before, after)


def _part(whole: Snapshot, folder: str) -> Snapshot:
    root = join(whole.root, folder)
    return Snapshot(root, tuple(file for file in whole.files if is_under(file.path, root)))


def _lost(before: Publisher, after: Publisher, change: Change) -> Finding | None:
    """Return a finding if the old version had a sound signature, and the new one has less."""
    is_same_signer = before.signer == after.signer
    if before.state is PublisherState.VERIFIED:
        if after.state is PublisherState.VERIFIED and is_same_signer:
            return None
        severity, lead = (
            Severity.HIGH,
            f'It was verified as from "{before.name}", and is no longer.',
        )
    elif before.matches_files and not (after.matches_files and is_same_signer):
        severity = Severity.MEDIUM
        lead = f'It matched a signature in the name of "{before.name}", and does no longer.'
    else:
        return None
    message = f"{lead} {after.reason or f'{BUNDLE} was removed.'}"
    return Finding("publisher-lost", severity, message, _place(change))


def _broken(before: Publisher, after: Publisher, change: Change) -> Finding | None:
    """Return a finding if the change brings a signature that is of no use under any root."""
    is_new_bundle = any(
        pair.new is change.after.by_name.get(BUNDLE) and not pair.same_content
        for pair in change.pairs
    )
    if after.is_malformed and (is_new_bundle or not before.is_malformed):
        return Finding("publisher-malformed", Severity.MEDIUM, after.reason, _place(change))
    if after.matches_files is False and (is_new_bundle or before.matches_files is not False):
        return Finding("publisher-mismatch", Severity.MEDIUM, after.reason, _place(change))
    return None


def _place(change: Change) -> tuple[Location, ...]:
    if bundle := change.after.by_name.get(BUNDLE):
        return (Location(bundle.path, 1),)
    removed = (change.moved_from or change.before).by_name[BUNDLE]
    return (Location(removed.path, 1, side="before"),)
