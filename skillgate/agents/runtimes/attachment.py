"""Attaching the guard to a runtime, and taking it off again."""

import shutil
import stat
from collections.abc import Callable
from pathlib import Path

from skillgate.agents.ledger.store import PRIVATE
from skillgate.agents.runtimes.interface import Home, read_text
from skillgate.core import atomic
from skillgate.core.errors import UsageError
from skillgate.core.files import DISK


def plan(home: Home) -> dict[Path, bytes]:
    """Return the files that attaching would write, the settings last. Nothing is written."""
    wanted = {**home.hook.files(), **_edited(home, home.hook.attached)}
    return {path: content for path, content in wanted.items() if DISK.read(path) != content}


def attach(home: Home, files: dict[Path, bytes]) -> Path | None:
    """Write the planned files, and return the backup of the settings if they had to change."""
    settings, backup = home.hook.settings, None
    if settings in files:
        backup = home.state / "backups" / f"{len(_backups(home)) + 1:04}-{settings.name}"
        atomic.write_file(backup, DISK.read(settings) or b"", PRIVATE)
    for path, content in files.items():
        _write(path, content)
    _remove_leftovers(home)
    return backup


def _remove_leftovers(home: Home) -> None:
    """Delete what the guard's plugin folder holds besides today's files."""
    for folder in (home.path / name for name in home.plugins):
        wanted = {part for path in home.hook.files() for part in (path, *path.parents)}
        for entry in set(folder.glob("*")) - wanted:
            if entry.is_dir() and not entry.is_symlink():
                shutil.rmtree(entry)
            else:
                entry.unlink()


def detach(home: Home) -> bool:
    """Take the guard off, and return whether there was anything to take off."""
    hook, originals = home.hook, map(read_text, reversed(_backups(home)))
    edited = _edited(home, lambda text: hook.detached(text, next(originals, None)))
    changed = {path: text for path, text in edited.items() if text != (DISK.read(path) or b"")}
    for path, content in changed.items():
        _write(path, content)
    plugins = [home.path / name for name in home.plugins if (home.path / name).exists()]
    for plugin in plugins:
        shutil.rmtree(plugin)
    return bool(plugins or changed)


def _backups(home: Home) -> list[Path]:
    return sorted((home.state / "backups").glob(f"[0-9]*-{home.hook.settings.name}"))


def _write(path: Path, content: bytes) -> None:
    """Write a settings file. It keeps its permissions, and stays a link if it is one."""
    mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else PRIVATE
    atomic.write_file(path.resolve(), content, mode)


def _edited(home: Home, edit: Callable[[str], str]) -> dict[Path, bytes]:
    hook = home.hook
    try:
        edited = edit(read_text(hook.settings))
        texts = {**hook.companions(edited), hook.settings: edited}
        return {path: text.encode() for path, text in texts.items()}
    except ValueError as error:
        raise UsageError(
            f"{hook.settings} was left as it is: {error}.",
            "Correct it, or write that part plainly (no YAML anchors), and run this again.",
        ) from error
