"""Telling which runtime a folder belongs to, and which homes are in use."""

import os
from collections.abc import Iterator
from pathlib import Path

from skillgate.agents import runtimes
from skillgate.agents.hook import protocols
from skillgate.agents.hook.watch import STATE_FOLDER
from skillgate.agents.ledger import migration
from skillgate.agents.ledger.storage import is_installed, runtime_of
from skillgate.agents.runtimes.interface import Home
from skillgate.core.errors import UsageError

_DEFAULT = protocols.NAMES[0]


def meant(runtime: str | None, path: Path | None, profile: str | None) -> tuple[str, Path | None]:
    """Fill in the runtime if it was not named. The path is None for that runtime's usual home."""
    if runtime:
        return runtime, path
    if path:
        return _runtime_at(path), path
    present = [name for name in protocols.NAMES if Path(protocols.usual_home(name)).is_dir()]
    if _DEFAULT in present or profile or os.environ.get(protocols.protocol(_DEFAULT).VARIABLE):
        return _DEFAULT, None
    return next(nearby(), (present[0] if present else _DEFAULT, None))


def home(runtime: str, path: Path | None, profile: str | None) -> Home:
    """Return the home that a runtime would use, unless it is guarded for another."""
    found = runtimes.home_type(runtime).find(path, profile)
    if (recorded := runtime_of(found.state)) not in (None, found.runtime):
        raise UsageError(
            f"{found.path} is guarded for {recorded}, not for {found.runtime}.",
            f"Give --runtime {recorded}, or name another folder with --home.",
        )
    return found


def nearby() -> Iterator[tuple[str, Path | None]]:
    """Give the runtime and path of each guarded home that a session here would use."""
    for name in protocols.NAMES:
        for path in runtimes.home_type(name).nearby_homes():
            if runtime_of(path / STATE_FOLDER) in (name, None):
                yield name, path


def _runtime_at(path: Path) -> str:
    """Name the runtime whose home a folder is.

    A guess could attach a guard that nothing calls, so an unknown folder is an error.
    """
    if found := runtime_of(path / STATE_FOLDER) or protocols.by_folder(path.absolute().name):
        return found
    if is_installed(path):  # Its ledger is damaged, and opening it will say so.
        return migration.runtime_of(path / STATE_FOLDER)
    if not path.is_dir():
        return _DEFAULT  # Looking for the home will say that it is missing.
    for name in protocols.NAMES:
        is_usual = path.resolve() == Path(protocols.usual_home(name)).resolve()
        if is_usual or runtimes.home_type(name).has_signs(path):
            return name
    raise UsageError(
        f"{path} does not look like the home of an agent that skillgate can guard.",
        f"If it is one, say whose with --runtime: {', '.join(protocols.NAMES)}. "
        "For any other agent, check its skills in a repository with `skillgate check`.",
    )
