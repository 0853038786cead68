"""The broker: it answers the hooks of a sealed run from outside.

Anything inside can call it. So it takes only the events below, with exactly their fields, and
only for the homes that the run began with. None of them approves, rejects or runs anything.
"""

import json
import os
import signal
import socket
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from skillgate.agents.enforce import sharing
from skillgate.agents.hook import background, guard
from skillgate.agents.hook.answer import Answer
from skillgate.agents.hook.guard import UnansweredError
from skillgate.agents.runtimes.interface import Home
from skillgate.core.limits import MEBIBYTE

MOST_BYTES = 16 * MEBIBYTE
MOST_AT_ONCE = 8
MOST_EACH_SECOND = 50
_BURST = 200
_SECONDS_TO_SEND = 10
_LONGEST_NAME = 4096
_MOST_PATHS = 100_000

Field = Callable[[object], bool]


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def _is_name(value: object) -> bool:
    return isinstance(value, str) and len(value) <= _LONGEST_NAME and "\0" not in value


def _is_path(value: object) -> bool:
    return _is_name(value) and str(value).startswith("/")


def _are_paths(value: object) -> bool:
    return isinstance(value, list) and len(value) <= _MOST_PATHS and all(map(_is_path, value))


def _is_flag(value: object) -> bool:
    return isinstance(value, bool)


def _is_object(value: object) -> bool:
    return isinstance(value, dict)


_COMMON: dict[str, Field] = {"asker": _is_name, "folders": _are_paths}
_CALL: dict[str, Field] = {"tool": _is_name, "args": _is_object, "cwd": _is_path}
_FOR_THE_WORKER: dict[str, dict[str, Field]] = {
    "delegate": {},
    "enter": {"paths": _are_paths},
    "invoke": {"name": _is_name, "cached": _is_flag, "typed_in": _is_name},
    "job": {"name": _is_name},
    "load": {"name": _is_name},
    "memory": {"args": _is_object},
    "memory file": _CALL,
    "news": {},
    "ping": {},
    "prompt": {"text": _is_text},
    "ran": {"tool": _is_name, "text": _is_text},
    "read": {"paths": _are_paths},
    "shell": {"text": _is_text, "cwd": _is_path},
    "start": {"is_new_process": _is_flag},
    "turn": {},
    "write": {**_CALL, "paths": _are_paths},
}
_OPTIONAL = {("invoke", "cached"), ("invoke", "typed_in"), ("write", "paths")}
# What the hook writes by itself when it is not sealed.
_NOTES: dict[str, dict[str, Field]] = {note: {"subagent": _is_name} for note in guard.NOTES}


class Broker:
    def __init__(self, folder: Path, homes: Sequence[Home]) -> None:
        """Listen in a folder that the agent cannot see."""
        self.address = folder / "broker"
        self._homes = {str(home.path): home for home in homes}
        self.listener = socket.socket(socket.AF_UNIX)
        inside = os.open(folder, os.O_PATH)  # A socket's whole path may be only 107 bytes long.
        self.listener.bind(f"/proc/self/fd/{inside}/{self.address.name}")
        os.close(inside)
        self.listener.listen(socket.SOMAXCONN)
        self._answering: set[int] = set()
        self._allowance, self._counted = float(_BURST), time.monotonic()

    def has_room(self) -> bool:
        """Whether to take another request now. Until then it waits, and its hook may give up."""
        self._answering = {pid for pid in self._answering if not os.waitpid(pid, os.WNOHANG)[0]}
        earlier, self._counted = self._counted, time.monotonic()
        earned = (self._counted - earlier) * MOST_EACH_SECOND
        self._allowance = min(self._allowance + earned, _BURST)
        return self._allowance >= 1 and len(self._answering) < MOST_AT_ONCE

    def take(self, python: Sequence[str]) -> None:
        """Answer the next request, in a process of its own. `python` starts the worker."""
        self._allowance -= 1
        with self.listener.accept()[0] as caller:
            if child := os.fork():
                self._answering.add(child)
                return
            try:
                self.listener.close()
                caller.sendall(json.dumps(self._reply(caller, python)).encode())
            finally:
                os._exit(0)

    def _reply(self, caller: socket.socket, python: Sequence[str]) -> dict[str, str]:
        signal.alarm(_SECONDS_TO_SEND)
        sent = caller.makefile("rb").read(MOST_BYTES + 1)
        signal.alarm(guard.TIMEOUT_SECONDS + _SECONDS_TO_SEND)
        try:
            answer = self._answer(self.checked(sent), python)
        except (UnansweredError, OSError) as error:
            return {"error": str(error)}
        return {"action": answer.action, "message": answer.message}

    def checked(self, sent: bytes) -> dict[str, Any]:
        """Return a request that is built anew from what was sent. Raises UnansweredError."""
        if len(sent) > MOST_BYTES:
            raise UnansweredError(f"the call is over {MOST_BYTES // MEBIBYTE} MiB")
        given: Any = None
        with suppress(ValueError, RecursionError):
            given = json.loads(sent)
        if not (isinstance(given, dict) and all(_is_name(given.get(k)) for k in ("home", "event"))):
            raise UnansweredError("the broker takes only the hook's events")
        if given.pop("format", None) != guard.REQUEST_FORMAT:
            raise UnansweredError(f"the guard is from another version. {guard.REINSTALL}")
        if (home := self._homes.get(given.pop("home"))) is None:
            raise UnansweredError("this sealed run was started for another agent")
        event = given.pop("event")
        given.pop("runtime", None)
        if (own := (_FOR_THE_WORKER | _NOTES).get(event)) is None:
            raise UnansweredError("the broker takes only the hook's events")
        _require_fields(event, _COMMON | own, given)
        about = {"runtime": home.runtime, "home": str(home.path), "event": event}
        return {"format": guard.REQUEST_FORMAT, **about, **given}

    def _answer(self, request: Mapping[str, Any], python: Sequence[str]) -> Answer:
        home, event = self._homes[request["home"]], request["event"]
        if event in _NOTES:
            hook = guard.Guard(home.runtime, str(home.path), sys.executable)
            hook.session, hook.subagent = request["asker"], request["subagent"]
            hook.write_note(event)
            return Answer()
        for owner in sharing.owners(home):  # The worker would do this, but it has no keys.
            background.sync_if_due(sys.executable, owner.runtime, str(owner.path), wait=0)
        return guard.ask_worker(python, request, guard.TIMEOUT_SECONDS)


def _require_fields(event: str, fields: Mapping[str, Field], given: Mapping[str, object]) -> None:
    if given.keys() - fields.keys():
        raise UnansweredError(f"the event '{event}' has a field that the broker does not take")
    for name, is_valid in fields.items():
        is_left_out = name not in given and (event, name) in _OPTIONAL
        if not (is_left_out or is_valid(given.get(name))):
            raise UnansweredError(f"the event '{event}' has no valid '{name}'")
