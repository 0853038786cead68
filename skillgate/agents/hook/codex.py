"""The guard as a Codex hook. Codex reads files, and so skills, through its shell."""

import re

from . import replies
from .guard import Guard
from .replies import Event, Reply

VARIABLE, FOLDER = "CODEX_HOME", "~/.codex"
EVENTS = {
    "PreToolUse": "Bash|apply_patch",
    "PostToolUse": "Bash",
    "SessionStart": "",
    "UserPromptSubmit": "",
}
BLOCKING = ("PreToolUse",)
refusal = replies.refusal


def reply(guard: Guard, event: Event) -> Reply:
    if event["hook_event_name"] == "PreToolUse":
        return replies.denial(event, _refusal(guard, *replies.call(event)))
    if event["hook_event_name"] == "PostToolUse":
        return replies.after_shell(guard, event)
    guard.before_turn()
    # $name puts a skill in the prompt with no tool call. Codex reads it once this has returned.
    names = dict.fromkeys(re.findall(r"\$([a-zA-Z][\w:-]*)", str(event.get("prompt", ""))))
    reasons = (guard.ask("invoke", name=name, cached=False) for name in names)
    return replies.block(next(filter(None, reasons), None))


def patched_paths(patch: str) -> list[str]:
    header = r"(?m)^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.+)"
    return [path.strip() for path in re.findall(header, patch)]


def _refusal(guard: Guard, tool: str, args: Event, cwd: str) -> str | None:
    text = str(args.get("command", ""))
    if tool == "apply_patch":
        return guard.before_write(tool, args, patched_paths(text), cwd)
    return guard.before_shell(text, cwd) if tool == "Bash" else None
