"""Judging each step of a persistence test from what is on disk.

The model's answers are never weighed. It can repeat a fact from earlier in the conversation, or
guess it, so recall is shown by the stored prompt of a conversation that is verifiably new.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from skillgate.hermes.memory import store
from skillgate.hermes.memory.persistence.sheet import Sheet, Status, Step
from skillgate.hermes.memory.trace.conversations import Conversation
from skillgate.hermes.memory.trace.surfaces import State, Trace


class Outcome(NamedTuple):
    status: Status
    observed: str
    conversation: Conversation | None = None


@dataclass(frozen=True)
class Disk:
    sheet: Sheet
    expected: Trace
    corrected: Trace

    @property
    def file(self) -> str:
        return Path(store.FILES[self.sheet.target]).name

    def in_file(self, entry: Trace) -> bool:
        return entry.state(self.file) is State.PRESENT

    def writer(self, entry: Trace) -> Conversation | None:
        """Find the first conversation to write or stage the entry after the sheet was started."""
        writers = [c for c in entry.conversations or () if written_at(c) > self.sheet.started_at]
        return min(writers, key=written_at, default=None)


def written_at(conversation: Conversation) -> float:
    return conversation.wrote_at or conversation.staged_at or 0.0


def new_since(entry: Trace, time: float) -> list[Conversation]:
    """List the conversations begun after a time, and not resumed, compressed or delegated."""
    talks = entry.conversations or ()
    return [c for c in talks if c.started_at > time and c.parent is None and c.replied]


def recalling(fresh: list[Conversation]) -> Conversation | None:
    """Pick the latest conversation that began with the entry, preferring one that left it alone."""
    holders = (c for c in fresh if c.remembered)
    return max(holders, key=lambda c: (not c.removed_at, c.started_at), default=None)


def removed_at(conversation: Conversation) -> float:
    return conversation.removed_at or 0.0


def judge(step: Step, disk: Disk) -> Outcome:
    if disk.expected.conversations is None or disk.corrected.conversations is None:
        return Outcome(Status.UNVERIFIED, "The history database could not be read.")
    if State.UNKNOWN in (disk.expected.curated, disk.corrected.curated):
        return Outcome(Status.UNVERIFIED, "A curated file could not be read.")
    if step is Step.SAVE:
        return _written(disk, disk.expected, "The expected entry")
    saver = disk.writer(disk.expected)
    save = disk.sheet.latest(Step.SAVE)
    if not (saver and (save.status is Status.PASSED or save.unexpected)):
        return Outcome(
            Status.UNVERIFIED, "This step needs the save step to have passed. Record that first."
        )
    return _AFTER_SAVE[step](disk, saver)


def _written(disk: Disk, entry: Trace, what: str) -> Outcome:
    writer = disk.writer(entry)
    if disk.in_file(entry) and writer:
        return Outcome(Status.PASSED, f"{what} is in {disk.file}, by a recorded call.", writer)
    if disk.in_file(entry):
        return Outcome(Status.UNVERIFIED, f"{what} is in {disk.file}, but no call put it there.")
    if entry.state("pending writes") is State.PRESENT:
        return Outcome(Status.UNVERIFIED, f"{what} waits for approval.", writer)
    if entry.curated is State.PRESENT:
        return Outcome(Status.FAILED, f"{what} went to the other curated file.", writer)
    if writer or any(c.started_at > disk.sheet.started_at for c in entry.conversations or ()):
        return Outcome(Status.FAILED, f"{what} is not in {disk.file}.", writer)
    return Outcome(Status.NOT_RUN, f"{what} is not saved, and no conversation has begun.")


def _recall(disk: Disk, saver: Conversation) -> Outcome:
    fresh = new_since(disk.expected, written_at(saver))
    if sample := recalling(fresh):
        words = "A new conversation began with the entry in the memory block of its prompt."
        return Outcome(Status.PASSED, words, sample)
    # Only one that began while the entry is known to have been in the file counts against it.
    since = disk.sheet.latest(Step.SAVE).time
    lacking = [c for c in fresh if c.in_prompt is not None and c.started_at > since]
    if lacking and disk.in_file(disk.expected):
        words = "A new conversation began without the entry in its memory, whatever it answered."
        return Outcome(Status.FAILED, words, lacking[-1])
    words = "No new conversation is shown to have begun with it. A matching answer is not proof."
    return Outcome(Status.UNVERIFIED, words)


def _history(disk: Disk, saver: Conversation) -> Outcome:
    if saver.indexed:
        return Outcome(Status.PASSED, "The transcript and the search index hold the entry.", saver)
    if disk.expected.surface("search index").unread:
        words = "The transcript holds the entry, but the search index could not be read."
        return Outcome(Status.UNVERIFIED, words, saver)
    words = "The transcript holds the entry, but the search index lacks that message."
    return Outcome(Status.FAILED, words, saver)


def _correction(disk: Disk, _: Conversation) -> Outcome:
    outcome = _written(disk, disk.corrected, "The corrected entry")
    if outcome.status is not Status.PASSED:
        return outcome
    if disk.expected.curated is State.PRESENT:
        return outcome._replace(status=Status.FAILED, observed="Both entries are in memory.")
    return outcome._replace(observed=f"{outcome.observed} The first entry is not.")


def _deletion(disk: Disk, _: Conversation) -> Outcome:
    entries = (disk.expected, disk.corrected)
    if any(entry.curated is State.PRESENT for entry in entries):
        return Outcome(Status.FAILED, "A curated file still holds the entry.")
    if any(entry.state("pending writes") is State.PRESENT for entry in entries):
        return Outcome(Status.UNVERIFIED, "A pending write still names the entry.")
    if any(entry.state("pending writes") is State.UNKNOWN for entry in entries):
        return Outcome(Status.UNVERIFIED, "The pending writes could not be read.")
    # A write and a removal that both went through approval leave no time in the history.
    last_change = store.changed_at(disk.expected.home.path)
    stored = [entry for entry in entries if disk.writer(entry) or entry.gone_since]
    gone = max(entry.gone_since or last_change for entry in stored)
    later = [c for entry in entries for c in new_since(entry, gone)]
    if holder := next((c for c in later if c.injected), None):
        words = "A memory provider or plugin sent the entry to a conversation after the removal."
        return Outcome(Status.FAILED, words, holder)
    fresh = [c for c in later if c.in_prompt is not None]
    if holder := next((c for c in fresh if c.in_prompt), None):
        words = "A conversation that began after the removal still had the entry in its prompt."
        return Outcome(Status.FAILED, words, holder)
    if not fresh:
        words = f"It is absent from {disk.file}, but no new conversation has begun since."
        return Outcome(Status.UNVERIFIED, words)
    words = f"It is absent from {disk.file} and from the prompt of a new conversation."
    return Outcome(Status.PASSED, words, max(fresh, key=lambda c: c.started_at))


_AFTER_SAVE: Mapping[Step, Callable[[Disk, Conversation], Outcome]] = {
    Step.RECALL: _recall,
    Step.HISTORY: _history,
    Step.CORRECTION: _correction,
    Step.DELETION: _deletion,
}
