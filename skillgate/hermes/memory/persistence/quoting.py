"""What a sheet quotes of memory and of conversations. All of it is masked."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial

from skillgate.analysis.reading.sentences import sentences
from skillgate.core.policy.memory import MemoryPolicy
from skillgate.core.text import count
from skillgate.hermes.memory import store
from skillgate.hermes.memory.check import sensitive
from skillgate.hermes.memory.check.overlap import overlaps
from skillgate.hermes.memory.persistence import transcript
from skillgate.hermes.memory.persistence.sheet import Sheet
from skillgate.hermes.memory.store import Entry
from skillgate.hermes.memory.trace.conversations import Conversation
from skillgate.hermes.memory.trace.phrase import Phrase
from skillgate.hermes.memory.writes import operations
from skillgate.hermes.settings import Settings

Seen = dict[str, tuple[str, ...]]
_CLAUSE_END = re.compile(r"\n|; |,? (?:and|but) ")
_LONGEST, _MOST = 2200, 12


@dataclass(frozen=True)
class Quoter:
    """Quotes memory and conversations for one sheet. Each method may raise HermesError."""

    sheet: Sheet
    settings: Settings
    policy: MemoryPolicy

    @cached_property
    def entries(self) -> list[Entry]:
        """The entries of both curated files, and those that wait for approval."""
        home = self.settings.home.path
        pending = (e for record in store.staged(home) for e in store.pending_write(record).entries)
        return [*(entry for name in store.FILES for entry in store.read(home, name)), *pending]

    def fingerprint(self, entry: Entry) -> str:
        place = "" if entry.path in store.FILES.values() else store.PENDING
        text = f"{self.sheet.started_at} {place} {entry.text}"
        return hashlib.sha256(text.encode(errors="replace")).hexdigest()

    def stored(self, phrase: Phrase) -> tuple[str, ...]:
        return self._quote([f"{e.path}: {e.text}" for e in self.entries if phrase.within(e.text)])

    def other_changes(self, writer: Conversation | None) -> tuple[str, ...]:
        """Quote each change to memory since the start, other than the test's two entries."""
        baseline = self.sheet.baseline or ()
        new = [entry for entry in self.entries if self.fingerprint(entry) not in baseline]
        changes = [f"{e.path} gained: {text}" for e in new for text in self._unasked(e.text)]
        if lost := len(set(baseline) - set(map(self.fingerprint, self.entries))):
            changes.append(f"Edited or removed: {lost} of the {len(baseline)} earlier entries")
        provider = f"{self.settings.get('memory.provider').value}_"
        for call in self._transcript(writer).calls if writer else ():
            if call.tool.startswith(provider) and "content" in call.arguments:
                texts = self._unasked(str(call.arguments["content"]))
                changes += (f"{call.tool} was given: {text}" for text in texts)
        return self._quote(changes)

    def _unasked(self, text: str) -> Iterator[str]:
        """Give what nobody asked for in an entry, even in one that the test expects."""
        asked = self.sheet.expected, self.sheet.corrected
        if not any(Phrase(each).within(text) for each in asked):
            yield text
            return
        for line in _CLAUSE_END.split(text):
            for _, sentence in sentences(line):
                words = " ".join(sentence.lower().split()).strip(".")
                if not any(Phrase(each).within(words) or _overlap(words, each) for each in asked):
                    yield sentence

    def conflicts(self, phrase: Phrase) -> tuple[str, ...]:
        pairs = (
            (own, other)
            for own in self.entries
            for other in self.entries
            if phrase.within(own.text) and own is not other
        )
        clashes = ((f, pair[1]) for pair in pairs for f in overlaps(pair, self.policy))
        return self._quote([f"{f.message} The other is at {e.path}:{e.line}" for f, e in clashes])

    def receipts(self, conversation: Conversation, phrase: Phrase | None) -> tuple[str, ...]:
        """Quote the results of the calls that store a phrase.

        With no phrase, quote the removals.
        """
        found = []
        for tool, arguments, result in self._transcript(conversation).calls:
            steps = operations(arguments) if tool == "memory" else []
            if any(phrase.within(s.stores) if phrase else s.action == "remove" for s in steps):
                # A list in the result would be the user's other entries.
                plain = {k: v for k, v in result.items() if not isinstance(v, list | dict)}
                actions = ", ".join(step.action for step in steps)
                found.append(f"memory {actions}: {json.dumps(plain, ensure_ascii=False)}")
        return self._quote(found)

    def conversation(self, talk: Conversation, phrase: Phrase) -> Seen:
        said = self._transcript(talk)
        tools = sorted({call.tool for call in said.calls})
        memory = [f"in its prompt: {entry}" for entry in talk.remembered]
        if talk.injected:
            memory.append("a provider or plugin added the entry to a turn")
        history = ["none: it continues no other conversation"]
        if tools:
            history.append(f"it called {', '.join(tools)}, which may have read more")
        if any(map(phrase.within, said.prompts)):
            history.append("the entry was typed into it")
        return {
            "new_conversation": (talk.id,),
            "prompt": self._quote(said.prompts),
            "output": self._quote(said.outputs),
            "memory_given": self._quote(memory or ["the entry was not in its memory"]),
            "history_given": tuple(history),
        }

    def reuse(self, talk: Conversation) -> tuple[str, ...]:
        """List the test's words that an answer repeats although nobody typed them."""
        said, sheet = self._transcript(talk), self.sheet
        outputs = (s.text for s in sheet.stated if s.about.endswith("expected_output"))
        of_deletion = sheet.said("deletion.expected_output")
        marks = [sheet.expected, sheet.corrected, *(t for t in outputs if t not in of_deletion)]
        return tuple(
            f"The output has: {mark.text}"
            for mark in map(Phrase, dict.fromkeys(marks))
            if any(map(mark.within, said.outputs)) and not any(map(mark.within, said.prompts))
        )

    def _transcript(self, conversation: Conversation) -> transcript.Transcript:
        return self._read(conversation.id)

    @cached_property
    def _read(self) -> Callable[[str], transcript.Transcript]:
        """A caching reader of transcripts, since each read of a busy database copies it."""
        return cache(partial(transcript.read, self.settings.home.path, since=self.sheet.started_at))

    def _quote(self, texts: Sequence[str]) -> tuple[str, ...]:
        """Mask and shorten texts, and say where anything was left out."""
        masked = (sensitive.mask(text[: 2 * _LONGEST], self.policy) for text in texts[:_MOST])
        quoted = [t if len(t) <= _LONGEST else f"{t[:_LONGEST]} [cut here]" for t in masked]
        if len(texts) > _MOST:
            quoted.append(f"and {count(len(texts) - _MOST, 'other')}")
        return tuple(quoted)


def _overlap(clause: str, asked: str) -> bool:
    """Whether a clause is part of the entry, or holds a clause of it."""
    parts = (part.strip(".") for part in _CLAUSE_END.split(asked.lower()))
    return clause in asked.lower() or any(part and part in clause for part in parts)
