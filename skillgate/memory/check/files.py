"""`memory check`: the curated files and the pending writes, against the retention policy."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from skillgate.errors import HermesError
from skillgate.hermes import write_approval
from skillgate.hermes.home import Home
from skillgate.hermes.settings import Settings
from skillgate.limits import MEMORY_ENTRIES, MEMORY_ENTRY_CHARACTERS
from skillgate.memory import rules, store, writes
from skillgate.memory.check.lint import lint, locate
from skillgate.memory.check.overlap import overlaps
from skillgate.memory.store import Entry, PendingWrite, Target
from skillgate.model import Finding, Location, WriteApproval
from skillgate.policy.memory import MemoryPolicy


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

    @property
    def passed(self) -> bool:
        return not self.findings


def check(settings: Settings, policy: MemoryPolicy, today: date) -> Checked:
    """What cannot be read or is too large to check is a finding, so it never passes."""
    home = settings.home.path
    pending, findings = _pending_writes(home)
    entries = [entry for write in pending for entry in write.entries]
    outcome = [entry for write in pending if write.target is None for entry in write.entries]
    usage = []
    for target, path in store.FILES.items():
        try:
            stored = store.read(home, target)
        except HermesError as error:
            findings.append(_unreadable(path, error.cause))
            continue
        ledger = _Ledger(target, stored, store.limit(settings, target), policy)
        findings += ledger.approve([write for write in pending if write.target == target])
        usage.append(ledger.usage)
        entries += stored
        outcome += ledger.entries

    checkable, skipped = _within_limits(entries)
    findings += skipped
    findings += [finding for entry in checkable for finding in lint(entry, policy, today)]
    # Compared as they would stand after approval: a correction does not compete with its target.
    findings += overlaps(_within_limits(outcome)[0], policy)
    findings.sort(key=lambda finding: (-finding.severity, finding.locations))
    approval = write_approval.of(settings, "memory")
    return Checked(settings.home, approval, tuple(usage), len(pending), tuple(findings))


class _Ledger:
    """One file, as its pending writes are approved in turn."""

    def __init__(self, target: Target, stored: list[Entry], limit: int, policy: MemoryPolicy):
        self._path = store.FILES[target]
        self._stored = stored
        self._limit = limit
        self._policy = policy
        self.entries = stored

    @property
    def usage(self) -> Usage:
        used, after = _size(self._stored), _size(self.entries)
        return Usage(self._path, len(self._stored), used, self._limit, after)

    def approve(self, pending: list[PendingWrite]) -> list[Finding]:
        findings = [finding for write in pending for finding in self._approve(write)]
        if (used := _size(self._stored)) > self._limit:
            words = f"This file uses {used:,} characters, and its limit is {self._limit:,}."
            findings.append(rules.finding("memory-over-limit", words, Location(self._path, 1)))
        return findings

    def _approve(self, write: PendingWrite) -> Iterator[Finding]:
        quoted = _within_limits(write.entries)[0]
        place = locate(quoted[0], self._policy) if quoted else Location(write.path, 1)
        try:
            texts = writes.apply([entry.text for entry in self.entries], write.operations)
        except writes.NotApplicableError as error:
            words = f"This pending write cannot be applied: {error}."
            yield rules.finding("memory-will-not-apply", words, place)
            return
        kept = set(texts)
        known = {entry.text for entry in self.entries}
        if (needed := store.size(texts)) > self._limit and kept - known:
            words = (
                f"This pending write would take {self._path} to {needed:,} characters, "
                f"{needed - self._limit:,} over its limit."
            )
            yield rules.finding("memory-will-not-fit", words, place)
            return
        self.entries = [entry for entry in (*self.entries, *write.entries) if entry.text in kept]


def _pending_writes(home: Path) -> tuple[list[PendingWrite], list[Finding]]:
    pending, findings = [], []
    try:
        paths = store.pending_paths(home)
    except HermesError as error:
        return [], [_unreadable(store.PENDING, error.cause)]
    for path in paths:
        try:
            pending.append(store.read_pending(home, path))
        except HermesError as error:
            findings.append(_unreadable(path, error.cause))
    return sorted(pending, key=lambda write: write.created_at), findings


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
