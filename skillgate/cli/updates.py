"""skillgate updates"""

import argparse
import shlex
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from skillgate.agents.hook import protocols
from skillgate.analysis.analyser import ANALYSER
from skillgate.cli import output, reader
from skillgate.cli.status import Result
from skillgate.core.errors import SourceError
from skillgate.core.files import real
from skillgate.core.model import Report
from skillgate.repo.installed.finding import Found, find
from skillgate.repo.installed.reporting import Updates
from skillgate.repo.installed.updates import examine

if TYPE_CHECKING:
    from skillgate.agents.review.desk import HeldCase

_HOW_TO_QUEUE = (
    "Nothing was installed or signed. If you accept an update, run its installer. "
    "To sign it for a guarded agent first, run this again with --queue."
)
_NOT_QUEUED = "A change that no guard took was not queued. If you accept it, run its installer."


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        metavar="FOLDER",
        help="a project or an agent's home (default: this folder, and all that you have installed)",
    )
    parser.add_argument(
        "--queue",
        action="store_true",
        help="put each update in its guard's queue, to be signed with `agent approve`",
    )
    output.add_arguments(parser)
    reader.add_arguments(parser)


def run(args: argparse.Namespace) -> Result:
    read, found = reader.chosen(args), _find(args.folder)
    with output.progress("Fetching"):
        outcomes = examine(found.installed)
    updates = Updates(found, outcomes, args.folder or Path.cwd())
    with output.progress("Reviewing the differences"):
        cases = {}
        if args.queue:
            from skillgate.agents.review.updates import put_in_queues

            cases = put_in_queues(outcomes)
        report = updates.report(ANALYSER, {place: c.judgement for place, c in cases.items()})
    if args.queue:
        report = _with_signing_steps(report, cases.values())
    elif report.changes:
        report = replace(report, next_step=_HOW_TO_QUEUE)
    return output.emit(read(report), args, updates.fields())


def _find(folder: Path | None) -> Found:
    if folder and not folder.is_dir():
        raise SourceError(f"{folder} is not a folder.", "Name the folder that has the lock file.")
    if folder and real(folder) != real(Path.home()):
        return find([real(folder)])
    homes = [Path(protocols.usual_home(name)) for name in protocols.NAMES]
    return find([] if folder else [Path.cwd()], user_homes=homes)


def _with_signing_steps(report: Report, cases: "Collection[HeldCase]") -> Report:
    commands = list(dict.fromkeys((*case.home.command, "approve") for case in cases))
    steps = [_NOT_QUEUED] if len(report.changes) > len(cases) else []
    if len(commands) > 1:
        steps += [f"To review and sign, run `{shlex.join(command)}`." for command in commands]
    exempt = [case.change.unit.path for case in cases if case.judgement.verdict.passed]
    return replace(
        report,
        sign_command=commands[0] if len(commands) == 1 else (),
        next_step=" ".join(steps),
        holds=(*report.holds, *(f"An update waits for {path}." for path in exempt)),
    )
