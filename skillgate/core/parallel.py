"""Sharing jobs between this process and forked workers.

A fresh interpreter would have the repository under review on its path, and would run the calling
program's `__main__` again. A pool of `multiprocessing` takes longer to load than most jobs take.
Where forking is not safe, or a worker fails, its jobs are done here.
"""

import os
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from skillgate.core.workers import Worker

Job = Callable[[], Any]

_PROCESSES = 4
# For less text than this, a worker costs more processor time than it saves in waiting.
_WORTH_SHARING = 60_000


class Bystander(threading.Thread):
    """A thread that takes no lock that a job needs, and so does not prevent a fork."""


def cores() -> int:
    # Only Linux forks: macOS's own libraries start threads that Python cannot see.
    return min(len(os.sched_getaffinity(0)), _PROCESSES) if sys.platform == "linux" else 1


def results(jobs: Sequence[Job], size: int) -> list[Any]:
    """Run the jobs, which must change nothing, and return their results in order.

    `size` is the amount of text that they read.
    """
    with Sharing(jobs, size) as sharing:
        return sharing.results()


class Sharing:
    """Jobs that workers begin at once, so that this process can do something else first.

    Workers start at the last job and this process at the first, so each loads fewer libraries.
    """

    def __init__(self, jobs: Sequence[Job], size: int) -> None:
        self._jobs = jobs
        self._is_worth_it = size >= _WORTH_SHARING and len(jobs) > 1 and cores() > 1
        self._workers: list[Worker] = []

    def __enter__(self) -> Self:
        if self._is_worth_it and _may_fork():
            from skillgate.core.workers import Board, Worker

            with suppress(OSError):
                self._board = Board(self._jobs)
                for _ in range(cores() - 1):
                    self._workers.append(Worker(self._board))
        return self

    def __exit__(self, *_: object) -> None:
        for worker in reversed(self._workers):
            worker.stop()

    @property
    def has_workers(self) -> bool:
        return bool(self._workers)

    def results(self) -> list[Any]:
        """Do the jobs that are left, and return the results of all in order."""
        done = self._board.work_through(range(len(self._jobs))) if self._workers else {}
        for worker in self._workers:
            done |= worker.results()
        return [done[index] if index in done else job() for index, job in enumerate(self._jobs)]


def _may_fork() -> bool:
    others = (thread for thread in threading.enumerate() if thread != threading.current_thread())
    return all(isinstance(thread, Bystander) for thread in others)
