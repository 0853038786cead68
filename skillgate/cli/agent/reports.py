"""skillgate agent pending, show, verify"""

import argparse
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from skillgate.agents.ledger.storage import is_installed
from skillgate.agents.review import briefing
from skillgate.agents.review.desk import HeldCase, report_of
from skillgate.agents.review.doctor import undeclared_in
from skillgate.agents.review.verify import verified
from skillgate.cli import output, reader
from skillgate.cli.agent import choosing
from skillgate.cli.messages import say
from skillgate.cli.status import Done, Result
from skillgate.core.model import Report
from skillgate.core.text import count, visible

_ROWS_A_SKILL = 3  # more changes than this share one row


def pending_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="SKILL_OR_ID", help="list each change of these")
    output.add_arguments(parser)


def pending(args: argparse.Namespace) -> Result:
    cases = choosing.cases(args, args.names, unguarded=True)
    if args.format != "text" or args.output or args.also or args.sheet:
        return _emit(_report(args, cases), cases, args)
    advice = list(filter(None, map(undeclared_in, choosing.guarded(args))))
    if not cases:
        say("No change is waiting.", *advice)
        return Done()
    groups = briefing.groups(cases)
    most = len(cases) if args.names else _ROWS_A_SKILL
    say(*_table(groups, most), "")
    command = shlex.join(choosing.command(args))
    unguarded = {case.home.path: case.home for case in cases if not is_installed(case.home.path)}
    verb = "show NAME" if all(case.home.path in unguarded for case in cases) else "approve"
    say(f"{count(len(cases), 'change')} waiting. Review with: {command} {verb}")
    if any(len(group.cases) > most for group in groups):
        say(f"To list each change of one skill: {command} pending SKILL")
    for path, home in unguarded.items():
        say(f"skillgate does not guard {path}. To decide, first run: {home.install_command}")
    say(*advice)
    return Done(passed=False)


def show_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="+", metavar="SKILL_OR_ID")
    parser.add_argument("--adopted", action="store_true", help="whole, if nobody has reviewed it")
    output.add_arguments(parser)
    reader.add_arguments(parser)


def show(args: argparse.Namespace) -> Result:
    if args.adopted:
        cases = choosing.adopted(args, args.names)
    else:
        cases = choosing.cases(args, args.names, past=True, unguarded=True)
    report = replace(_report(args, cases), notices=tuple(case.provenance for case in cases))
    return _emit(reader.chosen(args)(report), cases, args)


def verify_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--reviewers",
        metavar="FILE",
        type=Path,
        help="check signatures against this list, whichever the ledger names",
    )
    output.add_arguments(parser)


def verify(args: argparse.Namespace) -> Result:
    with output.progress("Verifying"):
        report, cases = verified(choosing.active(args), choosing.guarded(args), args.reviewers)
    return _emit(report, cases, args)


def _report(args: argparse.Namespace, cases: Sequence[HeldCase]) -> Report:
    in_one_home = len({case.desk for case in cases}) == 1
    return report_of(cases, cases[0].home if in_one_home else choosing.active(args))


def _emit(report: Report, cases: Sequence[HeldCase], args: argparse.Namespace) -> Result:
    described = [
        {
            "id": case.id,
            "unit": case.item.held.unit.path,
            "skill": briefing.skill(case),
            "profile": case.home.profile,
            "kind": case.item.held.kind,
            "origin": case.item.held.origin,
            "state": case.item.held.status,
            "since": case.item.held.time,
            "on_disk": case.item.on_disk,
            "stale": case.item.stale,
        }
        for case in cases
    ]
    report = replace(report, sign_command=(*choosing.command(args), "approve"))
    return output.emit(report, args, {"queue": described})


def _table(groups: Sequence[briefing.Group], most: int) -> Iterator[str]:
    rows = [("PROFILE", "SKILL", "AGE", "SEVERITY", "CHANGE", "WHAT")]
    for group in groups:
        label = (group.oldest.home.profile or "", visible(group.skill))
        if len(group.cases) > most:
            changes = count(len(group.cases), "change")
            rows.append((*label, group.oldest.age, str(group.severity), changes, group.description))
            continue
        for case in group.cases:
            severity = str(case.judgement.review.severity)
            rows.append((*label, case.age, severity, case.id, case.description))
            label = ("", "")
    first = 0 if any(group.oldest.home.other_homes() for group in groups) else 1
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row[first:], widths[first:])).rstrip()
