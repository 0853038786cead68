"""Sharing jobs between this process and forked workers.

A fresh interpreter would have the repository under review on its path, and would run the calling
program's `__main__` again. Where forking is not safe, or a worker fails, its jobs are done here.
"""

import gc
import mmap
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from typing import Any

_PROCESSES = 4
# For less text than this, a worker costs more than it saves.
_WORTH_SHARING = 60_000
_inherited: list["_Board"] = []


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
    is_worth_it = size >= _WORTH_SHARING and len(jobs) > 1 and cores() > 1
    if not (is_worth_it and all(isinstance(thread, Bystander) for thread in others)):
        return [job() for job in jobs]
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    board, shares = _Board(jobs), []
    with ExitStack() as stack:
        with suppress(OSError, NotImplementedError), warnings.catch_warnings(action="ignore"):
            pool = ProcessPoolExecutor(cores() - 1, get_context("fork"), _adopt, (board,))
            stack.enter_context(pool)
            stack.callback(board.close)
            shares = [pool.submit(_work_from_the_end) for _ in range(cores() - 1)]
        # We start at the first job and workers at the last, so that each loads fewer libraries.
        done = board.work_through(range(len(jobs)))
    for share in shares:
        if not share.exception():
            done |= share.result()
    return [done[index] if index in done else job() for index, job in enumerate(jobs)]


class _Board:
    """The jobs, with a mark on each that was taken. Every process sees the same marks.

    There is no lock. If two take a job at the same moment, it is only done twice.
    """

    def __init__(self, jobs: Sequence[Callable[[], Any]]) -> None:
        self.jobs = jobs
        self._taken = mmap.mmap(-1, len(jobs))

    def work_through(self, indexes: Iterable[int]) -> dict[int, Any]:
        done = {}
        for index in indexes:
            if not self._taken[index]:
                self._taken[index] = True
                done[index] = self.jobs[index]()
                gc.collect(1)  # Syntax trees are cycles, and memory that was once taken stays so.
        return done

    def close(self) -> None:
        """Let no further job be taken."""
        self._taken[:] = b"\x01" * len(self.jobs)


def _adopt(board: _Board) -> None:
    gc.freeze()  # Collecting the parent's objects would copy their pages.
    _inherited[:] = [board]
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _work_from_the_end() -> dict[int, Any]:
    [board] = _inherited
    return board.work_through(reversed(range(len(board.jobs))))
