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
    "Stop": "",
}
BLOCKING = ("PreToolUse", "UserPromptSubmit")
refusal = replies.refusal


def reply(guard: Guard, event: Event) -> Reply:
    if event["hook_event_name"] == "PreToolUse":
        return replies.denial(event, _refusal(guard, *replies.call(event)))
    if event["hook_event_name"] == "PostToolUse":
        return replies.after_shell(guard, event)
    if event["hook_event_name"] == "SessionStart":
        return replies.at_start(guard, event)
    if event["hook_event_name"] == "Stop":
        return replies.at_rest(guard, event)
    return replies.before_turn(guard, event)


def patched_paths(patch: str) -> list[str]:
    header = r"(?m)^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.+)"
    return [path.strip() for path in re.findall(header, patch)]


def _refusal(guard: Guard, tool: str, args: Event, cwd: str) -> str | None:
    text = str(args.get("command", ""))
    if tool == "apply_patch":
        return guard.before_write(tool, args, patched_paths(text), cwd)
    return guard.before_shell(text, cwd) if tool == "Bash" else None
