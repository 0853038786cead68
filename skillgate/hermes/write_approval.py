"""Whether Hermes stages an agent's writes for approval, why, and what would turn that on."""

import os
from collections.abc import Mapping
from pathlib import Path

from skillgate.core.errors import FileError
from skillgate.core.files import DISK, Files
from skillgate.hermes.home import NoHomeError, locate
from skillgate.hermes.setting import WriteApproval


def check(
    home: Path | None,
    profile: str | None,
    *,
    environ: Mapping[str, str] = os.environ,
    files: Files = DISK,
) -> WriteApproval:
    """Check a home's `write_approval`. If it cannot be read, it is not_checked, and never on."""
    required = home is not None or profile is not None
    try:
        found = locate(home, profile, environ, files)
        # PyYAML loads only now: most checks run where there is no Hermes.
        from skillgate.hermes import diagnosis, settings

        return diagnosis.diagnose(settings.load(found), "skills", required=required)
    except FileError as error:
        merely_absent = isinstance(error, NoHomeError) and not required
        fix = "" if merely_absent else error.cure
        return WriteApproval("not_checked", "", error.cause, fix, required, profile)
