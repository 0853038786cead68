"""Attaching the guard to a runtime, and taking it off again."""

import shutil
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from skillgate import atomic
from skillgate.agents.ledger.store import PRIVATE
from skillgate.agents.runtimes.claude_code.install import ClaudeCodeHook
from skillgate.agents.runtimes.hermes.install import HermesPlugin
from skillgate.agents.runtimes.interface import PLUGIN, Site, read_text
from skillgate.errors import UsageError
from skillgate.hermes.files import DISK


class Hook(Protocol):
    settings: Path

    def attached(self, text: str) -> str:
        """The settings with the guard switched on. Raises ValueError if they cannot be edited."""

    def detached(self, text: str, original: str | None) -> str:
        """The settings without it, given what they were before it was attached."""

    def files(self) -> dict[Path, bytes]:
        """What the runtime needs besides its settings."""

    def faults(self) -> Iterator[str]:
        """Why the runtime would not call the guard."""

    def python(self) -> str:
        """The interpreter that the installed guard would start."""


def of(site: Site) -> Hook:
    return HermesPlugin(site) if site.hermes else ClaudeCodeHook(site)


def plan(site: Site) -> dict[Path, bytes]:
    """The files that attaching would write, the settings last. It raises before any is."""
    hook = of(site)
    try:
        edited = hook.attached(read_text(hook.settings))
    except ValueError as error:
        raise _uneditable(hook.settings, error) from error
    wanted = {**hook.files(), hook.settings: edited.encode()}
    return {path: content for path, content in wanted.items() if DISK.read(path) != content}


def attach(site: Site, files: dict[Path, bytes]) -> Path | None:
    """Gives the backup of the settings, if they had to change."""
    settings, backup = of(site).settings, None
    if settings in files:
        backup = site.state / "backups" / f"{len(_backups(site)) + 1:04}-{settings.name}"
        atomic.write_file(backup, DISK.read(settings) or b"", PRIVATE)
    for path, content in files.items():
        _write(path, content)
    return backup


def detach(site: Site) -> bool:
    """Whether there was anything to take off."""
    hook, plugin = of(site), site.home / PLUGIN
    try:
        text = read_text(hook.settings)
        edited = hook.detached(text, next(map(read_text, reversed(_backups(site))), None))
    except ValueError as error:
        raise _uneditable(hook.settings, error) from error
    if edited != text:
        _write(hook.settings, edited.encode())
    if found := bool(site.hermes) and plugin.exists():
        shutil.rmtree(plugin)
    return found or edited != text


def _backups(site: Site) -> list[Path]:
    return sorted((site.state / "backups").glob("[0-9]*"))


def _write(path: Path, content: bytes) -> None:
    """A settings file keeps its permissions, and stays a link if it is one."""
    mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else PRIVATE
    atomic.write_file(path.resolve(), content, mode)


def _uneditable(path: Path, error: ValueError) -> UsageError:
    return UsageError(
        f"{path} was left as it is: {error}.",
        "Correct it, or write that part without YAML anchors, and run this again.",
    )
