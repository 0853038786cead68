"""Asking an agent's program about itself, in a home that is thrown away."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from skillgate.agents.runtimes.coding import settings
from skillgate.core.scratch import scratch_folder

SECONDS = 60


def find(program: str) -> str | None:
    """Find a program in the absolute folders of PATH.

    A relative entry of PATH would name a folder that the agent writes.
    """
    found = shutil.which(program)
    return found if found and Path(found).is_absolute() else None


def environment(home: str) -> dict[str, str]:
    return {"HOME": home, "PATH": os.environ.get("PATH", "")}


def installed(program: str, package: str) -> str | None:
    """Return a program's version, from its npm package if possible: it may start slowly."""
    if (found := find(program)) is None:
        return None
    for folder in Path(found).resolve().parents[:2]:
        if (manifest := settings.read(folder / "package.json")).get("name") == package:
            return str(manifest.get("version"))
    try:
        with scratch_folder() as home:
            said = subprocess.check_output(
                [found, "--version"],
                stdin=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=environment(home),
                timeout=SECONDS,
            )
    except (OSError, subprocess.SubprocessError):
        return None
    number = re.search(rb"\d+(?:\.\d+)+", said)
    return number[0].decode() if number else None
