"""Whether an agent may start. It reads its files before its first hook, and may run no hook."""

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from skillgate.agents.enforce.gate import Gate
from skillgate.agents.enforce.opening import opened
from skillgate.agents.hook.guard import Guard
from skillgate.agents.hook.watch import Watch
from skillgate.agents.review import coverage
from skillgate.agents.runtimes.interface import Home
from skillgate.agents.seal import programs
from skillgate.agents.seal.plan import Planner
from skillgate.core.text import some


def objections(home: Home) -> Iterator[str]:
    """Give each reason not to start here."""
    if not _is_as_last_checked(home):
        yield from _refusals(home)
    if faults := list(home.hook.faults()):
        yield " ".join([*faults, f"Run `{shlex.join(home.command)} install`."])
    for file in (home.path / name for name in home.written_if_absent):
        if not file.exists():
            yield (
                f"{home.title} has yet to write {file}, and cannot do so under the seal. "
                f"Start `{home.program}` once without it."
            )
    for check in coverage.checks(home):
        if check.state == "problem":
            yield f"{check.detail} {', '.join(check.items)}. {check.fix}"


def _is_as_last_checked(home: Home) -> bool:
    """Whether the worker's last look found everything signed, and nothing has changed since."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        watch = Watch(str(home.path))
        is_doubtful = watch.asks_at_turn or watch.has_drift or watch.misses([str(Path.cwd())])
        return not is_doubtful and watch.is_current()
    return False


def _refusals(home: Home) -> Iterator[str]:
    """Deal with drift as before a turn, and name whatever is unsigned after that."""
    from skillgate.agents import worker  # Most starts do not need it.

    guard = Guard(home.runtime, str(home.path), "")
    guard.folders = [str(Path.cwd())]
    answer = worker.answer(guard.request("delegate", {}))
    if answer.blocks:
        yield answer.message.replace("skillgate stopped this turn: the", "The")
    else:
        with opened(home.covering(entered=guard.folders), read_only=True, with_past=False) as gate:
            yield from _unsigned(gate, guard.folders)


def _unsigned(gate: Gate, folders: Sequence[str]) -> Iterator[str]:
    """Name what a turn would allow: a skill that waits for a call, or a person's own edit."""
    home = gate.home
    changes = (change for change in (*gate.drift(), *gate.lapsed()) if change.after.files)
    if near := [change.unit.path for change in changes if home.loads(change.unit.path, folders)]:
        sign, undo = (shlex.join((*home.command, verb)) for verb in ("approve", "restore"))
        yield (
            f"Nobody has signed {some([str(home.place(path)) for path in near])}. To sign it, run "
            f"`{sign}`. To put back what was signed, run `{undo} {shlex.join(near)}`."
        )


def second_names(planner: Planner) -> Iterator[str]:
    """Name the sealed files that have hard links, since a mount covers only one name of a file."""
    if files := list(map(str, filter(_can_be_written_elsewhere, planner.linked_files))):
        yield (
            f"The agent could write {some(files)} through a hard link. Replace each with a copy "
            "of itself: `cp -p FILE FILE.new && mv FILE.new FILE`."
        )
    if code := list(map(str, filter(_can_be_written_elsewhere, programs.loaded_code()))):
        yield (
            f"The agent could write the guard's code through a hard link to {code[0]}. Install "
            "skillgate with copies: pipx makes them, as do uv with `--link-mode copy` and conda "
            "with `--copy`."
        )


def _can_be_written_elsewhere(file: Path) -> bool:
    if not file.is_file() or (status := file.stat()).st_nlink == 1:
        return False
    return status.st_uid == os.getuid() or os.access(file, os.W_OK)
