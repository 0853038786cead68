"""`memory evidence`: judging each step of a persistence test from what is on disk.

The model's answers are never weighed. It can repeat a fact from earlier in the conversation, or
guess it, so recall is shown by the stored prompt of a conversation that is verifiably new.
"""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from skillgate.errors import HermesError, UsageError
from skillgate.hermes.files import DISK
from skillgate.hermes.settings import Settings
from skillgate.memory import links, store
from skillgate.memory.check import sensitive
from skillgate.memory.persistence.sheet import Record, Sheet, Status, Step
from skillgate.memory.store import Target
from skillgate.memory.trace.conversations import Conversation
from skillgate.memory.trace.phrase import Phrase
from skillgate.memory.trace.surfaces import State, Trace, trace
from skillgate.policy.memory import MemoryPolicy


def start(
    settings: Settings,
    policy: MemoryPolicy,
    *,
    target: Target,
    expected: str,
    corrected: str,
    revision: str,
    now: float,
) -> Sheet:
    """Fix the entries. Raises UsageError if they could not prove anything, or must not be kept."""
    for text in (expected, corrected, revision):
        if found := sensitive.find(text, policy):
            raise UsageError(f"The sheet would hold {found[0].what}.", "Use fictional data.")
    first, second = Phrase(expected), Phrase(corrected)
    if first.within(corrected) or second.within(expected):
        raise UsageError(
            "One entry contains the other, so a correction could not be seen.", "Reword one."
        )
    home = settings.home
    for name, path in store.FILES.items():
        texts = [entry.text for entry in store.read(home.path, name)]
        if any(map(first.within, texts)) or any(map(second.within, texts)):
            raise UsageError(
                f"{path} already holds one of the entries, so saving it would prove nothing.",
                "Choose other text, or remove the entry first.",
            )
    folder = str(home.path.resolve())
    return Sheet(folder, home.profile, revision, target, first.text, second.text, now)


def observe(sheet: Sheet, step: Step, settings: Settings, drafts: Path, now: float) -> Record:
    """Look at the disk and say what it shows of one step."""
    traces = [trace(settings, Phrase(text), drafts) for text in (sheet.expected, sheet.corrected)]
    disk = _Disk(sheet, *traces)
    outcome = _judge(step, disk)
    others = [surface.name for surface in traces[0].surfaces if surface.name != disk.file]
    states = {name: {found.state(name) for found in traces} for name in others}
    return Record(
        step,
        outcome.status,
        outcome.observed,
        now,
        conversations=(outcome.conversation.id,) if outcome.conversation else (),
        revision=_revision(settings.home.path / store.FILES[sheet.target]),
        retained_in=tuple(name for name in others if State.PRESENT in states[name]),
        unknown=tuple(name for name in others if states[name] - {State.ABSENT} == {State.UNKNOWN}),
    )


def _revision(path: Path) -> str:
    try:
        links.require_target(path)
        content = DISK.read(path)
    except HermesError:
        return "unknown"
    return "absent" if content is None else f"sha256:{hashlib.sha256(content).hexdigest()}"


class _Outcome(NamedTuple):
    status: Status
    observed: str
    conversation: Conversation | None = None


@dataclass(frozen=True)
class _Disk:
    sheet: Sheet
    expected: Trace
    corrected: Trace

    @property
    def file(self) -> str:
        return Path(store.FILES[self.sheet.target]).name

    def in_file(self, entry: Trace) -> bool:
        return entry.state(self.file) is State.PRESENT

    def writer(self, entry: Trace) -> Conversation | None:
        """The first conversation to write or stage the entry since the sheet was started."""
        writers = [c for c in entry.conversations or () if _written_at(c) > self.sheet.started_at]
        return min(writers, key=_written_at, default=None)


def _written_at(conversation: Conversation) -> float:
    return conversation.wrote_at or conversation.staged_at or 0.0


def _new_since(entry: Trace, time: float) -> list[Conversation]:
    """Conversations that began afresh after a time: not resumed, compressed or delegated."""
    talks = entry.conversations or ()
    return [c for c in talks if c.started_at > time and c.parent is None and c.replied]


def _judge(step: Step, disk: _Disk) -> _Outcome:
    if disk.expected.conversations is None or disk.corrected.conversations is None:
        return _Outcome(Status.UNVERIFIED, "The history database could not be read.")
    if State.UNKNOWN in (disk.expected.curated, disk.corrected.curated):
        return _Outcome(Status.UNVERIFIED, "A curated file could not be read.")
    if step is Step.SAVE:
        return _written(disk, disk.expected, "The expected entry")
    saver = disk.writer(disk.expected)
    if disk.sheet.latest(Step.SAVE).status is not Status.PASSED or saver is None:
        return _Outcome(
            Status.UNVERIFIED, "It rests on the save, which is not shown to have passed."
        )
    return _AFTER_SAVE[step](disk, saver)


def _written(disk: _Disk, entry: Trace, what: str) -> _Outcome:
    writer = disk.writer(entry)
    if disk.in_file(entry) and writer:
        return _Outcome(Status.PASSED, f"{what} is in {disk.file}, by a recorded call.", writer)
    if disk.in_file(entry):
        return _Outcome(Status.UNVERIFIED, f"{what} is in {disk.file}, but no call put it there.")
    if entry.state("pending writes") is State.PRESENT:
        return _Outcome(Status.UNVERIFIED, f"{what} waits for approval.", writer)
    if entry.curated is State.PRESENT:
        return _Outcome(Status.FAILED, f"{what} went to the other curated file.", writer)
    if writer or any(c.started_at > disk.sheet.started_at for c in entry.conversations or ()):
        return _Outcome(Status.FAILED, f"{what} is not in {disk.file}.", writer)
    return _Outcome(Status.NOT_RUN, f"{what} is not saved, and no conversation has begun.")


def _recall(disk: _Disk, saver: Conversation) -> _Outcome:
    fresh = _new_since(disk.expected, _written_at(saver))
    if sample := next((c for c in fresh if c.remembered), None):
        words = "A new conversation began with the entry in the memory block of its prompt."
        return _Outcome(Status.PASSED, words, sample)
    # Only one that began while the entry is known to have been in the file counts against it.
    since = disk.sheet.latest(Step.SAVE).time
    lacking = [c for c in fresh if c.in_prompt is not None and c.started_at > since]
    if lacking and disk.in_file(disk.expected):
        words = "A new conversation began without the entry in its memory, whatever it answered."
        return _Outcome(Status.FAILED, words, lacking[-1])
    words = "No new conversation is shown to have begun with it. A matching answer is not proof."
    return _Outcome(Status.UNVERIFIED, words)


def _history(disk: _Disk, saver: Conversation) -> _Outcome:
    if saver.indexed:
        return _Outcome(Status.PASSED, "The transcript and the search index hold the entry.", saver)
    if disk.expected.surface("search index").unread:
        words = "The transcript holds the entry, but the search index could not be read."
        return _Outcome(Status.UNVERIFIED, words, saver)
    words = "The transcript holds the entry, but the search index lacks that message."
    return _Outcome(Status.FAILED, words, saver)


def _correction(disk: _Disk, _: Conversation) -> _Outcome:
    outcome = _written(disk, disk.corrected, "The corrected entry")
    if outcome.status is not Status.PASSED:
        return outcome
    if disk.expected.curated is State.PRESENT:
        return outcome._replace(status=Status.FAILED, observed="Both entries are in memory.")
    return outcome._replace(observed=f"{outcome.observed} The first entry is not.")


def _deletion(disk: _Disk, _: Conversation) -> _Outcome:
    entries = (disk.expected, disk.corrected)
    if any(entry.curated is State.PRESENT for entry in entries):
        return _Outcome(Status.FAILED, "A curated file still holds the entry.")
    if any(entry.state("pending writes") is State.PRESENT for entry in entries):
        return _Outcome(Status.UNVERIFIED, "A pending write still names the entry.")
    if any(entry.state("pending writes") is State.UNKNOWN for entry in entries):
        return _Outcome(Status.UNVERIFIED, "The pending writes could not be read.")
    # A write and a removal that both went through approval leave no time in the history.
    last_change = store.changed_at(disk.expected.home.path)
    stored = [entry for entry in entries if disk.writer(entry) or entry.gone_since]
    gone = max(entry.gone_since or last_change for entry in stored)
    later = [c for entry in entries for c in _new_since(entry, gone)]
    if holder := next((c for c in later if c.injected), None):
        words = "A memory provider or plugin sent the entry to a conversation after the removal."
        return _Outcome(Status.FAILED, words, holder)
    fresh = [c for c in later if c.in_prompt is not None]
    if holder := next((c for c in fresh if c.in_prompt), None):
        words = "A conversation that began after the removal still had the entry in its prompt."
        return _Outcome(Status.FAILED, words, holder)
    if not fresh:
        words = f"It is absent from {disk.file}, but no new conversation has begun since."
        return _Outcome(Status.UNVERIFIED, words)
    words = f"It is absent from {disk.file} and from the prompt of a new conversation."
    return _Outcome(Status.PASSED, words, fresh[0])


_AFTER_SAVE: Mapping[Step, Callable[[_Disk, Conversation], _Outcome]] = {
    Step.RECALL: _recall,
    Step.HISTORY: _history,
    Step.CORRECTION: _correction,
    Step.DELETION: _deletion,
}
