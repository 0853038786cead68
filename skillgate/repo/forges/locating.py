"""Finding the forge that holds a repository, from that repository's address."""

import re
from typing import NamedTuple

from skillgate.core.errors import UsageError
from skillgate.repo.forges.gitea import Forgejo, Gitea
from skillgate.repo.forges.github import GitHub
from skillgate.repo.forges.interface import Forge
from skillgate.repo.sources.remote import shown

KINDS: dict[str, type[Forge]] = {kind.name: kind for kind in (GitHub, Gitea, Forgejo)}

_ADDRESS = re.compile(
    r"(?:(?P<web>https?://[\w.:-]+(?:/[\w.-]+)*?)/"
    r"|ssh://(?:[\w.-]+@)?(?P<ssh>[\w.-]+)(?::\d+)?/"
    r"|[\w.-]+@(?P<scp>[\w.-]+):)"
    r"(?P<repository>[\w.-]+/[\w.-]+?)(?:\.git)?/?",
    re.ASCII,
)


class Located(NamedTuple):
    forge: Forge
    url: str  # of the repository, for Git


def locate(address: str, kind: str | None, token: str) -> Located:
    """Return the forge at a repository's address. Its API is on the same host, or on GitHub's."""
    if not (found := _ADDRESS.fullmatch(shown(address))):
        raise UsageError(
            f"{shown(address)} is not the address of a repository on a forge.",
            "Give --url https://HOST/OWNER/NAME.",
        )
    server = found["web"] or f"https://{found['ssh'] or found['scp']}"
    host = server.partition("://")[2].lower()
    if host == "github.com" or host.endswith(".ghe.com"):
        kind, server, api = "github", f"https://{host}", f"https://api.{host}"
    elif kind:
        api = f"{server}/api/v3" if kind == "github" else f"{server}/api/v1"
    else:
        raise UsageError(
            f"The address does not say which kind of forge {host} is.",
            "Give --forge github, gitea or forgejo.",
        )
    repository = found["repository"]
    return Located(KINDS[kind](api, repository, token), f"{server}/{repository}")
