"""Which Hermes is installed, read from its files: running it would write to its home."""

import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from skillgate.core.errors import FileError
from skillgate.core.files import DISK

TESTED = "0.19.0"
_PREFIX, _SUFFIX = "hermes_agent-", ".dist-info"
_PACKAGES = "lib/python*/site-packages"


class Installation(NamedTuple):
    version: str | None = None
    source: Path | None = None  # the folder that holds hermes_cli/

    @property
    def strict_yaml(self) -> bool:
        """Whether it reads settings with ruamel, as Hermes came to after 0.19.0."""
        return self.source is not None and (self.source / "hermes_yaml.py").is_file()


def installed(root: Path) -> Installation:
    """Find the `hermes` on PATH, or else the checkout that its installer makes under `root`."""
    sources, records = [root / "hermes-agent"], []
    program = shutil.which("hermes")
    # A relative entry would name a folder of the repository under review.
    if program and Path(program).is_absolute():
        environment = Path(program).resolve().parent.parent
        sources[:0] = [*environment.glob(_PACKAGES), environment.parent]
        records = list(environment.glob(f"{_PACKAGES}/{_PREFIX}*{_SUFFIX}"))
    recorded = records[0].name[len(_PREFIX) : -len(_SUFFIX)] if len(records) == 1 else None
    for source in sources:
        # A checkout is updated in place, so its code is newer than the record of its install.
        with suppress(FileError):
            if code := DISK.read(source / "hermes_cli/__init__.py"):
                stated = re.search(rb'(?m)^__version__ = "(\d[\w.+-]{0,40})"', code)
                return Installation(stated[1].decode() if stated else recorded, source)
    return Installation(recorded)
