"""The shell calls that have begun and not ended. Each has an empty file, since hooks run at once.

While there is one, what appears in the memory may be the agent's work, and not a person's.
"""

import os
import time
from contextlib import suppress

from .watch import STATE_FOLDER

_FOLDER = "running"
# No hook tells of the end of a call whose agent was killed.
_LONGEST_SECONDS = 3600


def begin(home: str, session: str, subagent: str) -> None:
    """Note that a conversation has begun a shell call."""
    folder = os.path.join(home, STATE_FOLDER, _FOLDER)
    os.makedirs(folder, mode=0o700, exist_ok=True)
    name = f"{_prefix(session, subagent)}{time.time_ns()}-{os.getpid()}"
    with open(os.path.join(folder, name), "w"):
        pass


def end(home: str, session: str, subagent: str) -> None:
    """Forget a conversation's newest call, so that one which never ends still grows old."""
    for note in sorted(_notes(home), reverse=True):
        if os.path.basename(note).startswith(_prefix(session, subagent)):
            with suppress(FileNotFoundError):  # Another call's end took this one.
                os.remove(note)
                return


def end_all(home: str, *caller: str) -> None:
    """Forget each call of a conversation, or only those of one agent in it.

    No hook tells of the end of a call that the user declined. This never fails, because an agent
    goes on working if the hook at its stop does.
    """
    with suppress(OSError):
        for note in _notes(home):
            if os.path.basename(note).startswith(_prefix(*caller)):
                with suppress(FileNotFoundError):
                    os.remove(note)


def any_call(home: str) -> bool:
    """Whether a shell call of any conversation may still be running."""
    return bool(_notes(home))


def _notes(home: str) -> list[str]:
    """List the files of the calls, and remove those that are too old to be running."""
    folder, notes = os.path.join(home, STATE_FOLDER, _FOLDER), []
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
        note = os.path.join(folder, name)
        with suppress(FileNotFoundError):
            if time.time() - os.path.getmtime(note) > _LONGEST_SECONDS:
                os.remove(note)
            else:
                notes.append(note)
    return notes


def _prefix(*names: str) -> str:
    return "".join("".join(filter(str.isalnum, name))[-48:] + "-" for name in names)
