"""`memory check`: the curated files and the pending writes, against the retention policy."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

from skillgate.core.errors import FileError
from skillgate.core.limits import MEMORY_ENTRIES, MEMORY_ENTRY_CHARACTERS
from skillgate.core.model import Finding, Location
from skillgate.core.policy.memory import MemoryPolicy
from skillgate.hermes.diagnosis import diagnose
from skillgate.hermes.home import Home
from skillgate.hermes.memory import rules, store, writes
from skillgate.hermes.memory.check.lint import lint, locate
from skillgate.hermes.memory.check.overlap import overlaps
from skillgate.hermes.memory.store import Entry, PendingWrite
from skillgate.hermes.memory.writes import NotApplicableError
from skillgate.hermes.setting import WriteApproval
from skillgate.hermes.settings import Settings


@dataclass(frozen=True)
class Usage:
    path: str
    entries: int
    used: int
    limit: int
    after_pending: int  # if every pending write that fits were approved, oldest first


@dataclass(frozen=True)
class Checked:
    home: Home
    write_approval: WriteApproval  # of the memory subsystem
    usage: tuple[Usage, ...]
    pending: int
    findings: tuple[Finding, ...]


def check(settings: Settings, policy: MemoryPolicy, today: date) -> Checked:
    """Check all of memory. What is unreadable or too large is a finding, so it never passes."""
    home = settings.home.path
    pending, findings = _pending_writes(home)
    entries = [entry for write in pending for entry in write.entries]
    outcome = [entry for write in pending if write.target is None for entry in write.entries]
    usage = []
    for target, path in store.FILES.items():
        try:
            stored = store.read(home, target)
        except FileError as error:
            findings.append(_unreadable(path, error.cause))
            continue
        limit, after = store.limit(settings, target), stored
        for write in (write for write in pending if write.target == target):
            try:
                after = _approved(after, write, path, limit)
            except NotApplicableError as error:
                quoted = _within_limits(write.entries)[0]
                place = locate(quoted[0], policy) if quoted else Location(write.path, 1)
                findings.append(rules.finding(error.rule, f"This pending write {error}.", place))
        if (used := _size(stored)) > limit:
            words = f"This file uses {used:,} characters, and its limit is {limit:,}."
            findings.append(rules.finding("memory-over-limit", words, Location(path, 1)))
        usage.append(Usage(path, len(stored), used, limit, _size(after)))
        entries += stored
        outcome += after

    checkable, skipped = _within_limits(entries)
    findings += skipped
    findings += [finding for entry in checkable for finding in lint(entry, policy, today)]
    # Compared as they would stand after approval: a correction does not compete with its target.
    findings += overlaps(_within_limits(outcome)[0], policy)
    findings.sort(key=lambda finding: (-finding.severity, finding.locations))
    approval = diagnose(settings, "memory")
    return Checked(settings.home, approval, tuple(usage), len(pending), tuple(findings))


def _approved(entries: list[Entry], write: PendingWrite, path: str, limit: int) -> list[Entry]:
    """Return a file's entries after one pending write. Raises NotApplicableError."""
    known = [entry.text for entry in entries]
    kept = set(writes.apply(known, write.operations))
    if (needed := store.size(kept)) > limit and kept.difference(known):
        words = f"would take {path} to {needed:,} characters, {needed - limit:,} over its limit"
        raise NotApplicableError(words, "memory-will-not-fit")
    return [entry for entry in (*entries, *write.entries) if entry.text in kept]


def _pending_writes(home: Path) -> tuple[list[PendingWrite], list[Finding]]:
    try:
        records = store.staged(home)
    except FileError as error:
        return [], [_unreadable(store.PENDING, error.cause)]
    faults = [_unreadable(f"{store.PENDING}/{r.path.name}", r.fault) for r in records if r.fault]
    return [store.pending_write(record) for record in records if not record.fault], faults


def _within_limits(entries: list[Entry]) -> tuple[list[Entry], list[Finding]]:
    kept, findings = [], []
    for entry in entries[:MEMORY_ENTRIES]:
        if len(entry.text) <= MEMORY_ENTRY_CHARACTERS:
            kept.append(entry)
        else:
            cause = f"This entry is longer than {MEMORY_ENTRY_CHARACTERS:,} characters."
            findings.append(_unreadable(entry.path, cause, entry.line))
    for entry in entries[MEMORY_ENTRIES : MEMORY_ENTRIES + 1]:
        cause = f"Memory goes on past {MEMORY_ENTRIES:,} entries."
        findings.append(_unreadable(entry.path, cause, entry.line))
    return kept, findings


def _size(entries: list[Entry]) -> int:
    return store.size(entry.text for entry in entries)


def _unreadable(path: str, cause: str, line: int = 1) -> Finding:
    return rules.finding("memory-unreadable", cause, Location(path, line))
