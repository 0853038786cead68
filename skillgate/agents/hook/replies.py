"""Reading a hook's event, and the replies that more than one agent understands."""

from collections.abc import Mapping

from .answer import Answer
from .guard import Guard

Event = Mapping[str, object]
Reply = dict[str, object] | None


def call(event: Event) -> tuple[str, Event, str]:
    """Return the tool, its arguments and the folder that it starts in."""
    if not isinstance(args := event["tool_input"], dict):
        raise TypeError("tool_input is not an object")
    return str(event.get("tool_name")), args, str(event.get("cwd", "."))


def specific(event: Event, **fields: object) -> dict[str, object]:
    return {"hookSpecificOutput": {"hookEventName": event["hook_event_name"], **fields}}


def denial(event: Event, reason: str | None) -> Reply:
    """Deny a call, or say nothing. An explicit "allow" would skip the user's own prompt."""
    fields = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    return specific(event, **fields) if reason else None


def block(reason: str | None) -> Reply:
    return {"decision": "block", "reason": reason} if reason else None


def after_shell(guard: Guard, event: Event) -> Reply:
    output = str(event.get("tool_response") or event.get("error") or "")
    answer = guard.after_shell(str(event.get("tool_name")), str(event.get("tool_input")), output)
    if not answer.message:
        return None
    return {**specific(event, additionalContext=answer.message), **stop(answer)}


def stop(answer: Answer) -> dict[str, object]:
    """Return the reply that ends the turn, if the answer blocks."""
    return {"continue": False, "stopReason": answer.message} if answer.blocks else {}


def at_start(guard: Guard, event: Event) -> dict[str, object]:
    # Clearing or compacting a conversation starts it again, and leaves the caches as they are.
    is_new_process = event.get("source") not in ("clear", "compact")
    return _shown(guard.at_start(is_new_process=is_new_process))


def at_rest(guard: Guard, event: Event) -> Reply:
    """Take note that a turn or a conversation has ended. A reply would make the agent go on."""
    if event["hook_event_name"] == "SessionEnd":
        guard.at_end()
    else:
        guard.after_calls()
    return None


def before_turn(guard: Guard, event: Event) -> Reply:
    answer = guard.before_turn(str(event.get("prompt", "")))
    return block(answer.message) if answer.blocks else _shown(answer)


def _shown(answer: Answer) -> dict[str, object]:
    """Return the reply that shows a message to the person."""
    return {"systemMessage": answer.message} if answer.message else {}


def refusal(message: str) -> Reply:
    """Return no reply, because these agents block on the exit status and standard error."""
    return None
