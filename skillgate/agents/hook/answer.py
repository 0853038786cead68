"""What the guard answers. Each runtime's module puts it in that runtime's words."""

from enum import StrEnum


class Action(StrEnum):
    ALLOW = "allow"
    TELL = "tell"  # go on, and pass on the message
    BLOCK = "block"  # send nothing more to the model, and show the message


class Answer:
    def __init__(self, action: Action = Action.ALLOW, message: str = "") -> None:
        self.action = action
        self.message = message

    @property
    def blocks(self) -> bool:
        return self.action is Action.BLOCK


def tell(message: str | None) -> Answer:
    return Answer(Action.TELL, message) if message else Answer()


def block(message: str | None) -> Answer:
    return Answer(Action.BLOCK, message) if message else Answer()


def joined(*answers: Answer) -> Answer:
    """Return one answer with every message. It blocks if any of them does."""
    message = " ".join(dict.fromkeys(answer.message for answer in answers if answer.message))
    return block(message) if any(answer.blocks for answer in answers) else tell(message)
