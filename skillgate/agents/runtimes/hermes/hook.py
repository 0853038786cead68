"""The guard as a shell hook of Hermes. The plugin, in guard/hermes.py, decides the same."""

from skillgate.agents.hook.hermes import reply

__all__ = ["FOLDER", "VARIABLE", "refusal", "reply", "speaks"]

VARIABLE, FOLDER = "HERMES_HOME", "~/.hermes"
speaks = str.islower  # of an event's name


def refusal(message: str) -> dict[str, object] | None:
    """Hermes blocks on this, and not on the exit status."""
    return {"action": "block", "message": message}
