"""What a reviewer signs with, as far as it can be found on this machine."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from skillgate.agents.review import open_keys

AGENT_VARIABLES = ("SSH_AUTH_SOCK", "SSH_AGENT_PID")
# Where ssh-agent and the programs that stand in for it listen, when no variable says so.
_IN_HOME = (".gnupg/S.gpg-agent*", ".1password/agent.sock", ".bitwarden-ssh-agent.sock")
_IN_RUNTIME = ("*ssh*", "*/*ssh*", "gnupg/S.gpg-agent*", "gcr/.ssh", "keyring/.ssh")


def secrets(key_files: Iterable[Path], agent_socket: str | None) -> list[Path]:
    """List the private keys and the agents' sockets, by their real paths."""
    files = open_keys.usual_files(key_files)
    sockets = filter(_is_own_socket, (*files, *_sockets(agent_socket)))
    return sorted({path.resolve() for path in (*filter(open_keys.private_key, files), *sockets)})


def _sockets(named: str | None) -> Iterator[Path]:
    runtime = Path(os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}")
    searches = ((Path.home(), _IN_HOME), (runtime, _IN_RUNTIME), (Path("/tmp"), ["ssh-*/agent.*"]))
    yield from [Path(named)] if named else []
    for folder, patterns in searches:
        for pattern in patterns:
            with suppress(OSError):
                yield from folder.glob(pattern)


def _is_own_socket(path: Path) -> bool:
    with suppress(OSError):
        return stat.S_ISSOCK(path.stat().st_mode) and os.access(path, os.W_OK)
    return False
