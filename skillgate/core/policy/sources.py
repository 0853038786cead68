"""The [sources] table: the servers from which the content behind a pin may be fetched."""

import re
from dataclasses import dataclass

from skillgate.core.policy.schema import InvalidValueError


@dataclass(frozen=True)
class PinSources:
    """The `[sources]` table: the hosts from which pinned content may be fetched."""

    hosts: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for host in self.hosts:
            if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9.-]*(?::[0-9]{1,5})?", host):
                cure = "Write a bare name such as github.com, or NAME:PORT for only that port."
                raise InvalidValueError("hosts", f"has '{host}', which is not a host", cure)

    def lists(self, host: str, port: str = "") -> bool:
        """Return whether a server is listed. A bare name covers each of its ports."""
        return not {host.lower(), f"{host.lower()}:{port}"}.isdisjoint(map(str.lower, self.hosts))
