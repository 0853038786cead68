"""Starting work that a turn must not wait for. `review/sources/background.py` does it."""

import os
import time

from .watch import STATE_FOLDER

MIRRORS_FOLDER = "trusted"
SYNC_INTERVAL_SECONDS = 3600
_RETRY_SECONDS = 300
# A quick source is heard before the turn begins. A slow one counts from the next load on.
_SYNC_WAIT_SECONDS = 0.7
_DUE_FILE = "next-sync"


def sync_if_due(python: str, runtime: str, home: str, wait: float = _SYNC_WAIT_SECONDS) -> None:
    """Sync an agent whose last sync is over an hour old. A failure shows in `doctor`."""
    folder = os.path.join(home, STATE_FOLDER, MIRRORS_FOLDER)
    if not (os.path.isdir(folder) and _is_due(folder)):
        return
    try:
        schedule_sync(home, _RETRY_SECONDS)  # A sync that reaches every source puts it later.
        start(python, "sync", runtime, home, wait)
    except OSError:
        return


def schedule_sync(home: str, seconds: float) -> None:
    """Note that the next sync is due in so many seconds."""
    with open(os.path.join(home, STATE_FOLDER, MIRRORS_FOLDER, _DUE_FILE), "w") as stream:
        stream.write(str(int(time.time() + seconds)))


def _is_due(folder: str) -> bool:
    try:
        with open(os.path.join(folder, _DUE_FILE)) as stream:
            left = int(stream.read()) - time.time()
    except (OSError, ValueError):
        return True
    return not 0 < left <= SYNC_INTERVAL_SECONDS  # More is left if the clock was turned back.


def start(python: str, job: str, runtime: str, home: str, seconds: float) -> None:
    """Start a job, and wait some seconds at most for its end. It goes on after that."""
    import select
    import subprocess

    # The shell ends at once, and leaves the job with no parent that must wait for it.
    detached = ["/bin/sh", "-c", '"$@" &', "sh"]
    program = [python, "-E", "-P", "-m", "skillgate.agents.review.sources.background"]
    with subprocess.Popen(
        [*detached, *program, job, runtime, home],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as shell:
        assert shell.stdout
        select.select([shell.stdout], [], [], seconds)  # The pipe closes when the job ends.
