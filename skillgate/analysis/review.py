"""From changes to reviews: the diff, the capabilities, the findings and the gaps."""

import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from skillgate.analysis import extract, linediff
from skillgate.analysis.publishers.findings import with_publisher
from skillgate.analysis.scan import custom, registry
from skillgate.analysis.scan.findings import summarise
from skillgate.analysis.scan.hits import Hit
from skillgate.analysis.scan.secrets.detection import Secret, find_secrets
from skillgate.analysis.scan.secrets.redaction import redact_review
from skillgate.analysis.scan.versions import Batch, Versions
from skillgate.core import limits, parallel, pins
from skillgate.core.analyser import Neighbours
from skillgate.core.model import Capability, Change, Gap, Review, Snapshot, Status
from skillgate.core.rulebook import Rulebook


def review(
    changes: Sequence[Change], rules: Rulebook, neighbours: Neighbours = tuple
) -> list[Review]:
    """Return one review for each change, in order.

    `neighbours` gives the SKILL.md of every skill that the changed ones would stand beside. It is
    called only if a skill takes a new name.
    """
    reviews: list[Review] = []
    for batch in batches(map(_within_limits, changes), limits.FIRST_BATCH_BYTES):
        if reviews:
            gc.collect()  # A batch's caches are cycles, which would outlive many more batches.
        reviews += _review_together(batch, rules, neighbours)
    return reviews


def capabilities(changes: Sequence[Change]) -> list[Review]:
    """Return reviews that only list capabilities, with no diff and no findings."""
    reviews = []
    for batch in batches(map(_within_limits, changes), limits.FIRST_BATCH_BYTES):
        seen = extract.Seen()
        jobs: list[Callable[[], Any]] = [
            partial(extract.delta_of, change, seen, by_owner=True) for change in batch
        ]
        jobs += [partial(_secrets, change) for change in batch]
        done = parallel.results(jobs, sum(change.text_bytes for change in batch))
        for change, delta, secrets in zip(batch, done, done[len(batch) :], strict=False):
            unseen = (step.new.gap for step in pins.moved(change))
            observed = Review(change, (), delta.capabilities, gaps=(*delta.gaps, *unseen))
            reviews.append(redact_review(observed, secrets, ()))
    return reviews


def _secrets(change: Change) -> list[Secret]:
    return [found for pair in change.pairs for found in find_secrets(pair.latest.text or "")]


def batches(changes: Iterable[Change], room: int) -> Iterator[list[Change]]:
    """Divide changes by the amount of their text. The first batch has `room` for that much."""
    batch: list[Change] = []
    for change in changes:
        if batch and change.text_bytes > room:
            yield batch
            batch, room = [], limits.BATCH_BYTES
        batch.append(change)
        room -= change.text_bytes
    yield batch


def _review_together(
    changes: list[Change], rules: Rulebook, neighbours: Neighbours
) -> list[Review]:
    own = custom.load(rules)
    batch, seen = Batch(own, neighbours), extract.Seen()
    versions = [Versions(change, batch) for change in changes]
    # semgrep works in its own process all the while, and is waited for last.
    with batch.semgrep.running([(each.old_scripts, each.new_scripts) for each in versions]):
        diffs = iter(linediff.diff_files([pair for change in changes for pair in change.pairs]))
        # The largest jobs stand at the two ends, which are taken first.
        by_size = sorted(versions, key=lambda each: each.change.text_bytes)
        jobs = [partial(extract.delta_of, each.change, seen) for each in reversed(by_size)]
        scans = [partial(_scan, each) for each in by_size]
        done = parallel.results([*jobs, *scans], sum(change.text_bytes for change in changes))
        deltas = dict(zip(reversed(by_size), done, strict=False))
        scanned = dict(zip(by_size, done[len(jobs) :], strict=True))
        reviews = []
        for each in versions:
            delta, (found, secrets) = deltas[each], scanned[each]
            found += registry.run(each, in_worker=False)
            capabilities = sorted(
                delta.capabilities,
                key=lambda c: (c.status is Status.REMOVED, -c.severity, c.kind, c.value),
            )
            findings = summarise((hit for hit in found if isinstance(hit, Hit)), own.rules)
            observed = Review(
                each.change,
                tuple(islice(diffs, len(each.change.pairs))),
                tuple(capabilities),
                tuple(sorted(findings, key=lambda f: (-f.severity, f.rule, f.locations))),
                tuple(sorted({*delta.gaps, *(gap for gap in found if isinstance(gap, Gap))})),
            )
            observed = with_publisher(observed, rules.publisher_roots)
            reviews.append(redact_review(observed, secrets, _uses(each.change, secrets, seen)))
    return reviews


def _scan(versions: Versions) -> tuple[list[Hit | Gap], list[Secret]]:
    """Run the checks. Also return the secrets on either side, so that they can be masked."""
    changed = (file for pair in versions.change.pairs for file in (pair.old, pair.new) if file)
    secrets = [secret for file in changed for secret in versions.batch.secrets_in(file.text or "")]
    found = registry.run(versions, in_worker=True)
    versions.forget_passages()
    return found, secrets


def _uses(change: Change, secrets: Sequence[Secret], seen: extract.Seen) -> Iterator[Capability]:
    """List all that the changed files use, new or not, so that no mask covers any of it."""
    for pair in change.pairs if secrets else ():
        if pair.new:
            alone = Change(change.unit, Snapshot(), Snapshot(change.after.root, (pair.new,)))
            yield from extract.delta_of(alone, seen).capabilities


def _within_limits(change: Change) -> Change:
    """Reduce a change's largest files to their hash, if there is too much to show."""
    line_room, text_room, excess = limits.UNIT_LINES, limits.UNIT_TEXT_BYTES, set()
    files = (file for pair in change.pairs for file in (pair.old, pair.new) if file)
    for file in sorted(files, key=lambda file: file.size):
        lines = (file.content or b"").count(b"\n")
        if lines > min(limits.FILE_LINES, line_room) or file.text_bytes > text_room:
            excess.add(file)
        else:
            line_room, text_room = line_room - lines, text_room - file.text_bytes
    if not excess:
        return change

    def reduced(snapshot: Snapshot) -> Snapshot:
        files = (replace(file, stored=None) if file in excess else file for file in snapshot.files)
        return Snapshot(snapshot.root, tuple(files))

    origin = change.moved_from and reduced(change.moved_from)
    return replace(
        change, before=reduced(change.before), after=reduced(change.after), moved_from=origin
    )
