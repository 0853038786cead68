"""The guard as command hooks in settings.json."""

import json
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from skillgate.agents.runtimes.claude_code import hook
from skillgate.agents.runtimes.interface import Home, read_text


class ClaudeCodeHook:
    turns_on = "the hooks"
    _MARK = " -m skillgate agent "

    def __init__(self, home: Home) -> None:
        self.settings = home.settings_files[0]
        self._home = home

    def attached(self, text: str) -> str:
        stored = self._without_hooks(text)
        for event in hook.EVENTS:
            stored.setdefault("hooks", {}).setdefault(event, []).append(
                self._group(event, sys.executable)
            )
        return text if stored == _object(text) else _dumps(stored)

    def detached(self, text: str, original: str | None) -> str:
        stored = self._without_hooks(text)
        if original is not None and stored == _object(original):
            return original or "{}\n"
        return text if stored == _object(text) else _dumps(stored)

    def files(self) -> dict[Path, bytes]:
        return {}

    def faults(self) -> Iterator[str]:
        try:
            layers = {path: _object(read_text(path)) for path in self._home.settings_files}
            python, hooks = self.python(), layers[self.settings].get("hooks", {})
            missing = [e for e in hook.EVENTS if self._group(e, python) not in hooks.get(e, ())]
        except (ValueError, AttributeError, TypeError) as error:
            yield f"Claude Code's settings cannot be read: {error}."
            return
        if missing:
            yield f"{self.settings} does not call skillgate for {', '.join(missing)}."
        for path, layer in layers.items():
            if layer.get("disableAllHooks"):
                yield f"{path} sets disableAllHooks. Remove that line."

    def python(self) -> str:
        groups = _object(read_text(self.settings)).get("hooks", {}).get("PreToolUse", ())
        ours = (group["hooks"][0]["command"] for group in groups if self._is_ours(group))
        return shlex.split(next(ours, "none"))[0]

    def _group(self, event: str, python: str) -> dict[str, object]:
        home = str(self._home.path)
        words = [python, "-E", "-P", "-m", "skillgate", "agent", "--runtime", "claude-code"]
        command = shlex.join([*words, "--home", home, "hook"])
        # Only status 2 blocks, so a missing or crashed skillgate has to end in it as well.
        blocks = event in ("PreToolUse", "UserPromptExpansion")
        handler = {"type": "command", "command": f"{command} || exit 2" if blocks else command}
        matcher = hook.EVENTS[event]
        return {**({"matcher": matcher} if matcher else {}), "hooks": [handler]}

    def _without_hooks(self, text: str) -> dict[str, Any]:
        stored = _object(text)
        hooks = stored.get("hooks", {})
        if not (isinstance(hooks, dict) and all(isinstance(g, list) for g in hooks.values())):
            raise ValueError("its hooks are not lists by event")
        for event, groups in list(hooks.items()):
            hooks[event] = [group for group in groups if not self._is_ours(group)]
            if groups and not hooks[event]:
                del hooks[event]
                if not hooks:
                    del stored["hooks"]
        return stored

    def _is_ours(self, group: object) -> bool:
        handlers = group.get("hooks") if isinstance(group, dict) else None
        return isinstance(handlers, list) and len(handlers) == 1 and self._MARK in str(handlers)


def _object(text: str) -> dict[str, Any]:
    stored = json.loads(text.removeprefix("\ufeff").strip() or "{}")
    if not isinstance(stored, dict):
        raise ValueError("it is not a JSON object")
    return stored


def _dumps(stored: object) -> str:
    return json.dumps(stored, indent=2, ensure_ascii=False) + "\n"
