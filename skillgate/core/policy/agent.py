"""The [agent] section: how a running agent is guarded."""

from dataclasses import dataclass
from typing import Literal

from skillgate.core.policy.schema import InvalidValueError
from skillgate.core.policy.trusted import Trusted


@dataclass(frozen=True)
class AgentPolicy:
    """The `[agent]` section, which steers the guard."""

    notify: tuple[str, ...] = ()  # a program and its arguments, run for each new held change
    on_drift: Literal["restore", "refuse"] | None = None  # by default, as suits the runtime
    state_paths: tuple[str, ...] = ()  # what running a skill may write, from the agent's home
    extra_folders: tuple[str, ...] = ()  # folders of skills that the runtime's settings omit
    accept_unguarded: tuple[str, ...] = ()  # what no signature covers, by `doctor`'s names
    trusted: tuple[Trusted, ...] = ()  # where earlier releases wrote an agent's [[trusted]]

    def __post_init__(self) -> None:
        for pattern in self.state_paths:
            if not pattern.strip("*./"):
                cure = "Name the state itself, such as 'skills/brief/cache' or '**/node_modules'."
                raise InvalidValueError(
                    "state_paths", f"has '{pattern}', which is everything", cure
                )
