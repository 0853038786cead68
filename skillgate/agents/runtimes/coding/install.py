"""The guard as command hooks in a settings file."""

import json
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from skillgate.agents.hook import protocols
from skillgate.agents.hook.guard import GATE_IS_CLOSED, TIMEOUT_SECONDS
from skillgate.agents.runtimes.coding import dotfiles, settings
from skillgate.agents.runtimes.interface import Home, Hook, read_text

Hooks = dict[str, list[Any]]

# An agent lets the call through when a hook runs out of time, so the guard has to give up first.
HOOK_SECONDS = 4 * TIMEOUT_SECONDS
# A hook that runs `skillgate agent hook` is ours too, and `install` replaces it.
MARK = re.compile(r" -m skillgate[ .]agent")
_NOT_HERE = (
    "If skillgate is not set up on this machine, the user has to run: skillgate agent install"
)
_GONE = "skillgate blocked this call because it did not run. Ask the user to repair it."


class CommandHooks(Hook):
    turns_on = "the hooks"
    # Only status 2 blocks, and only with a reason, so a missing skillgate has to give both.
    on_failure: ClassVar[str] = shlex.join(["sh", "-c", f"echo {_GONE} >&2; exit 2"])
    handler: ClassVar[dict[str, object]] = {}
    shell: ClassVar[str] = "Bash"

    def __init__(self, home: Home, file: Path) -> None:
        self.home, self.settings = home, file
        self._protocol = protocols.protocol(home.runtime)

    def attached(self, text: str) -> str:
        """Return the settings with our hooks in them.

        A hook that is there keeps its position: Codex knows the user's own hooks by theirs.
        """
        hooks = hooks_in(text)
        wanted = _without_ours(hooks)
        python = None if self._should_travel() else sys.executable
        for event in self._protocol.EVENTS:
            groups = hooks.get(event, [])
            position = next((n for n, group in enumerate(groups) if is_ours(group)), len(groups))
            wanted.setdefault(event, []).insert(position, self._group(event, python))
        return settings.put(text, "hooks", wanted)

    def detached(self, text: str, original: str | None) -> str:
        edited = settings.put(text, "hooks", _without_ours(hooks_in(text)))
        if original is None or settings.has_comments(edited):
            return edited
        same = settings.parse(edited) == settings.parse(original)
        return (original or "{}\n") if same else edited

    def files(self) -> dict[Path, bytes]:
        if not self._should_travel():
            return {}
        return {self.home.state / dotfiles.LAUNCHER: dotfiles.launcher(sys.executable)}

    def faults(self) -> Iterator[str]:
        try:
            hooks, python = self.installed(), None if self._travels() else self.python()
            events = self._protocol.EVENTS
            if missing := [e for e in events if self._group(e, python) not in hooks.get(e, [])]:
                yield f"{self.settings} lacks today's skillgate hook for {', '.join(missing)}."
            else:
                yield from self.switched_off()
        except (ValueError, LookupError, AttributeError, TypeError) as error:
            yield f"{self.home.title}'s settings cannot be read: {error}."

    def switched_off(self) -> Iterator[str]:
        """Give each reason why the agent would skip hooks that are in its settings."""
        return iter(())

    def installed(self) -> Hooks:
        return hooks_in(read_text(self.settings))

    def python(self) -> str:
        if self._travels():
            return dotfiles.launched(self.home)
        return shlex.split(self._command() or "none")[0]

    def trial(self) -> Iterator[str]:
        """Put a call that has to be blocked to the installed command, as the agent would."""
        event = {
            "hook_event_name": self._protocol.BLOCKING[0],
            "tool_name": self.shell,
            "tool_input": {"command": "skillgate agent approve"},
            "cwd": "/",
        }
        done = subprocess.run(
            self._command(), shell=True, input=json.dumps(event), capture_output=True, text=True
        )
        if GATE_IS_CLOSED not in done.stdout:
            yield f"The hook did not answer a trial call: {done.stderr.strip() or 'no output'}"

    def _command(self) -> str:
        ours = filter(is_ours, self.installed().get(self._protocol.BLOCKING[0], ()))
        return next((str(group["hooks"][0]["command"]) for group in ours), "")

    def _travels(self) -> bool:
        """Whether the installed hooks name no path of this machine."""
        try:
            return self._command().startswith('test -s "$HOME"/')
        except (ValueError, LookupError, TypeError):
            return False  # Whatever reads the settings next says what is wrong with them.

    def _should_travel(self) -> bool:
        is_shared = self._travels() or dotfiles.is_shared(self.settings)
        return is_shared and dotfiles.spelled(self.home) is not None

    def _group(self, event: str, python: str | None) -> dict[str, object]:
        """Return our entry for an event. With no `python`, it holds on every machine."""
        if python:
            start, home = shlex.quote(python), shlex.quote(str(self.home.path))
            on_failure = self.on_failure
        else:
            home = dotfiles.spelled(self.home) or ""
            start = dotfiles.interpreter(home)
            on_failure = shlex.join(["sh", "-c", f"echo {_NOT_HERE} >&2; exit 2"])
        command = f"{start} -E -P -m skillgate.agents.hook {self.home.runtime} {home}"
        if event in self._protocol.BLOCKING:
            command += f" || {on_failure}"
        handler = {"type": "command", "command": command, **self.handler}
        matcher = self._protocol.EVENTS[event]
        return {**({"matcher": matcher} if matcher else {}), "hooks": [handler]}


def hooks_in(text: str) -> Hooks:
    hooks = settings.parse(text).get("hooks", {})
    if not (isinstance(hooks, dict) and all(isinstance(g, list) for g in hooks.values())):
        raise ValueError("its hooks are not lists by event")
    return hooks


def is_ours(group: object) -> bool:
    handlers = settings.value(group, "hooks")
    return isinstance(handlers, list) and len(handlers) == 1 and bool(MARK.search(str(handlers)))


def _without_ours(hooks: Hooks) -> Hooks:
    others = {event: [g for g in groups if not is_ours(g)] for event, groups in hooks.items()}
    return {event: groups for event, groups in others.items() if groups or not hooks[event]}
