"""Sharing jobs between this process and forked workers.

A fresh interpreter would have the repository under review on its path, and would run the calling
program's `__main__` again. Where forking is not safe, or a worker fails, its jobs are done here.
"""

import gc
import os
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import Any

_PROCESSES = 4
# For less text than this, a worker costs more than it saves.
_WORTH_SHARING = 200_000
_inherited: list[Callable[[], Any]] = []


class Bystander(threading.Thread):
    """A thread that takes no lock that a job needs, and so does not prevent a fork."""


def cores() -> int:
    # Only Linux forks: macOS's own libraries start threads that Python cannot see.
    return min(len(os.sched_getaffinity(0)), _PROCESSES) if sys.platform == "linux" else 1


def results(jobs: Sequence[Callable[[], Any]], size: int) -> list[Any]:
    """Run the jobs, which must change nothing, and return their results in order.

    `size` is the amount of text that they read.
    """
    others = (thread for thread in threading.enumerate() if thread != threading.current_thread())
    if size < _WORTH_SHARING or cores() < 2 or not all(isinstance(t, Bystander) for t in others):
        return [job() for job in jobs]
    from concurrent.futures import Future, ProcessPoolExecutor
    from multiprocessing import get_context

    waiting, done = deque(range(len(jobs))), {}
    taken: dict[int, Future[Any]] = {}

    # We start at the first job and workers at the last, so that each loads fewer libraries.
    def hand_out(finished: Future[Any] | None = None) -> None:
        with suppress(IndexError, RuntimeError):
            if not (finished and finished.exception()):
                index = waiting.pop()
                taken[index] = pool.submit(_run, index)
                taken[index].add_done_callback(hand_out)

    with ExitStack() as stack:
        with suppress(OSError, NotImplementedError), warnings.catch_warnings(action="ignore"):
            pool = ProcessPoolExecutor(cores() - 1, get_context("fork"), _adopt, (jobs,))
            stack.enter_context(pool)
            stack.callback(waiting.clear)
            for _ in range(cores() - 1):
                hand_out()
        for index in range(len(jobs)):
            try:
                waiting.popleft()
            except IndexError:
                break
            done[index] = jobs[index]()
    done |= {index: each.result() for index, each in taken.items() if not each.exception()}
    return [done[index] if index in done else job() for index, job in enumerate(jobs)]


def _adopt(jobs: Sequence[Callable[[], Any]]) -> None:
    gc.freeze()  # Collecting the parent's objects would copy their pages.
    _inherited[:] = jobs
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _run(index: int) -> Any:
    return _inherited[index]()
