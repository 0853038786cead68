"""The guard as a Claude Code hook: a decision for each event."""

from collections.abc import Mapping

from skillgate.agents.guard.core import Guard

VARIABLE, FOLDER = "CLAUDE_CONFIG_DIR", "~/.claude"
_WRITERS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
_SHELLS = ("Bash", "PowerShell", "Monitor")
_READERS = ("Read", "Grep")

# The events that `agent install` subscribes to, each with its matcher.
EVENTS = {
    "PreToolUse": "|".join((*_WRITERS, *_SHELLS, *_READERS, "Skill")),
    "PostToolUse": "|".join(_SHELLS),
    "PostToolUseFailure": "|".join(_SHELLS),
    "SessionStart": "",
    "UserPromptSubmit": "",
    "UserPromptExpansion": "",
}


def speaks(event_name: str) -> bool:
    return not event_name.islower()


def refusal(message: str) -> dict[str, object] | None:
    """Claude Code blocks on the exit status alone."""
    return None


def reply(guard: Guard, event: Mapping[str, object]) -> dict[str, object] | None:
    """None passes in silence. An explicit "allow" would skip the user's own permission prompt."""
    name, tool = event["hook_event_name"], str(event.get("tool_name"))
    session = str(event.get("session_id") or "unknown")
    if name == "PreToolUse":
        if reason := _refusal(guard, tool, event["tool_input"], str(event.get("cwd", "."))):
            denial = {"permissionDecision": "deny", "permissionDecisionReason": reason}
            return {"hookSpecificOutput": {"hookEventName": name, **denial}}
    elif name in ("PostToolUse", "PostToolUseFailure"):
        if tool in _SHELLS and (note := guard.after_shell(tool)):
            return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": note}}
    elif name == "UserPromptExpansion":
        if reason := guard.ask("invoke", name=str(event.get("command_name", "")), typed_in=session):
            return {"decision": "block", "reason": reason}
    elif name == "SessionStart":
        # Claude Code has read the skills by now, and keeps their text.
        guard.before_turn(starting_session=session)
        return {"hookSpecificOutput": {"hookEventName": name, "reloadSkills": True}}
    else:
        guard.before_turn()
    return None


def _refusal(guard: Guard, tool: str, args: object, cwd: str) -> str | None:
    if not isinstance(args, dict):
        raise TypeError("tool_input is not an object")
    path = str(args.get("file_path") or args.get("notebook_path") or args.get("path") or "")
    if tool in _WRITERS:
        return guard.before_write(tool, args, [path], cwd)
    if tool in _SHELLS:
        return guard.before_shell(str(args.get("command", "")), cwd)
    if tool == "Skill":
        return guard.ask("invoke", name=str(args.get("skill", "")))
    return guard.before_read(path, cwd) if tool in _READERS else None
