"""A reply that the guard gives in the model's place, in the form that Hermes expects."""

from types import SimpleNamespace


def saying(text: str, api_mode: str) -> SimpleNamespace:
    """Return a finished reply. Hermes reports one in the wrong form, and still sends nothing."""
    if api_mode == "anthropic_messages":
        part = SimpleNamespace(type="text", text=text)
        return SimpleNamespace(content=[part], stop_reason="end_turn", usage=None)
    if api_mode == "codex_responses":
        part = SimpleNamespace(type="output_text", text=text)
        item = SimpleNamespace(type="message", role="assistant", status="completed", content=[part])
        return SimpleNamespace(output=[item], output_text=text, status="completed", usage=None)
    message = SimpleNamespace(role="assistant", content=text, tool_calls=None)
    choice = SimpleNamespace(index=0, message=message, finish_reason="stop")
    return SimpleNamespace(choices=[choice], usage=None)
