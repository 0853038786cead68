"""The hook's side of a sealed run. The ledger is read-only there, so a broker outside answers."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import closing

from .watch import is_stand_in

# It exists only inside a seal. No variable names it, because the agent could change a variable.
BROKER = "/dev/skillgate"
USE_THE_FILE_TOOL = (
    "skillgate has sealed this agent's skills, instructions and settings, so no command can change "
    "them. To change a skill or instructions, use your file tool: that makes a draft for review. "
    "Do not look for another way."
)
_REFUSED_BY_A_MOUNT = r"(?i)read-only file system|resource busy|\bEROFS\b|\bEBUSY\b"
_REFUSED_BY_A_STAND_IN = r"(?i)no such file or directory|directory nonexistent"


def is_inside() -> bool:
    return os.path.exists(BROKER)


def send(request: Mapping[str, object], timeout: float) -> bytes:
    """Return the broker's reply to a request. Raises OSError if there is none."""
    import _socket  # Importing `socket` around it would add a third of a Python start to a call.

    with closing(_socket.socket(_socket.AF_UNIX)) as broker:
        broker.settimeout(timeout)
        broker.connect(BROKER)
        broker.sendall(json.dumps(request).encode())
        broker.shutdown(_socket.SHUT_WR)
        return b"".join(iter(lambda: broker.recv(65536), b""))


def advice(output: str, roots: Iterable[str]) -> str | None:
    """Return what to tell the agent if a command's output shows that the seal stopped it."""
    if not (output and is_inside()):
        return None
    if re.search(_REFUSED_BY_A_MOUNT, output):
        return USE_THE_FILE_TOOL
    named = (root for root in roots if os.path.basename(root) in output)
    is_stopped = re.search(_REFUSED_BY_A_STAND_IN, output) and any(map(is_stand_in, named))
    return USE_THE_FILE_TOOL if is_stopped else None
