"""policy.toml, as docs/policy.md describes it. Each dataclass is one of its tables."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, Self

from skillgate.core.model import Capability, Kind, Severity, Unit, UnitType
from skillgate.core.policy import schema
from skillgate.core.policy.agent import AgentPolicy
from skillgate.core.policy.forge import FORGES, Account, ForgePolicy
from skillgate.core.policy.memory import MemoryPolicy
from skillgate.core.policy.publishers import Publishers
from skillgate.core.policy.schema import InvalidValueError
from skillgate.core.policy.sources import PinSources
from skillgate.core.policy.trusted import Trusted

FORMAT = 1


@dataclass(frozen=True)
class Quorum:
    """How many reviewers sign. A severity's number holds for every severity above it too."""

    default: int = 1
    low: int | None = None
    medium: int | None = None
    high: int | None = None
    critical: int | None = None

    def __post_init__(self) -> None:
        for key, number in vars(self).items():
            if number is not None and number < 1:
                cure = "Every change needs a signature. To leave a skill out, list it as exempt."
                raise InvalidValueError(key, "is less than 1", cure)

    def at(self, severity: Severity) -> int:
        """Return how many reviewers must sign a change of this severity."""
        steps = (self.default, self.low, self.medium, self.high, self.critical)
        return max(number or 1 for number in steps[: severity + 1])

    @property
    def highest(self) -> int:
        return self.at(Severity.CRITICAL)


@dataclass(frozen=True)
class Owners:
    """Only these reviewers count for changes to these paths."""

    paths: tuple[str, ...]
    reviewers: tuple[str, ...]


@dataclass(frozen=True)
class Deny:
    """The hosts and commands that no signature can allow."""

    hosts: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for host in self.hosts:
            if not host or any(mark in host.removeprefix("*.") for mark in "/:* "):
                cure = "Write a bare name such as example.com, which covers its subdomains."
                raise InvalidValueError("hosts", f"has '{host}', which is not a host", cure)

    def covers(self, capability: Capability) -> bool:
        """Whether a capability is a denied host or command."""
        value = (capability.unmasked or capability.value).lower()
        if capability.kind is Kind.NETWORK:
            hosts = (host.lower().removeprefix("*.") for host in self.hosts)
            return any(f".{value.rstrip('.')}".endswith(f".{host}") for host in hosts)
        if capability.kind is Kind.COMMAND:
            return any(f"{value} ".startswith(f"{denied.lower()} ") for denied in self.commands)
        return False

    def added_to(self, earlier: "Deny") -> "Deny":
        """Return the entries that an earlier policy lacks."""
        return Deny(
            tuple(host for host in self.hosts if host not in earlier.hosts),
            tuple(command for command in self.commands if command not in earlier.commands),
        )

    def each(self) -> Iterator[tuple[str, "Deny"]]:
        """Give each entry, with a table that denies only that."""
        yield from ((host, Deny(hosts=(host,))) for host in self.hosts)
        yield from ((command, Deny(commands=(command,))) for command in self.commands)


@dataclass(frozen=True)
class Gated:
    """Which files need a signature."""

    reach: Literal["everything", "used"] | None = None  # unset, it acts as "everything"
    extra_paths: tuple[str, ...] = ()
    exempt_skills: tuple[str, ...] = ()
    exempt_paths: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for pattern in self.exempt_paths:
            if not pattern.strip("./ "):
                cure = "Name the file itself, such as 'package.json'."
                raise InvalidValueError("exempt_paths", f"has '{pattern}', which is no file", cure)


@dataclass(frozen=True)
class Hermes:
    """The Hermes home whose skills.write_approval must be on."""

    home: str | None = None
    profile: str | None = None


@dataclass(frozen=True)
class Passkeys:
    """The pages on which a passkey's signature counts."""

    origins: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for origin in self.origins:
            if not re.fullmatch(r"(?:https://[a-z\d.-]+|http://localhost)(?::\d+)?", origin):
                cure = "Write it as https://review.example.com or http://localhost:8377."
                raise InvalidValueError("origins", f"has '{origin}', which is not an origin", cure)


@dataclass(frozen=True)
class Policy:
    """The whole of policy.toml."""

    format: int
    id: str  # ties approvals to this gate
    self_review: bool = True
    quorum: Quorum = field(default_factory=Quorum)
    owners: tuple[Owners, ...] = ()
    deny: Deny = field(default_factory=Deny)
    gate: Gated = field(default_factory=Gated)
    hermes: Hermes = field(default_factory=Hermes)
    github: ForgePolicy = field(default_factory=ForgePolicy)
    gitea: ForgePolicy = field(default_factory=ForgePolicy)
    forgejo: ForgePolicy = field(default_factory=ForgePolicy)
    agent: AgentPolicy = field(default_factory=AgentPolicy)
    memory: MemoryPolicy = field(default_factory=MemoryPolicy)
    passkeys: Passkeys = field(default_factory=Passkeys)
    publishers: Publishers = field(default_factory=Publishers)
    trusted: tuple[Trusted, ...] = ()
    sources: PinSources = field(default_factory=PinSources)

    def __post_init__(self) -> None:
        if not self.id:
            raise InvalidValueError("id", "is empty", "Put back the id that `init` wrote.")

    @property
    def accounts(self) -> list[Account]:
        return [account for forge in FORGES for account in getattr(self, forge).accounts(forge)]

    @property
    def trusted_by_agent(self) -> tuple[Trusted, ...]:
        """The sources of an agent, whose policy may list them under [agent] too."""
        return *self.agent.trusted, *self.trusted

    @property
    def has_recorder(self) -> bool:
        """Whether the reviews on some forge are recorded."""
        return any(getattr(self, forge).recorder for forge in FORGES)

    @property
    def needs_analysis(self) -> bool:
        """Whether what a change contains can alter its verdict."""
        return self.quorum.highest > self.quorum.default or self.deny != Deny()

    @classmethod
    def parse(cls, content: bytes, source: str = "policy.toml") -> Self:
        """Read a policy from UTF-8. Raises PolicyError, naming `source` and the line."""
        return schema.load(cls, content, source, FORMAT)

    @classmethod
    def default(cls) -> Self:
        """Return a policy with every default, under a new id that no approval has."""
        return cls(FORMAT, new_gate_id())


def new_gate_id() -> str:
    return os.urandom(16).hex()


def exempts(exempt_skills: tuple[str, ...], unit: Unit, was_a_skill: bool) -> bool:
    """Return whether the list names a skill, by its path or by the name of its folder.

    A bare name covers only skills that exist already, or a new one could take an exempt name.
    """
    folder, _, name = unit.path.rpartition("/")
    by_path = (bool(folder) or name == ".") and unit.path in exempt_skills
    by_name = was_a_skill and name in exempt_skills
    return unit.type is UnitType.SKILL and (by_path or by_name)
