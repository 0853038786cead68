"""The MCP servers and inline hooks that settings name.

What a server says of its tools goes to the model, and so does what a hook prints.
"""

import hashlib
import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from skillgate.agents.runtimes.coding import scripts, settings
from skillgate.agents.runtimes.interface import Gap

_DIGITS = 16


class Server(NamedTuple):
    name: str
    file: Path  # the settings that name it
    scripts: tuple[Path, ...]  # none if it is remote, a package or a program on PATH


def named_in(table: object, file: Path, starts: Sequence[Path], user: Path) -> Iterator[Server]:
    """Give the servers of a table. A relative path is taken from each of the folders `starts`."""
    for name, entry in table.items() if isinstance(table, dict) else ():
        command, arguments, folder = (settings.value(entry, k) for k in ("command", "args", "cwd"))
        words = [command, *(arguments if isinstance(arguments, list) else ())]
        line = shlex.join(map(str, words)) if isinstance(command, str) else ""
        if line and isinstance(folder, str):
            line = f"cd {shlex.quote(folder)} && {line}"
        if settings.value(entry, "enabled") is not False:
            yield Server(str(name), file, tuple(scripts.found(line, starts, user)))


def gaps(servers: Iterator[Server], guarded: Sequence[Path]) -> Iterator[Gap]:
    """Give each server that runs no script within the `guarded` paths."""
    for server in servers:
        if not _any_guarded(server.scripts, guarded):
            yield Gap(f"mcp:{server.name}", f"the MCP server {server.name} in {server.file}")


def hook_gaps(
    hooks: object, file: Path, starts: Sequence[Path], user: Path, guarded: Sequence[Path]
) -> Iterator[Gap]:
    """Give each hook that runs no guarded script, of a settings file that is not signed itself.

    Its name has the command's hash, so a policy that accepts it accepts no other command.
    """
    for command in settings.values(hooks, "command"):
        if not _any_guarded(scripts.found(command, starts, user), guarded):
            digest = hashlib.sha256(command.encode(errors="backslashreplace")).hexdigest()
            yield Gap(f"hook:{digest[:_DIGITS]}", f"the hook `{command}` in {file}")


def _any_guarded(run: Iterable[Path], guarded: Sequence[Path]) -> bool:
    present = (script.resolve() for script in run if os.path.isfile(script))  # noqa: PTH113
    return any(script.is_relative_to(path.resolve()) for script in present for path in guarded)
