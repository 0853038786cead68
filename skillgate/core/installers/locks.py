"""Which reader a file needs, by its path."""

from collections.abc import Callable
from functools import partial

from skillgate.core import limits
from skillgate.core.installers import (
    apm,
    apm_manifest,
    claude_code,
    hermes,
    settings,
    skills,
    toolhive,
)
from skillgate.core.installers.documents import LockError
from skillgate.core.installers.entry import Entry

Reader = Callable[[bytes], list[Entry]]

# Each path is from the folder that the file serves: a project, a user's home, or Hermes's.
LOCKS: dict[str, Reader] = {
    "skills-lock.json": skills.read,
    ".agents/.skill-lock.json": skills.read,
    ".apm/apm.lock.yaml": partial(apm.read, modules=f".apm/{apm.MODULES}"),
    "apm.lock.yaml": apm.read,
    "toolhive.lock.yaml": toolhive.read,
    "skills/.hub/lock.json": hermes.read,
}
_PINNING = {**LOCKS, claude_code.MARKETPLACE: claude_code.read_marketplace}


def _read_unknown(content: bytes) -> list[Entry]:
    raise LockError("is in a format that skillgate does not read.", "Review it by other means.")


# These also bring content in. Most go by name alone, since a link can stand for an agent's folder.
_ALSO_PINNING: dict[str, Reader] = {
    "marketplace.json": claude_code.read_marketplace,
    ".skill-lock.json": skills.read,
    "apm.lock": apm.read,
    "apm.yml": apm_manifest.read,
    "settings.json": settings.read_json,
    "settings.local.json": settings.read_json,
    "config.toml": settings.read_toml,
    "skills.lock": _read_unknown,
    ".clawhub/lock.json": _read_unknown,
    ".clawdhub/lock.json": _read_unknown,
}


def reader_for(path: str) -> Reader | None:
    """Return the reader of a lock file or a marketplace.json, at any depth of a tree."""
    return _by_ending(path, _PINNING)


def reader_of_pins(path: str) -> Reader | None:
    """Return the reader of any file that names content which an installer or an agent will get."""
    return reader_for(path) or _by_ending(path, _ALSO_PINNING)


def _by_ending(path: str, readers: dict[str, Reader]) -> Reader | None:
    ends = (end for end in readers if f"/{path.lower()}".endswith(f"/{end}"))
    return next((readers[end] for end in ends), None)


def read(path: str, content: bytes, reader: Reader | None = None) -> list[Entry]:
    """Return the entries of a file, or none if it is no lock file. Raises LockError."""
    reader = reader or reader_for(path)
    try:
        if reader and len(content) > limits.SETTINGS_BYTES:
            raise LockError(f"is larger than {limits.SETTINGS_BYTES // limits.MEBIBYTE} MiB.")
        return reader(content) if reader else []
    except LockError as error:
        raise LockError(f"{path} {error.cause}", error.cure) from error
    except (ValueError, RecursionError) as error:  # as for a number of thousands of digits
        raise LockError(f"{path} has a value that is too large to read.") from error
