"""What one conversation said and called, as state.db has it."""

import sqlite3
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from skillgate.hermes.memory import database
from skillgate.hermes.memory.database import as_text
from skillgate.hermes.memory.trace.conversations import parsed, tool_calls
from skillgate.hermes.memory.trace.surfaces import HISTORY


class Call(NamedTuple):
    tool: str
    arguments: dict[str, object]
    result: dict[str, object]


@dataclass
class Transcript:
    prompts: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)


def read(home: Path, conversation: str, since: float) -> Transcript:
    """Read what a conversation said and called after a time. Raises FileError."""

    def query(connection: sqlite3.Connection) -> Transcript:
        found, waiting = Transcript(), dict[str, tuple[str, dict[str, object]]]()
        for role, content, made, call_id in connection.execute(
            "SELECT role, content, tool_calls, tool_call_id FROM messages"
            " WHERE session_id = ? AND timestamp > ? ORDER BY rowid",
            (conversation, since),
        ):
            waiting |= {id: (tool, arguments) for id, tool, arguments in tool_calls(made)}
            if role == "tool" and (call := waiting.pop(as_text(call_id), None)):
                found.calls.append(Call(*call, parsed(content, dict)))
            elif role in ("user", "assistant") and (text := as_text(content).strip()):
                (found.prompts if role == "user" else found.outputs).append(text)
        return found

    return database.read(home / HISTORY, query)
