"""skillgate updates"""

import argparse
import shlex
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from skillgate import api
from skillgate.agents.hook import protocols
from skillgate.agents.review.desk import HeldCase
from skillgate.agents.review.updates import put_in_queues, rules_of_guards
from skillgate.agents.runtimes.coding import checkout
from skillgate.analysis.analyser import ANALYSER
from skillgate.cli import options, output, reader
from skillgate.cli.status import Result
from skillgate.core.analyser import reviewed
from skillgate.core.errors import SkillgateError, SourceError
from skillgate.core.files import real
from skillgate.core.model import Judgement, PublisherRoot, Report
from skillgate.core.rulebook import Rulebook
from skillgate.repo.installed.finding import Found, find
from skillgate.repo.installed.reporting import Updates
from skillgate.repo.installed.roots import roots_of
from skillgate.repo.installed.updates import Outcome, examine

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
        help="a project or an agent's home (default: this project, and all that you installed)",
    )
    parser.add_argument(
        "--queue",
        action="store_true",
        help="put each update in its guard's queue, to be signed with `agent approve`",
    )
    options.add_publisher_root(parser)
    output.add_arguments(parser)
    reader.add_arguments(parser)


def run(args: argparse.Namespace) -> Result:
    roots = api.read_publisher_roots(args.publisher_root)
    read, found = reader.chosen(args), _find(args.folder)
    with output.progress("Fetching"):
        outcomes = examine(found.installed)
    updates = Updates(found, outcomes, args.folder or Path.cwd())
    with output.progress("Reviewing the differences"):
        cases = put_in_queues(outcomes) if args.queue else {}
        rules = _rules_by_place(outcomes, roots, found.faults)
        judged = {place: case.judgement for place, case in cases.items()}
        if roots:  # A guard's own review knows only the roots of its policy.
            judged = {place: _reviewed_again(each, rules[place]) for place, each in judged.items()}
        report = updates.report(ANALYSER, rules, judged)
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
    return find([] if folder else checkout.around(Path.cwd()), user_homes=homes)


def _rules_by_place(
    outcomes: Sequence[Outcome], roots: Sequence[PublisherRoot], faults: list[SkillgateError]
) -> dict[Path, Rulebook]:
    """Give each place its guard's rules, with the roots of its repository and of the user.

    A policy that cannot be read is added to `faults`, and the review goes on without it.
    """

    @cache
    def of_repository(top: Path | None) -> tuple[PublisherRoot, ...]:
        try:
            return roots_of(top) if top else ()
        except SkillgateError as error:
            faults.append(SourceError(f"the policy of {top}. {error.cause}", error.cure))
            return ()

    of_guards = {}
    try:
        of_guards = rules_of_guards(outcomes)
    except SkillgateError as error:
        faults.append(SourceError(f"a guard's policy. {error.cause}", error.cure))
    rules = {}
    for place in (difference.place for outcome in outcomes for difference in outcome.differences):
        more = (*of_repository(checkout.top_of(place)), *roots)
        rules[place] = of_guards.get(place, Rulebook()).with_roots(more)
    return rules


def _reviewed_again(judgement: Judgement, rules: Rulebook) -> Judgement:
    (review,) = reviewed(ANALYSER, [judgement.review.change], rules)
    return replace(judgement, review=review)


def _with_signing_steps(report: Report, cases: Collection[HeldCase]) -> Report:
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
