"""What state.db records about one phrase, conversation by conversation."""

import json
import re
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from skillgate.hermes.memory.database import as_text
from skillgate.hermes.memory.store import DELIMITER
from skillgate.hermes.memory.trace.phrase import Phrase
from skillgate.hermes.memory.writes import Operation, operations

# Hermes heads each store's block with its length: "USER PROFILE (...) [1% — 27/1,375 chars]".
_MEMORY_BLOCK = re.compile(
    r"═\n(?:MEMORY|USER PROFILE) \([^\n]{0,80}— (\d[\d,]{0,12})/[\d,-]+ chars\]\n═+\n"
)


@dataclass
class Conversation:
    id: str
    started_at: float
    parent: str | None  # set when it continues, or works for, another conversation
    in_prompt: bool | None  # None if Hermes stored no prompt
    remembered: list[str] = field(repr=False)  # memory entries of the prompt that hold the phrase
    wrote_at: float | None = None
    staged_at: float | None = None
    removed_at: float | None = None
    mentions: int = 0  # messages that hold the phrase
    injected: bool = False  # a memory provider or a plugin added it to a user's turn
    indexed: bool = False  # the search index holds it for one of these messages
    replied: bool = False


def read(connection: sqlite3.Connection, phrase: Phrase) -> list[Conversation]:
    """Read every conversation, oldest first. Raises sqlite3.Error on an unknown schema."""
    found = {}
    prompt_of = "system_prompt"
    if "system_prompt_hash" in _columns(connection, "sessions"):  # after 0.19.0
        shared = "SELECT prompt FROM system_prompts WHERE hash = system_prompt_hash"
        prompt_of = f"coalesce(({shared}), system_prompt)"
    for key, started_at, parent, stored in connection.execute(
        f"SELECT id, started_at, parent_session_id, {prompt_of} FROM sessions ORDER BY started_at"
    ):
        prompt = as_text(stored)
        in_prompt = phrase.within(prompt) if prompt else None
        remembered = list(filter(phrase.within, _memory_entries(prompt))) if in_prompt else []
        name = as_text(key)
        found[name] = Conversation(name, _time(started_at), parent, in_prompt, remembered)
    _read_messages(connection, phrase, found)
    return list(found.values())


def _read_messages(
    connection: sqlite3.Connection, phrase: Phrase, found: dict[str, Conversation]
) -> None:
    entries = {entry for conversation in found.values() for entry in conversation.remembered}
    calls: dict[tuple[str, str], list[Operation]] = {}
    names = _columns(connection, "messages")
    sent_column = "api_content" if "api_content" in names else "NULL"  # older homes lack it
    for key, role, content, sent, made, call_id, time, *columns in connection.execute(
        f"SELECT session_id, role, content, {sent_column}, tool_calls, tool_call_id, timestamp, *"
        " FROM messages ORDER BY rowid"
    ):
        # A message can outlive its conversation's row.
        name = as_text(key)
        conversation = found.setdefault(name, Conversation(name, _time(time), None, None, []))
        conversation.mentions += phrase.within("\0".join(map(as_text, columns)))
        # Hermes keeps the user's words in `content`, and what the model was sent beside them.
        added = as_text(sent).replace(as_text(content), "", 1)
        conversation.injected |= role == "user" and phrase.within(added)
        conversation.replied |= role == "assistant"
        if made and "memory" in as_text(made):
            writes = (call for call in tool_calls(made) if call[1] == "memory")
            calls.update(((name, id), operations(arguments)) for id, _, arguments in writes)
        elif steps := calls.pop((name, as_text(call_id)), None):
            _note_write(conversation, steps, parsed(content, dict), _time(time), phrase, entries)


def _columns(connection: sqlite3.Connection, table: str) -> set[str]:
    return {row[1] for row in connection.execute(f"PRAGMA table_info({table})")}


def _note_write(
    conversation: Conversation,
    steps: list[Operation],
    result: dict[str, object],
    time: float,
    phrase: Phrase,
    entries: set[str],
) -> None:
    """Note what a successful `memory` call did. `entries` are those that hold the phrase."""
    if result.get("success") is not True:
        return
    for step in steps:
        stores = phrase.within(step.stores)
        entries.update([step.stores] if stores else [])
        if result.get("staged"):
            conversation.staged_at = time if stores else conversation.staged_at
        elif stores:
            conversation.wrote_at = time
        elif step.action != "add" and any(step.old_text in entry for entry in entries):
            conversation.removed_at = time


def _memory_entries(prompt: str) -> Iterator[str]:
    for block in _MEMORY_BLOCK.finditer(prompt):
        length = int(block[1].replace(",", ""))
        yield from prompt[block.end() : block.end() + length].split(DELIMITER)


def tool_calls(stored: object) -> Iterator[tuple[str, str, dict[str, object]]]:
    """Give the id, tool and arguments of each call in a message."""
    for call in parsed(stored, list):
        if isinstance(function := isinstance(call, dict) and call.get("function"), dict):
            arguments = parsed(function.get("arguments"), dict)
            yield as_text(call.get("id")), as_text(function.get("name")), arguments


def parsed(text: object, kind: type) -> Any:
    """Parse the JSON value that starts a text. Return an empty one if it is not of this kind."""
    try:
        # Hermes appends hints to some tool results.
        value, _ = json.JSONDecoder().raw_decode(as_text(text).lstrip())
    except (ValueError, RecursionError):
        return kind()
    return value if isinstance(value, kind) else kind()


def _time(value: object) -> float:
    if not isinstance(value, int | float) or not 0 <= value < 2**35:
        raise sqlite3.DataError("a time is not in seconds")
    return value
