"""A check before each of Hermes's scheduled jobs.

Hermes has no hook for that. It runs a job's script before the turn begins, and a job that is only
a script has no turn. So the guard wraps the scheduler's own function.
"""

import sys
import time
from collections.abc import Callable, Mapping

_SCHEDULER = "cron.scheduler"
_POLL_SECONDS = 0.5


class JobRefusedError(Exception):
    """The scheduler records this as the reason why the job failed."""


def check_each(refusal: Callable[[str], str | None]) -> None:
    """Wait until Hermes has loaded its scheduler, and then put each job's id to `refusal` first.

    Most runs of Hermes never load it. One that does was checked as it started.
    """
    while not (run_job := getattr(sys.modules.get(_SCHEDULER), "run_job", None)):
        time.sleep(_POLL_SECONDS)

    def checked(job: Mapping[str, object], *args: object, **options: object) -> object:
        if reason := refusal(str(job.get("id"))):
            raise JobRefusedError(reason)
        return run_job(job, *args, **options)

    vars(sys.modules[_SCHEDULER])["run_job"] = checked
