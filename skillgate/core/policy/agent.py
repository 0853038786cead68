"""The [agent] section: how a running agent is guarded."""

import re
from dataclasses import dataclass
from typing import Literal

from skillgate.core.policy.schema import InvalidValueError


@dataclass(frozen=True)
class Trusted:
    """A repository whose reviewers' signatures count for this agent."""

    source: str
    gate: str
    branch: str
    commit: str  # what it held then is taken on trust
    folder: str = ""  # `sync` installs the skills under this

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", self.commit):
            raise InvalidValueError("commit", "is not a whole id", "Run `skillgate agent trust`.")


@dataclass(frozen=True)
class AgentPolicy:
    notify: tuple[str, ...] = ()  # a program and its arguments, run for each new held change
    on_drift: Literal["restore", "refuse"] = "restore"
    state_paths: tuple[str, ...] = ()  # what running a skill may write, from the agent's home
    extra_folders: tuple[str, ...] = ()  # folders of skills that the runtime's settings omit
    trusted: tuple[Trusted, ...] = ()

    def __post_init__(self) -> None:
        for pattern in self.state_paths:
            if not pattern.strip("*./"):
                cure = "Name the state itself, such as 'skills/brief/cache' or '**/node_modules'."
                raise InvalidValueError(
                    "state_paths", f"has '{pattern}', which is everything", cure
                )
