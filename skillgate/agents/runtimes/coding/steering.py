"""The part of a settings file that is signed, where the agent's program writes the rest."""

import json
from dataclasses import dataclass
from typing import Any

from skillgate.agents.runtimes.coding import settings
from skillgate.agents.runtimes.coding.install import Hooks, hooks_in, is_ours


@dataclass(frozen=True)
class Steering:
    """Every key of a JSON file but the `harmless` ones, so that an unknown key is held."""

    harmless: tuple[str, ...] = ()
    has_guard: bool = False  # the guard's own hooks are in this file, and `doctor` checks them
    only: tuple[str, ...] = ()  # if any keys are named here, all the others are harmless

    def can_split(self, content: bytes) -> bool:
        try:
            self._split(content.decode())
        except (ValueError, RecursionError):
            return False
        return True

    def of(self, content: bytes) -> bytes:
        try:
            part = self._split(content.decode())[0]
        except (ValueError, RecursionError):
            return content  # The program may make more of it than this can.
        return f"{json.dumps(part, indent=2, sort_keys=True)}\n".encode() if part else b""

    def put(self, part: bytes, content: bytes) -> bytes:
        try:
            text, wanted = content.decode(), settings.parse(part.decode())
            present, ours = self._split(text)
        except (ValueError, RecursionError):
            return part or b"{}\n"
        for key in sorted(present.keys() | wanted.keys()):
            if present.get(key) != wanted.get(key):
                value = _joined(wanted.get(key, {}), ours) if key == "hooks" else wanted.get(key)
                text = settings.put(text, key, value)
        if self.of(text.encode()) == part:
            return text.encode()
        # An edit in place cannot set a key to false, or take out one that is.
        rest = {key: value for key, value in settings.parse(text).items() if not self._holds(key)}
        hooks = {"hooks": _joined(wanted.get("hooks", {}), ours)} if ours else {}
        return f"{json.dumps(rest | wanted | hooks, indent=2)}\n".encode()

    def _holds(self, key: str) -> bool:
        return key in self.only if self.only else key not in self.harmless

    def _split(self, text: str) -> tuple[dict[str, Any], Hooks]:
        """Return the keys that are held, and the guard's entry for each event."""
        stored = settings.parse(text)
        part = {key: stored[key] for key in stored.keys() - {"hooks"} if self._holds(key)}
        ours: Hooks = {}
        for event, groups in hooks_in(text).items():
            if self.has_guard and (own := next(filter(is_ours, groups), None)):
                groups.remove(own)
                ours[event] = [own]
            if groups:
                part.setdefault("hooks", {})[event] = groups
        return part, ours


def _joined(hooks: Hooks, ours: Hooks) -> Hooks:
    return {event: [*hooks.get(event, ()), *ours.get(event, ())] for event in hooks | ours}
