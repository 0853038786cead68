"""skillgate agent run"""

import argparse
import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from skillgate.agents import runtimes
from skillgate.agents.enforce import sharing
from skillgate.agents.hook import protocols
from skillgate.agents.hook.watch import is_stand_in
from skillgate.agents.ledger.storage import is_installed
from skillgate.agents.review.selection import Selection
from skillgate.agents.runtimes.interface import Home
from skillgate.agents.seal import programs, readiness, sandbox
from skillgate.agents.seal.running import Run
from skillgate.cli.messages import warn
from skillgate.cli.status import HOLD, Exit
from skillgate.core.errors import UsageError
from skillgate.core.text import count


def run_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "words",
        metavar="-- COMMAND",
        nargs=argparse.REMAINDER,
        help="the agent's program, with its arguments",
    )


def run(args: argparse.Namespace) -> Exit:
    command = args.words[1:] if args.words[:1] == ["--"] else args.words
    if not command:
        raise UsageError("No program was named.", "Try `skillgate agent run -- claude`.")
    agents_environment = dict(os.environ)
    os.environ["PATH"] = programs.sealed_first(agents_environment)
    sandbox.bubblewrap()
    path = Path(args.home).expanduser() if args.home else None
    selection = Selection(args.runtime, path, args.profile)
    homes = _homes(selection, Path(command[0]).name)
    _warn_of_sandboxes(homes, command)
    objections = [objection for home in homes for objection in readiness.objections(home)]
    sealed_run = Run(homes, agents_environment)
    if objections := list(
        dict.fromkeys([*objections, *readiness.second_names(sealed_run.planner)])
    ):
        warn(f"skillgate did not start {command[0]}.", *objections)
        return Exit(HOLD)
    return Exit(sealed_run.start(command, lambda: warn(*_summary(sealed_run, homes))))


def _homes(selection: Selection, program: str) -> list[Home]:
    """List the homes whose hooks the run answers. The program's name may tell the runtime."""
    if selection == Selection():
        likely = (name for name in protocols.NAMES if name.startswith(program))
        named = (name for name in likely if runtimes.home_type(name).program == program)
        selection = replace(selection, runtime=next(named, None))
    homes = selection.guarded()
    if selection.path is None:  # A project may have a ledger of its own.
        known = {home.path for home in homes}
        nearby = dict.fromkeys(path.resolve() for path in type(homes[0]).nearby_homes())
        homes += (sharing.home_at(path) for path in nearby if path not in known)
    if not (guarded := [home for home in homes if is_installed(home.path)]):
        home = homes[0]
        raise UsageError(f"skillgate does not guard {home.path}.", f"Run `{home.install_command}`.")
    return guarded


def _warn_of_sandboxes(homes: Sequence[Home], command: Sequence[str]) -> None:
    """Say so if an agent's own sandbox is on. Whether to do without it is the user's choice."""
    for home in {home.runtime: home for home in reversed(homes)}.values():
        if (cure := home.sandbox_cure(command[1:])) is None:
            continue
        warn(
            f"warning: {home.title}'s own sandbox is on. It cannot start inside the seal, so each "
            f"command that {home.title} runs in it will fail.",
            f"To do without it, {cure}. The seal does not replace it: commands then have the "
            "network and your other files. To keep it, start the agent without the seal.",
        )
        # The agent's own screen is about to cover this.
        if Path(command[0]).name == home.program and os.isatty(0) and os.isatty(2):
            warn("Press Ctrl-C to stop, or Enter to start it as it is.")
            sys.stdin.readline()


def _summary(sealed_run: Run, homes: Sequence[Home]) -> Iterator[str]:
    planner, plan, here = sealed_run.planner, sealed_run.plan, Path.cwd()
    in_use = [path for path in planner.sealed if _has_content(path)]
    yield "Sealed, with the ledger, the guard's code, PATH and the settings of Git and SSH:"
    yield from _by_folder(in_use)
    yield f"  and {count(len(planner.sealed) - len(in_use), 'place')} with nothing there yet"
    if secrets := planner.secrets():
        yield "Out of reach:"
        yield from _by_folder(secrets)
    projects = [top for home in homes for top in home.checkouts if here.is_relative_to(top)]
    left = (path for path in planner.left_to_hooks if not plan.covers(path.resolve()))
    near = [path for path in left if any(map(path.is_relative_to, projects))]
    yield "Only guarded by hooks:"
    yield from _by_folder([*filter(_has_content, near), *plan.writable])
    yield "  memory, scheduled jobs, and what Git tracks or could bring in a project"
    if os.getuid() == 0:
        yield "As root, the agent can change the system, and so get out. Use an ordinary user."


def _has_content(path: Path) -> bool:
    if path.is_dir():
        return not all(is_stand_in(str(each)) for each in path.iterdir())
    return path.exists()


def _by_folder(paths: Iterable[Path]) -> Iterator[str]:
    names = defaultdict(list)
    for path in sorted(set(paths)):
        names[path.parent].append(path.name)
    return (f"  {folder}: {', '.join(each)}" for folder, each in names.items())
