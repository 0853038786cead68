"""What steers Hermes besides its skills, and is reported but never undone: SOUL.md and cron."""

import json
from collections.abc import Iterator
from pathlib import Path

from skillgate.agents.ledger.units import CRON, SOUL
from skillgate.core.files import DISK
from skillgate.core.model import File, Snapshot, Unit

_JOBS = f"{CRON.path}/jobs.json"
FILES = (SOUL.path, _JOBS)
# Hermes writes one of these when it first starts, which is no change of the user's.
_DEFAULT_SOULS = (
    "2765a846e1bb371d78d3b93b403dfb0f8d1ba1a9895edb5f608367abfe81194d",  # 0.19.0
    "36c1f5a2e92cd1d018311eaf4c8f1e8886672eae78212e033c681d0e3d5d506f",  # later
    "731f9a403cdc6a5c5c0e5c956a9238f54dae8b6e253bc29f9e47efb38eb6081a",  # the same, in ASCII
)
_JOB_FIELDS = (
    *("name", "skill", "skills", "script", "no_agent", "deliver", "prompt"),
    *("schedule_display", "workdir", "context_from", "enabled_toolsets"),
    *("model", "provider", "base_url"),
)


def read(home: Path) -> dict[Unit, Snapshot]:
    text = DISK.read(home / SOUL.path)
    soul = [] if text is None else [File.of(SOUL.path, text)]
    return {
        SOUL: Snapshot.of("", (file for file in soul if file.sha256 not in _DEFAULT_SOULS)),
        CRON: Snapshot.of(CRON.path, _cron_jobs(home / _JOBS)),
    }


def _cron_jobs(path: Path) -> Iterator[File]:
    """Give a text for each job, without the times and counters that change by themselves."""
    content = DISK.read(path) or b"[]"
    try:
        stored = json.loads(content, strict=False)
        jobs = stored["jobs"] if isinstance(stored, dict) else stored
        texts: dict[str, str] = {}
        for job in jobs:
            name = "".join(c if c.isalnum() else "-" for c in str(job.get("id")))
            lines = (f"{key}: {job[key]}\n" for key in _JOB_FIELDS if job.get(key))
            texts[name] = texts.get(name, "") + "".join(lines)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        yield File.of(f"{CRON.path}/{path.name}", content)
        return
    for name, text in texts.items():
        yield File.of(f"{CRON.path}/{name}.md", text.encode(errors="backslashreplace"))
