"""The hook as a command: one event on standard input, and the answer on standard output."""

import json
import os
import sys

from .guard import REINSTALL, Guard, unchecked
from .protocols import protocol

_BLOCK = 2  # the exit status on which the coding agents stop a call


def answer(runtime: str, home: str) -> int:
    """Answer one event, and return the exit status. Any failure blocks the call."""
    speaker = protocol(runtime)
    try:
        event = json.loads(sys.stdin.buffer.read())
        if event["hook_event_name"] not in speaker.EVENTS:
            raise ValueError(f"The hook for {runtime} does not take this event. {REINSTALL}")
        guard = Guard(runtime, home, sys.executable)
        guard.session = str(event.get("session_id") or "")
        guard.subagent = str(event.get("agent_id") or "")
        # The first follows the agent's `cd`, and the second stays where Claude Code was started.
        folders = (event.get("cwd"), os.environ.get("CLAUDE_PROJECT_DIR"))
        guard.folders = [os.path.realpath(folder) for folder in folders if folder]
        if reply := speaker.reply(guard, event):
            print(json.dumps(reply))
    except Exception as error:
        if reply := speaker.refusal(unchecked(error)):
            print(json.dumps(reply))
        print(unchecked(error), file=sys.stderr)
        return _BLOCK
    return 0
