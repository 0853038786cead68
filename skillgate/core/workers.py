"""A forked process that takes jobs from a board, and hands their results back."""

import gc
import mmap
import os
import pickle
import threading
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, BinaryIO


class Board:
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


class Worker:
    """A forked process that takes jobs from the end of a board.

    It inherits the pipes of the workers before it, so stop the last one first.
    """

    def __init__(self, board: Board) -> None:
        self._results, their_results = _pipe()
        their_lifeline, self._lifeline = _pipe()
        with their_results, their_lifeline, warnings.catch_warnings(action="ignore"):
            try:
                self._pid = os.fork()
            except OSError:
                self._close()
                raise
            if self._pid == 0:
                try:
                    self._close()
                    _work(board, their_results, their_lifeline)
                finally:
                    os._exit(0)  # It must never return to the caller, or flush the caller's files.

    def results(self) -> dict[int, Any]:
        """Wait for the results of the jobs that it took. If it failed, there are none."""
        try:
            return dict(pickle.load(self._results))
        except (EOFError, pickle.UnpicklingError):
            return {}

    def stop(self) -> None:
        self._close()
        with suppress(ChildProcessError):  # The calling program may collect all of its children.
            os.waitpid(self._pid, 0)

    def _close(self) -> None:
        self._results.close()
        self._lifeline.close()


def _pipe() -> tuple[BinaryIO, BinaryIO]:
    reading, writing = os.pipe()
    return os.fdopen(reading, "rb"), os.fdopen(writing, "wb")


def _work(board: Board, results: BinaryIO, lifeline: BinaryIO) -> None:
    gc.freeze()  # Collecting the parent's objects would copy their pages.
    threading.Thread(target=_end_with, args=(lifeline,), daemon=True).start()
    pickle.dump(board.work_through(reversed(range(len(board.jobs)))), results)
    results.flush()


def _end_with(lifeline: BinaryIO) -> None:
    """End this worker as soon as its parent closes the pipe, or dies."""
    lifeline.read()
    os._exit(1)
