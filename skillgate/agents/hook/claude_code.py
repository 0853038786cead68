"""The guard as a Claude Code hook: a decision for each event."""

from . import replies, shell
from .guard import Guard
from .replies import Event, Reply

VARIABLE, FOLDER = "CLAUDE_CONFIG_DIR", "~/.claude"
_WRITERS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
_SHELLS = ("Bash", "PowerShell", "Monitor")
_READERS = ("Read", "Grep")
_HELPERS = ("Agent", "Task")

# The events that `agent install` subscribes to, each with its matcher.
EVENTS = {
    "PreToolUse": "|".join((*_WRITERS, *_SHELLS, *_READERS, "Skill", *_HELPERS)),
    "PostToolUse": "|".join(_SHELLS),
    "PostToolUseFailure": "|".join(_SHELLS),
    "PostToolBatch": "",
    "SessionStart": "",
    "UserPromptSubmit": "",
    "UserPromptExpansion": "",
    "Stop": "",
    "SessionEnd": "",
}
BLOCKING = ("PreToolUse", "UserPromptExpansion", "UserPromptSubmit")
refusal = replies.refusal


def reply(guard: Guard, event: Event) -> Reply:
    name, session = event["hook_event_name"], str(event.get("session_id") or "unknown")
    if name == "PreToolUse":
        return replies.denial(event, _refusal(guard, *replies.call(event)))
    if name == "PostToolBatch":
        # The next request would list a description that has changed since the turn began.
        return replies.stop(guard.during_turn()) or None
    if name in ("PostToolUse", "PostToolUseFailure"):
        return replies.after_shell(guard, event) if event.get("tool_name") in _SHELLS else None
    if name == "UserPromptExpansion":
        typed = str(event.get("command_name", ""))
        return replies.block(guard.before_invoke(typed, typed_in=session))
    if name in ("Stop", "SessionEnd"):
        return replies.at_rest(guard, event)
    if name == "SessionStart":
        # Claude Code has read the skills by now, and keeps their text.
        return {**replies.at_start(guard, event), **replies.specific(event, reloadSkills=True)}
    return replies.before_turn(guard, event)


def _refusal(guard: Guard, tool: str, args: Event, cwd: str) -> str | None:
    path = str(args.get("file_path") or args.get("notebook_path") or args.get("path") or "")
    if tool in _WRITERS:
        return guard.before_write(tool, args, [path], cwd)
    if tool in _SHELLS:
        command = str(args.get("command", ""))
        # To a file that `cat` prints, Claude Code adds the instructions above it, as for Read.
        printed = shell.paths_in(command, cwd) if shell.prints_files(command) else []
        return guard.before_entering(printed, cwd) or guard.before_shell(command, cwd)
    if tool == "Skill":
        return guard.before_invoke(str(args.get("skill", "")))
    if tool in _HELPERS:
        return guard.ask("delegate")
    return guard.before_read(path, cwd) if tool in _READERS else None
