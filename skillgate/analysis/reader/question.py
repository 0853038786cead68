"""What every reader is asked, and the form of its reply."""

import json
from typing import NamedTuple, Protocol

from skillgate.core import rulebook

_ASKED = rulebook.builtin("reader")
KINDS: dict[str, str] = _ASKED["kinds"]
PROMPT: str = _ASKED["prompt"].format(kinds="\n".join(f"- {k}: {v}" for k, v in KINDS.items()))


class ReaderError(Exception):
    """Why an excerpt went unread, in our own words: a server's or a program's may quote a key."""

    def __init__(self, why: str, *, is_lasting: bool = False) -> None:
        super().__init__(why)
        self.is_lasting = is_lasting  # so that asking again would only make the reviewer wait


class Model(Protocol):
    """A way to put the question to a model."""

    @property
    def destination(self) -> str:
        """Where the text goes, in words for a report that may be public."""

    def ask(self, text: str) -> str:
        """Return the model's reply to one excerpt. Raises ReaderError if there is none."""

    def stop(self) -> None:
        """Give up the questions that are under way, since the user has interrupted."""


class Claim(NamedTuple):
    kind: str
    sentence: str
    quote: str


def claims(reply: str) -> list[Claim]:
    try:
        listed = json.loads(reply[reply.index("{") : reply.rindex("}") + 1])["findings"]
        found = [Claim(*(each[key].strip() for key in Claim._fields)) for each in listed]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise ReaderError("its reply was malformed") from None
    return found
