"""The [sources] table: the servers from which the content behind a pin may be fetched."""

import re
from dataclasses import dataclass

from skillgate.core.policy.schema import InvalidValueError


@dataclass(frozen=True)
class PinSources:
    hosts: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for host in self.hosts:
            if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9.-]*", host):
                cure = "Write a bare name such as github.com. It does not cover its subdomains."
                raise InvalidValueError("hosts", f"has '{host}', which is not a host", cure)

    def lists(self, host: str) -> bool:
        return host.lower() in map(str.lower, self.hosts)
