"""From changes to reviews: the diff, the capabilities, the findings and the gaps."""

import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, product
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
from skillgate.core.model import Capability, Change, FileDiff, Gap, Review, Snapshot, Status
from skillgate.core.rulebook import Rulebook


def review(
    changes: Sequence[Change], rules: Rulebook, neighbours: Neighbours = tuple
) -> list[Review]:
    """Return one review for each change, in order.

    `neighbours` gives the SKILL.md of every skill that the changed ones would stand beside. It is
    called only if a skill takes a new name.
    """
    reviews: list[Review] = []
    for batch in _batches_of(changes):
        if reviews:
            gc.collect()  # A batch's caches are cycles, which would outlive many more batches.
        reviews += _review_together(batch, rules, neighbours)
    return reviews


def capabilities(changes: Sequence[Change]) -> list[Review]:
    """Return reviews that only list capabilities, with no diff and no findings."""
    reviews = []
    for batch in _batches_of(changes):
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


def _batches_of(changes: Sequence[Change]) -> Iterator[list[Change]]:
    """Give all the changes together, or else in small batches.

    A process keeps the memory that a large batch took, and each later worker would copy it.
    """
    reduced = list(map(_within_limits, changes))
    is_one = sum(change.text_bytes for change in reduced) <= limits.SINGLE_BATCH_BYTES
    return iter([reduced]) if is_one else batches(reduced)


def batches(changes: Iterable[Change]) -> Iterator[list[Change]]:
    """Divide changes by the amount of their text."""
    batch: list[Change] = []
    room = limits.BATCH_BYTES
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

    def delta_of(each: Versions) -> extract.Delta:
        return extract.delta_of(each.change, seen)

    # Each step loads its own libraries and patterns, so the jobs of one stand together. This
    # process and the workers start at opposite ends, with the largest, and meet where little loads.
    by_size = sorted(versions, key=lambda each: each.change.text_bytes)
    tasks: list[tuple[Callable[[Versions], Any], Versions]] = [
        *product((_scan_passages, _scan_python), reversed(by_size)),
        *product((_scan_files, delta_of), by_size),
    ]
    jobs = [partial(step, each) for step, each in tasks]
    # Workers start first, and semgrep next. It has a process of its own, and is waited for last.
    with (
        parallel.Sharing(jobs, sum(change.text_bytes for change in changes)) as sharing,
        batch.semgrep.running([(each.old_scripts, each.new_scripts) for each in versions]),
    ):
        diffs = iter(linediff.diff_files([pair for change in changes for pair in change.pairs]))
        done = dict(zip(tasks, sharing.results(), strict=True))
        reviews = []
        for each in versions:
            found, secrets = done[_scan_files, each]
            found += (*done[_scan_passages, each], *done[_scan_python, each])
            found += registry.run(registry.IN_PARENT, each)
            files = tuple(islice(diffs, len(each.change.pairs)))
            observed = _in_order(each.change, files, done[delta_of, each], found, own)
            observed = with_publisher(observed, rules.publisher_roots)
            reviews.append(redact_review(observed, secrets, _uses(each.change, secrets, seen)))
    return reviews


def _scan_passages(versions: Versions) -> list[Hit | Gap]:
    found = registry.run(registry.ON_PASSAGES, versions)
    versions.forget_passages()
    return found


def _scan_python(versions: Versions) -> list[Hit | Gap]:
    return registry.run(registry.ON_PYTHON, versions)


def _scan_files(versions: Versions) -> tuple[list[Hit | Gap], list[Secret]]:
    """Run the checks of files. Also return the secrets on either side, so they can be masked."""
    changed = (file for pair in versions.change.pairs for file in (pair.old, pair.new) if file)
    secrets = [secret for file in changed for secret in versions.batch.secrets_in(file.text or "")]
    return registry.run(registry.ON_FILES, versions), secrets


def _in_order(
    change: Change,
    files: tuple[FileDiff, ...],
    delta: extract.Delta,
    found: list[Hit | Gap],
    own: custom.CustomRules,
) -> Review:
    """Make a review of all that was observed, with the most severe first."""
    capabilities = sorted(
        delta.capabilities, key=lambda c: (c.status is Status.REMOVED, -c.severity, c.kind, c.value)
    )
    findings = summarise((hit for hit in found if isinstance(hit, Hit)), own.rules)
    return Review(
        change,
        files,
        tuple(capabilities),
        tuple(sorted(findings, key=lambda f: (-f.severity, f.rule, f.locations))),
        tuple(sorted({*delta.gaps, *(gap for gap in found if isinstance(gap, Gap))})),
    )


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
