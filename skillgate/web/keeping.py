"""What the server keeps across a restart: sessions, links, and what each reviewer last saw.

The folder is in Git's own directory or in the guard's, where no proposal or tool call may write.
Even so, nothing in it can choose or sign. A file is named by the hash of its key, so reading the
folder gives no secret away.
"""

import hashlib
import json
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

from skillgate.core.atomic import write_file
from skillgate.core.policy.schema import convert

FORMAT = 1
_T = TypeVar("_T")


class Keeping:
    """A folder of dataclass values. Each has a file to itself, so two processes need no lock."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put(self, key: str, value: Any, seconds: float) -> None:
        stored = {"format": FORMAT, "expires": time.time() + seconds, "value": asdict(value)}
        write_file(self._path(type(value), key), json.dumps(stored).encode(), 0o600)

    def get(self, kind: type[_T], key: str) -> _T | None:
        """Return a value, unless it is missing, expired, damaged or of an unknown format."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            stored = json.loads(self._path(kind, key).read_bytes())
            if stored["format"] == FORMAT and time.time() < stored["expires"]:
                return convert(kind, stored["value"])
        return None

    def spend(self, kind: type[_T], key: str) -> _T | None:
        """Remove a value and return it. Of two callers, only one gets it."""
        value = self.get(kind, key)
        try:
            self._path(kind, key).unlink()
        except FileNotFoundError:
            return None
        return value

    def remove_expired(self) -> None:
        for path in self._folder.glob("*.json"):
            with suppress(OSError, ValueError, KeyError, TypeError):
                stored = json.loads(path.read_bytes())
                if stored["format"] == FORMAT and stored["expires"] < time.time():
                    path.unlink()

    def _path(self, kind: type, key: str) -> Path:
        digest = hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()
        return self._folder / f"{kind.__name__.lower()}-{digest}.json"
