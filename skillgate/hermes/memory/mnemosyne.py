"""How the Mnemosyne memory provider is set up in a profile, as mnemosyne-hermes 0.7.6 reads it."""

import os
import re
import sqlite3
from dataclasses import dataclass
from pathlib import Path

from skillgate.hermes import config_file
from skillgate.hermes.home import DEFAULT_PROFILE, Home, user_folder
from skillgate.hermes.settings import Settings

BANK = "mnemosyne.db"
_ROLES = ("user", "assistant")
_COPIES = ("MNEMOSYNE_BACKUP_DIR", "MNEMOSYNE_BLOB_DIR")
_TRUE = ("1", "true", "yes", "on")
_FALSE = ("0", "false", "no", "off")


@dataclass(frozen=True)
class Provider:
    active: bool  # memory.provider names it
    bank: Path  # the one this profile writes to
    folders: tuple[Path, ...]  # wherever else this profile can have left a bank
    surface: Path  # where the explicit sharing tools write
    copies: tuple[Path, ...]  # backups and large contents, where the environment moves them
    sync_roles: tuple[str, ...]  # whose turns are saved without anyone asking
    sync_roles_source: str
    auto_sleep: bool
    profile_isolation: bool


@dataclass(frozen=True)
class Rows:
    conversation: int  # turns that were copied in
    consolidated: int  # summaries that sleep made
    mirrored: int  # copies of writes to MEMORY.md and USER.md


def provider(settings: Settings) -> Provider:
    """Read a profile's Mnemosyne set-up. Raises FileError if its config.yaml cannot be read."""
    home = settings.home
    own = home.path / "mnemosyne"
    # The variable moves Mnemosyne's configuration and its command line's bank, but the provider
    # still writes under the home.
    moved = Path(named) if (named := home.environ.get("MNEMOSYNE_DATA_DIR")) else None
    config = config_file.read((moved or own) / "config.yaml", home.files)

    def setting(key: str, variable: str = "") -> tuple[object, str]:
        """Return a value and its source. Mnemosyne ignores the administrator's settings."""
        for file, keys in ((settings.own, ("memory", "mnemosyne", key)), (config, (key,))):
            if (value := file.get(*keys)) is not None:
                return value, f"{file.path}:{file.lines(*keys)[-1]}"
        if variable in home.environ:
            return home.environ[variable], variable
        return None, "Mnemosyne's default"

    isolated = str(setting("profile_isolation")[0]).lower() in _TRUE
    folder = own / "data"
    if isolated and (name := _bank_name(home)):
        folder = folder / "banks" / name
    sleep = setting("auto_sleep")[0]
    if sleep is None:
        sleep = setting("auto_sleep_enabled", "MNEMOSYNE_AUTO_SLEEP_ENABLED")[0]
    roles, source = setting("sync_roles", "MNEMOSYNE_SYNC_ROLES")
    surface = str(setting("shared_surface_path")[0] or f"~/.mnemosyne/data/shared/{BANK}")
    copies = [Path(named) for key in _COPIES if (named := home.environ.get(key))]
    return Provider(
        active=settings.get("memory.provider").value == "mnemosyne",
        bank=folder / BANK,
        folders=(own, moved) if moved else (own,),
        surface=user_folder(home.environ) / surface[2:] if surface[:2] == "~/" else Path(surface),
        copies=(*copies, moved.parent / "backups") if moved else tuple(copies),
        sync_roles=_roles("user" if roles is None else roles),
        sync_roles_source=source,
        auto_sleep=str(sleep).strip().lower() not in _FALSE,
        profile_isolation=isolated,
    )


def banks(found: Provider) -> list[Path]:
    """List a profile's banks, its own first. A link that leads nowhere is listed too."""
    others = [
        path
        for folder in found.folders
        for pattern in (BANK, f"data/{BANK}", f"banks/*/{BANK}", f"data/banks/*/{BANK}")
        for path in sorted(folder.glob(pattern))
    ]
    paths = dict.fromkeys((found.bank, *others, found.surface))
    return [path for path in paths if os.path.lexists(path)]


def count_rows(connection: sqlite3.Connection) -> Rows:
    """Count a bank's rows by kind. Raises sqlite3.Error on an unknown schema."""

    def count(table: str, source: str) -> int:
        query = f"SELECT count(*) FROM {table} WHERE source GLOB ?"
        return int(connection.execute(query, (source,)).fetchone()[0])

    return Rows(
        conversation=count("working_memory", "conversation"),
        consolidated=count("episodic_memory", "sleep_consolidation"),
        mirrored=count("working_memory", "builtin_memory_*"),
    )


def _bank_name(home: Home) -> str | None:
    """Name the bank of an isolated profile, after the profile or else the home's folder."""
    name = home.profile if home.profile != DEFAULT_PROFILE else home.path.name.lower()
    if home.profile == DEFAULT_PROFILE and name in (".hermes", "hermes"):
        return None
    name = re.sub(r"(?:_|[^\w-])+", "_", name).strip("_-")
    return None if name in ("", DEFAULT_PROFILE) else name


def _roles(value: object) -> tuple[str, ...]:
    items = value.split(",") if isinstance(value, str) else value
    named = {str(item).strip().lower() for item in items} if isinstance(items, list) else set()
    return tuple(role for role in _ROLES if role in named)
