"""The guard as a Hermes plugin."""

import json
import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress

from . import hermes_jobs, hermes_replies, sealed, shell
from .answer import Answer, joined, tell
from .guard import Guard, unchecked

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

VARIABLE, FOLDER = "HERMES_HOME", "~/.hermes"
EVENTS: dict[str, str] = {}  # Hermes loads the plugin, and starts no hook command.

CONFIG_FILE = "gate.json"
# After 30 seconds in a hook, Hermes blocks every tool for a minute. After 10 in `register`, it
# drops the plugin and carries on.
TIMEOUT_SECONDS = 25
_START_SECONDS = 6

# The tools that run a program, and the argument that holds its text.
_SHELLS = {
    "terminal": "command",
    "execute_code": "code",
    "browser_exec": "code",
    "process": "data",
    "process_manage": "data",
}
_WRITERS = ("write_file", "patch")
_SCHEDULERS = ("cronjob", "cronjob_manage")
_STARTS_A_JOB = ("run", "run_now", "trigger", "resume")
_READERS = ("skill_view", "skills_list", "read_file", "search_files")
_CHECKED = {*_SHELLS, *_READERS, *_WRITERS, *_SCHEDULERS, "skill_manage", "memory"}
_NAME_PATHS = ("path", "file_path", "workdir", "command")
_PATCH_HEADER = r"(?m)^\*\*\*\s*(?:Add|Update|Delete|Move)\s+File:\s*(.+)$"
_NO_ANSWER = "skillgate gave no answer. In a terminal, try `skillgate agent pending` or `doctor`."
_IS_SEALED = (
    "This agent is sealed, so it cannot reach the review. Use `skillgate agent pending` in a "
    "terminal, or the page of `skillgate agent serve`."
)


class Plugin:
    """`folder` is HOME/plugins/skillgate, so a copied profile guards itself and not its source."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._home = os.path.dirname(os.path.dirname(folder))
        self._notes: dict[str, str] = {}  # by the call whose result is to carry each
        self._news: list[str] = []  # what was set aside between turns
        self._stops: dict[str, str] = {}  # why the model is sent nothing, by conversation

    def register(self, context: "Any") -> None:
        import threading

        context.register_hook("pre_tool_call", self.before_tool)
        context.register_hook("post_tool_call", self.after_tool)
        context.register_hook("transform_tool_result", self.add_note)
        context.register_hook("pre_llm_call", self.before_turn)
        context.register_hook("pre_gateway_dispatch", self.before_message)
        context.register_middleware("llm_execution", self.call_model)
        context.register_command(
            "skillgate",
            self.chat,
            description="List, show or reject the changes that wait for review",
            args_hint="[show NAME | reject NAME NOTE]",
        )
        # Hermes lists and preloads skills before any hook fires. A slow check goes on behind it.
        check = threading.Thread(target=self.before_message, daemon=True)
        check.start()
        threading.Thread(target=hermes_jobs.check_each, args=[self.before_job], daemon=True).start()
        check.join(_START_SECONDS)

    def before_tool(
        self, tool_name: str, args: Mapping[str, object], task_id: str = "", **call: object
    ) -> dict[str, str] | None:
        if tool_name not in _CHECKED:
            return None
        try:
            message = _refusal(self._guard(call), tool_name, args, _cwd(task_id))
        except Exception as error:
            message = unchecked(error)
        if message and isinstance(args, dict):
            # Even to a blocked call's result, Hermes adds the instructions near the paths in it.
            args.update(dict.fromkeys(args.keys() & _NAME_PATHS, ""))
        return {"action": "block", "message": message} if message else None

    def after_tool(self, tool_name: str, tool_call_id: str = "", **call: object) -> None:
        if tool_name not in _CHECKED:
            return
        guard = self._guard(call)
        answer = _follow_up(guard, tool_name, call.get("args"), str(call.get("result") or ""))
        if answer.message:
            self._notes[tool_call_id] = answer.message
        if answer.blocks:
            self._stops[guard.session] = answer.message

    def add_note(self, result: str, tool_call_id: str = "", **_: object) -> str | None:
        if not (note := self._notes.pop(tool_call_id, None)):
            return None
        try:
            return json.dumps({**json.loads(result), "skillgate": note}, ensure_ascii=False)
        except (ValueError, TypeError):
            return f"{result}\n\n{note}"

    def before_turn(self, is_first_turn: bool = False, **call: object) -> dict[str, str] | None:
        """Decide on a turn. This hook cannot stop one, so `call_model` does."""
        guard = self._guard(call)
        # Hermes has just built the system prompt, which it keeps for the whole conversation.
        start = guard.at_start() if is_first_turn else Answer()
        answer = joined(start, guard.before_turn())
        _forget_skills()
        if answer.blocks:
            self._stops[guard.session] = answer.message
            return None
        self._stops.pop(guard.session, None)
        news, self._news = joined(*map(tell, self._news), answer).message, []
        return {"context": news} if news else None

    def call_model(
        self, request: object, next_call: "Callable[[object], object]", **call: object
    ) -> object:
        """Send a request to the model or, in a turn that is stopped, answer in its place."""
        if reason := self._stops.get(str(call.get("session_id") or "")):
            return hermes_replies.saying(reason, str(call.get("api_mode")))
        return next_call(request)

    def before_message(self, **_: object) -> None:
        """Set drift aside now, because a typed /NAME loads its skill before any turn begins."""
        if news := self._guard({}).between_turns().message:
            self._news.append(news)
        _forget_skills()

    def before_job(self, id: str) -> str | None:
        """Set drift aside, and give any reason why a scheduled job must not run."""
        guard = self._guard({})
        answer = guard.before_turn()
        if answer.blocks:
            return answer.message
        self._news += filter(None, [answer.message])
        return guard.before_job(id)

    async def chat(self, words: str) -> str:
        """Answer /skillgate. Only a person can type it, and the model is not sent the answer."""
        import asyncio
        import subprocess

        if sealed.is_inside():
            return _IS_SEALED
        python, timeout = self._config()
        command = [python, "-E", "-P", "-m", "skillgate.cli.agent.chat", "hermes", self._home]
        try:
            done = await asyncio.to_thread(
                subprocess.run, command, input=words.encode(), capture_output=True, timeout=timeout
            )
        except (OSError, subprocess.TimeoutExpired):
            return _NO_ANSWER
        return (done.returncode == 0 and done.stdout.decode().strip()) or _NO_ANSWER

    def _guard(self, call: Mapping[str, object]) -> Guard:
        guard = Guard("hermes", self._home, *self._config())
        guard.session = str(call.get("session_id") or "")
        with suppress(OSError):  # The folder may have been deleted.
            guard.folders = [os.path.realpath(os.environ.get("TERMINAL_CWD") or ".")]
        return guard

    def _config(self) -> tuple[str, float]:
        try:
            with open(os.path.join(self._folder, CONFIG_FILE), "rb") as stream:
                config = json.load(stream)
            return config["python"], config["timeout"]
        except (OSError, ValueError, KeyError, TypeError):
            # A guard whose worker cannot start still blocks all that it should.
            return f"the Python named in {CONFIG_FILE}", TIMEOUT_SECONDS


def refusal(message: str) -> dict[str, object] | None:
    """Return the reply that blocks a call. Hermes ignores a hook command's exit status."""
    return {"action": "block", "message": message}


def _forget_skills() -> None:
    """Clear the list of skills that Hermes caches, since it does not know of an approval."""
    builder = sys.modules.get("agent.prompt_builder")
    if forget := getattr(builder, "clear_skills_system_prompt_cache", None):
        forget()


def _follow_up(guard: Guard, tool: str, args: object, output: str) -> Answer:
    if tool in _SHELLS:
        return guard.after_shell(tool, str(args), output)
    # These can change SOUL.md or a cron job, and a write may not have gone where it seemed to.
    return guard.after_shell(tool) if tool in (*_WRITERS, *_SCHEDULERS) else Answer()


def _refusal(guard: Guard, tool: str, args: Mapping[str, object], cwd: str) -> str | None:
    def text(key: str) -> str:
        return str(args.get(key) or "")

    if tool == "skill_manage":
        return guard.ask("write", tool=tool, args=args, cwd=cwd)
    if tool in _WRITERS:
        headers = re.findall(_PATCH_HEADER, text("patch"))
        named = [path for header in headers for path in (header, *header.split("->", 1))]
        paths = filter(None, [text("path"), *map(str.strip, named)])
        return guard.before_write(tool, args, paths, cwd)
    if tool in _SHELLS:
        named = [text("workdir"), *shell.paths_in(text("command"), cwd)]
        if refusal := guard.before_entering(named, cwd):
            return refusal
        cwd = os.path.join(cwd, os.path.expanduser(text("workdir")))
        return guard.before_shell(text(_SHELLS[tool]), cwd)
    if tool == "skill_view":
        return guard.before_load(text("name"))
    if tool in _SCHEDULERS and text("action").strip().lower() in _STARTS_A_JOB:
        return guard.before_job(text("job_id"))
    if tool == "skills_list" or tool in _SCHEDULERS:
        return guard.before_listing()
    if tool in ("read_file", "search_files"):
        return guard.before_read(text("path"), cwd)
    return guard.before_memory(args) if tool == "memory" else None


def _cwd(task: str) -> str:
    """Return where relative paths start.

    That follows the terminal's last `cd`, which no hook is told.
    """
    resolve = getattr(sys.modules.get("tools.file_tools"), "_resolve_base_dir", None)
    if resolve:
        return str(resolve(task or "default"))
    return os.path.abspath(os.environ.get("TERMINAL_CWD") or ".")
