"""Whole-process timings of commands that take turns, so that load falls on all of them alike."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

_SAMPLE_SECONDS = 0.05


@dataclass(frozen=True)
class Command:
    arguments: Sequence[str | Path]
    folder: Path
    did_its_work: Callable[[int, bytes], bool]  # given the exit status and the output
    environment: Mapping[str, str] = field(default_factory=lambda: os.environ)
    runs_a_turn: int = 1


def median_seconds(commands: Sequence[Command], turns: int) -> list[float]:
    """The median wall time of each command, after one run of each that is not counted."""
    for command in commands:
        _run(command, subprocess.Popen.wait)
    samples: list[list[float]] = [[] for _ in commands]
    for _ in range(turns):
        for command, times in zip(commands, samples, strict=True):
            times += (_run(command, subprocess.Popen.wait) for _ in range(command.runs_a_turn))
    return [statistics.median(times) for times in samples]


def peak_bytes(command: Command) -> tuple[int, float]:
    """The most memory that a command and its descendants held together, and its wall time."""
    samples = []

    def watch(process: subprocess.Popen[bytes]) -> None:
        while process.poll() is None:
            samples.append(_held_bytes(process.pid))
            time.sleep(_SAMPLE_SECONDS)

    if not Path(f"/proc/self/task/{os.getpid()}/children").exists():
        sys.exit("Memory is read from Linux's /proc, which is not here. Leave that row out.")
    seconds = _run(command, watch)
    return max(samples), seconds


def _held_bytes(pid: int, pages_of_parent: str = "") -> int:
    """Proportional set size, which counts a page that forked workers share only once."""
    process = Path("/proc", str(pid))
    try:
        pages = (process / "statm").read_text()
        if pages == pages_of_parent:
            return 0  # Between vfork and exec, a child reports its parent's memory as its own.
        sizes = (process / "smaps_rollup").read_text().splitlines()
        children = " ".join(file.read_text() for file in process.glob("task/*/children"))
    except (FileNotFoundError, ProcessLookupError):  # It has just ended.
        return 0
    own = sum(int(line.split()[1]) * 1024 for line in sizes if line.startswith("Pss:"))
    return own + sum(_held_bytes(int(child), pages) for child in children.split())


def _run(command: Command, wait: Callable[[subprocess.Popen[bytes]], object]) -> float:
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            command.arguments,
            cwd=command.folder,
            env=command.environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
        )
        wait(process)
        seconds = time.perf_counter() - started
        output.seek(0)
        errors.seek(0)
        # A run that fails early is quick, and must not become a figure.
        if not command.did_its_work(process.returncode, output.read()):
            sys.exit(
                f"{' '.join(map(str, command.arguments))} exited {process.returncode} without the "
                f"expected result in {command.folder.name}:\n{errors.read().decode()[-2000:]}"
            )
    return seconds
