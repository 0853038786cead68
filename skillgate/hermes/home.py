"""Which folder Hermes would use as its home, and which profiles lie beside it."""

import os
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from skillgate.core.errors import HermesError
from skillgate.core.files import DISK, Files, children
from skillgate.hermes import environment

DEFAULT_PROFILE = "default"
_PROFILE_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")


class NoHomeError(HermesError):
    """There is no Hermes home where Hermes would look for one."""


@dataclass(frozen=True)
class Home:
    """One profile of a Hermes installation, as a process started now would see it."""

    path: Path  # holds config.yaml, skills/ and memories/
    root: Path  # holds profiles/ and active_profile
    profile: str
    environ: Mapping[str, str] = field(repr=False, compare=False)  # with .env: holds secrets
    files: Files = field(default=DISK, repr=False, compare=False)
    moved_from: Path | None = None  # the profile's folder, if a .env file points elsewhere


def locate(
    home: Path | None = None,
    profile: str | None = None,
    environ: Mapping[str, str] = os.environ,
    files: Files = DISK,
) -> Home:
    """Find the home that `HERMES_HOME=home hermes -p profile` would use.

    Raises NoHomeError if there is none, and HermesError if the profile is missing or unreadable.
    """
    start = _start(home, environ)
    top = root(home, environ)
    if not files.is_dir(top):
        raise _no_home(top)
    if profile is None and start.parent.name != "profiles":
        profile = _active_profile(top, environ, files)
    if profile is None:
        path = start
        profile = start.name if start.parent.name == "profiles" else DEFAULT_PROFILE
    else:
        profile = profile.strip().lower()
        path = _profile_folder(top, profile, files)
    if not files.is_dir(path):
        raise _no_home(path)

    variables = environment.effective(path, environ, files)
    final = _start(None, variables)
    return Home(final, top, profile, variables, files, None if final == path else path)


def root(home: Path | None = None, environ: Mapping[str, str] = os.environ) -> Path:
    """Return the folder that holds every profile. It need not exist."""
    start, native = _start(home, environ), _native(environ)
    if start.is_relative_to(native):
        return native
    return start.parent.parent if start.parent.name == "profiles" else start


def profiles(top: Path) -> tuple[str, ...]:
    """List the names of the profiles under a root, the default first."""
    entries = children(top / "profiles")
    names = {p.name for p in entries if _PROFILE_NAME.fullmatch(p.name) and DISK.is_dir(p)}
    return (DEFAULT_PROFILE, *sorted(names - {DEFAULT_PROFILE}))


def user_folder(environ: Mapping[str, str]) -> Path:
    """Return the folder that `~` stands for in this environment."""
    named = environ.get("USERPROFILE" if sys.platform == "win32" else "HOME")
    return Path(named or os.path.expanduser("~"))  # noqa: PTH111 - Path.home() can raise


def _start(home: Path | None, environ: Mapping[str, str]) -> Path:
    named = home or environ.get("HERMES_HOME", "").strip()
    return Path(named) if named else _native(environ)


def _native(environ: Mapping[str, str]) -> Path:
    if sys.platform == "win32":
        local = environ.get("LOCALAPPDATA", "").strip()
        return (Path(local) if local else user_folder(environ) / "AppData" / "Local") / "hermes"
    return user_folder(environ) / ".hermes"


def _active_profile(top: Path, environ: Mapping[str, str], files: Files) -> str | None:
    if environ.get("HERMES_S6_SUPERVISED_CHILD"):
        return None
    try:
        name = (files.read(top / "active_profile") or b"").decode().strip()
    except UnicodeDecodeError:
        return None  # Hermes ignores such a file
    if name in ("", DEFAULT_PROFILE):
        return None
    if not _PROFILE_NAME.fullmatch(name.lower()):
        raise HermesError(
            f"{top / 'active_profile'} does not hold a profile's name.",
            "Run `hermes profile use NAME`, or delete the file.",
        )
    return name


def _profile_folder(top: Path, name: str, files: Files) -> Path:
    if name == DEFAULT_PROFILE:
        return top
    if not _PROFILE_NAME.fullmatch(name) or not files.is_dir(top / "profiles" / name):
        raise HermesError(
            f"There is no Hermes profile {name!r} under {top}.",
            "Name one that `hermes profile list` shows.",
        )
    return top / "profiles" / name


def _no_home(path: Path) -> NoHomeError:
    return NoHomeError(
        f"There is no Hermes home at {path}.", "Name the folder that holds Hermes's config.yaml."
    )
