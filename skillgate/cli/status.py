"""The exit statuses. A command returns its result, and `of` gives the status for it."""

from typing import NamedTuple, Protocol

PASS, HOLD, COULD_NOT_RUN = 0, 1, 2


class Result(Protocol):
    @property
    def passed(self) -> bool:
        """False if something is held, or waits for a person."""


class Done(NamedTuple):
    """The result of a command that has no report."""

    passed: bool = True


class Exit(NamedTuple):
    """A status that is not a verdict: a hook's answer, or a failure that was reported already."""

    status: int


def of(result: Result | Exit | None) -> int:
    """Return the exit status for a result. A command that can only succeed or raise gives None."""
    if isinstance(result, Exit):
        return result.status
    return PASS if result is None or result.passed else HOLD
