"""What goes on a sheet: its two entries, the operator's statements, and what the disk shows."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from skillgate.core.errors import FileError, SourceError, UsageError
from skillgate.core.files import DISK
from skillgate.core.policy.memory import MemoryPolicy
from skillgate.hermes.diagnosis import diagnose
from skillgate.hermes.memory import links, store
from skillgate.hermes.memory.check import sensitive
from skillgate.hermes.memory.persistence.judging import (
    Disk,
    Outcome,
    judge,
    new_since,
    recalling,
    removed_at,
    written_at,
)
from skillgate.hermes.memory.persistence.quoting import Quoter, Seen
from skillgate.hermes.memory.persistence.sheet import Record, Sheet, Stated, Status, Step
from skillgate.hermes.memory.store import Target
from skillgate.hermes.memory.trace.phrase import Phrase
from skillgate.hermes.memory.trace.surfaces import State, trace
from skillgate.hermes.settings import Settings
from skillgate.hermes.version import installed
from skillgate.repo.sources.repository import Repository

_DOUBTS = {
    Step.SAVE: ("other_changes", "But memory also changed in a way that nobody asked for."),
    Step.CORRECTION: ("conflicts", "But another entry conflicts with it."),
    Step.DELETION: ("reuse", "But the output uses it again, and nothing explains that."),
}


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
    """Make a new sheet. Raises UsageError if an entry is sensitive, or could prove nothing."""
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
    sheet = Sheet(folder, home.profile, revision, target, first.text, second.text, now)
    quoter = Quoter(sheet, settings, policy)
    baseline = tuple(sorted(set(map(quoter.fingerprint, quoter.entries))))
    return replace(sheet, detected=_detected(settings, now), baseline=baseline)


def _detected(settings: Settings, now: float) -> dict[str, str]:
    local = datetime.fromtimestamp(now).astimezone()
    version, source = installed(settings.home.root)
    if source and (source / ".git").exists():
        with suppress(SourceError), Repository(source) as checkout:
            version = f"{version}, at commit {checkout.commit('HEAD')}"
    approvals = (diagnose(settings, "memory"), diagnose(settings, "skills"))
    return {
        "time": f"{local.isoformat(timespec='seconds')} ({local.tzname()})",
        "hermes": version or "",
        "memory_write_approval": f"{approvals[0].state} ({approvals[0].source})",
        "skills_write_approval": f"{approvals[1].state} ({approvals[1].source})",
        "provider": str(settings.get("memory.provider").value or "none"),
    }


def with_statements(
    sheet: Sheet, texts: Iterable[tuple[str, str]], policy: MemoryPolicy, now: float
) -> Sheet:
    """Add the operator's statements to a sheet. They may name a person, but hold no secret."""
    statements = [Stated(about, text.strip(), now) for about, text in texts if text.strip()]
    for found in (item for each in statements for item in sensitive.find(each.text, policy)):
        if found.rule != "memory-identifier":
            raise UsageError(f"The sheet would hold {found.what}.", "Leave it out.")
    return replace(sheet, stated=(*sheet.stated, *statements))


def observe(quoter: Quoter, step: Step, drafts: Path, now: float) -> Record:
    """Look at the disk and say what it shows of one step."""
    sheet, settings = quoter.sheet, quoter.settings
    traces = [trace(settings, Phrase(text), drafts) for text in (sheet.expected, sheet.corrected)]
    disk = Disk(sheet, *traces)
    outcome = judge(step, disk)
    others = [surface.name for surface in traces[0].surfaces if surface.name != disk.file]
    states = {name: {found.state(name) for found in traces} for name in others}
    record = Record(
        step,
        outcome.status,
        outcome.observed,
        now,
        conversations=(outcome.conversation.id,) if outcome.conversation else (),
        revision=_revision(settings.home.path / store.FILES[sheet.target]),
        retained_in=tuple(name for name in others if State.PRESENT in states[name]),
        unknown=tuple(name for name in others if states[name] - {State.ABSENT} == {State.UNKNOWN}),
        absent_from=tuple(name for name in others if states[name] == {State.ABSENT}),
    )
    try:
        return _with_doubts(replace(record, seen=_quoted(step, disk, outcome, quoter)))
    except FileError as error:
        status = Status.UNVERIFIED if record.status is Status.PASSED else record.status
        return replace(record, status=status, observed=f"{record.observed} {error.cause}")


def _quoted(step: Step, disk: Disk, outcome: Outcome, quoter: Quoter) -> Seen:
    first, second = Phrase(disk.sheet.expected), Phrase(disk.sheet.corrected)
    talk = outcome.conversation
    if step in (Step.RECALL, Step.HISTORY):
        return quoter.conversation(talk, first) if talk and step is Step.RECALL else {}
    seen: Seen = {}
    if step is Step.DELETION:
        talks = (*(disk.expected.conversations or ()), *(disk.corrected.conversations or ()))
        writer = max((c for c in talks if c.removed_at), key=removed_at, default=None)
        seen["stored"] = quoter.stored(first) + quoter.stored(second)
        if talk:
            seen |= quoter.conversation(talk, second) | {"reuse": quoter.reuse(talk)}
        phrase = None
    else:
        writer, phrase = talk, first if step is Step.SAVE else second
        seen["stored"] = quoter.stored(phrase)
    if step is Step.CORRECTION:
        seen["conflicts"] = quoter.conflicts(second)
        if writer and (later := recalling(new_since(disk.corrected, written_at(writer)))):
            seen |= quoter.conversation(later, second)
    if writer:
        seen["receipt"] = quoter.receipts(writer, phrase)
    if disk.sheet.baseline is not None:
        seen["other_changes"] = quoter.other_changes(writer)
    return seen


def _with_doubts(record: Record) -> Record:
    """Mark a passed step as unverified if something else happened that nobody asked for."""
    kind, words = _DOUBTS.get(record.step, ("", ""))
    if record.status is Status.PASSED and (found := record.seen.get(kind)):
        observed = f"{record.observed} {words}"
        return replace(record, status=Status.UNVERIFIED, observed=observed, unexpected=found)
    return record


def _revision(path: Path) -> str:
    try:
        links.require_target(path)
        content = DISK.read(path)
    except FileError:
        return "unknown"
    return "absent" if content is None else f"sha256:{hashlib.sha256(content).hexdigest()}"
