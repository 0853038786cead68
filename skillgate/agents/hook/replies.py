"""Reading a hook's event, and the replies that more than one agent understands."""

from collections.abc import Mapping

from .guard import Guard

Event = Mapping[str, object]
Reply = dict[str, object] | None


def call(event: Event) -> tuple[str, Event, str]:
    """Return the tool, its arguments and the folder that it starts in."""
    if not isinstance(args := event["tool_input"], dict):
        raise TypeError("tool_input is not an object")
    return str(event.get("tool_name")), args, str(event.get("cwd", "."))


def specific(event: Event, **fields: object) -> Reply:
    return {"hookSpecificOutput": {"hookEventName": event["hook_event_name"], **fields}}


def denial(event: Event, reason: str | None) -> Reply:
    """Deny a call, or say nothing. An explicit "allow" would skip the user's own prompt."""
    fields = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    return specific(event, **fields) if reason else None


def block(reason: str | None) -> Reply:
    return {"decision": "block", "reason": reason} if reason else None


def after_shell(guard: Guard, event: Event) -> Reply:
    note = guard.after_shell(str(event.get("tool_name")), str(event.get("tool_input")))
    return specific(event, additionalContext=note) if note else None


def refusal(message: str) -> Reply:
    """Return no reply, because these agents block on the exit status and standard error."""
    return None
