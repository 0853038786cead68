"""What steers Hermes besides its skills: SOUL.md, and the scheduled jobs."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from skillgate.agents.ledger import storage
from skillgate.agents.ledger.store import PRIVATE
from skillgate.agents.ledger.units import CRON, SOUL
from skillgate.core import atomic
from skillgate.core.files import DISK
from skillgate.core.model import File, Snapshot, Unit

JOBS = f"{CRON.path}/jobs.json"
_LOCK = f"{CRON.path}/.jobs.lock"  # Hermes holds it while it rewrites the jobs
_WAITS = "skillgate: waits for a signature"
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


Job = dict[str, Any]


def is_default_soul(state: Snapshot) -> bool:
    return all(file.path == SOUL.path and file.sha256 in _DEFAULT_SOULS for file in state.files)


def read(home: Path) -> dict[Unit, Snapshot]:
    content = DISK.read(home / JOBS) or b"[]"
    parsed = _parsed(content)
    files = _texts(parsed[1]) if parsed else [File.of(JOBS, content)]
    return {CRON: Snapshot.of(CRON.path, files)}


def pause(home: Path, signed: Snapshot) -> None:
    """Pause the jobs that are not as signed. Resume those that were paused here and now are."""
    if not _switched(home, signed):
        return
    (home / _LOCK).touch(PRIVATE)
    with storage.lock(home / _LOCK):
        if content := _switched(home, signed):  # Hermes may have written it meanwhile.
            atomic.write_file((home / JOBS).resolve(), content, PRIVATE)


def unsigned(home: Path, signed: Snapshot, called: str) -> str | None:
    """Return the id of an unsigned job, given its id, its name or the conversation it began."""
    _, jobs = _parsed(DISK.read(home / JOBS) or b"[]") or (None, [])
    meant = re.sub(r"\Acron_(.+)_\d{8}_\d{6}\Z", r"\1", called.strip()).lower()
    for job in _unsigned(jobs, signed):
        if meant in (str(job.get("id")).lower(), str(job.get("name")).lower()):
            return str(job.get("id"))
    return None


def _switched(home: Path, signed: Snapshot) -> bytes | None:
    """Return the jobs file as it should be, or None if it is so already."""
    stored, jobs = _parsed(DISK.read(home / JOBS) or b"[]") or (None, [])
    waiting = _unsigned(jobs, signed)
    to_pause = [job for job in waiting if job.get("enabled", True)]
    to_resume = [job for job in jobs if job.get("paused_reason") == _WAITS and job not in waiting]
    for job in to_pause:
        job.update(enabled=False, state="paused", paused_reason=_WAITS)
    for job in to_resume:
        job.update(enabled=True, state="scheduled", paused_reason=None)
    return json.dumps(stored, indent=2).encode() if to_pause or to_resume else None


def _unsigned(jobs: list[Job], signed: Snapshot) -> list[Job]:
    known = {(file.path, file.sha256) for file in signed.files}
    changed = {file.path for file in _texts(jobs) if (file.path, file.sha256) not in known}
    return [job for job in jobs if _path(job) in changed]


def _parsed(content: bytes) -> tuple[object, list[Job]] | None:
    """Return all that a jobs file holds, and its jobs. None if it is malformed."""
    try:
        stored = json.loads(content, strict=False)
        jobs = list(stored["jobs"] if isinstance(stored, dict) else stored)
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    return (stored, [job for job in jobs if isinstance(job, dict)])


def _texts(jobs: list[Job]) -> Iterator[File]:
    """Give a text for each job, without the times and counters that change by themselves."""
    texts: dict[str, str] = {}
    for job in jobs:
        lines = (f"{key}: {job[key]}\n" for key in _JOB_FIELDS if job.get(key))
        texts[_path(job)] = texts.get(_path(job), "") + "".join(lines)
    return (File.of(path, text.encode(errors="backslashreplace")) for path, text in texts.items())


def _path(job: Job) -> str:
    name = "".join(c if c.isalnum() else "-" for c in str(job.get("id")))
    return f"{CRON.path}/{name}.md"
