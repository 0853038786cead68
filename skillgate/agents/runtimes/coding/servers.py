"""The MCP servers that settings name. What a server says of its tools goes to the model."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from skillgate.agents.runtimes.coding import scripts, settings
from skillgate.agents.runtimes.interface import Gap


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
    held = [path.resolve() for path in guarded]
    for server in servers:
        present = (script.resolve() for script in server.scripts if script.is_file())
        if not any(script.is_relative_to(path) for script in present for path in held):
            yield Gap(f"mcp:{server.name}", f"the MCP server {server.name} in {server.file}")
