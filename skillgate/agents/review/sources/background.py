"""The program behind `hook/background.py`. Its arguments are a job, a runtime and a home.

Installed guards start this module by its name, so the name must not change.
"""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from skillgate.agents import runtimes
from skillgate.agents.enforce.opening import read_ledger
from skillgate.agents.hook.background import MIRRORS_FOLDER
from skillgate.agents.ledger import storage
from skillgate.agents.ledger.mirrors import mirrors
from skillgate.agents.review.sources import syncing
from skillgate.agents.runtimes.interface import Home
from skillgate.analysis.analyser import ANALYSER
from skillgate.core.errors import SkillgateError

_LONGEST_SECONDS = 900
# Nobody is there to type a password, or to stop Git when a server says nothing.
_UNATTENDED_GIT = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_HTTP_LOW_SPEED_LIMIT": "1",
    "GIT_HTTP_LOW_SPEED_TIME": "30",
}


def _audit(home: Home) -> None:
    """Work out what each trusted branch vouches for, as far as it has been fetched."""
    with storage.lock(home.state / MIRRORS_FOLDER):  # A second job waits, and finds it done.
        for mirror in mirrors(read_ledger(home)):
            with suppress(SkillgateError):
                mirror.catalogue(ANALYSER)


def main(job: str, runtime: str, path: str) -> None:
    # A process group of its own lets the job end the Git that it started, and nothing else.
    os.setpgid(0, 0)
    signal.signal(signal.SIGALRM, lambda *_: os.killpg(os.getpid(), signal.SIGTERM))
    signal.alarm(_LONGEST_SECONDS)
    os.environ.update(_UNATTENDED_GIT)
    home = runtimes.home_type(runtime)(Path(path))
    if job == "sync":
        syncing.sync(home)
    else:
        _audit(home)


if __name__ == "__main__":
    main(*sys.argv[1:])
