"""skillgate agent pending, show, verify"""

import argparse
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from skillgate.agents.ledger.guarded import is_installed
from skillgate.agents.review.desk import HeldCase, report_of
from skillgate.agents.review.verify import verified
from skillgate.cli import HOLD, PASS, output
from skillgate.cli.agent import choosing
from skillgate.cli.messages import say
from skillgate.model import Report
from skillgate.text import count, visible


def pending_options(parser: argparse.ArgumentParser) -> None:
    output.add_arguments(parser)


def pending(args: argparse.Namespace) -> int:
    cases = choosing.cases(args, (), unguarded=True)
    if args.format != "text" or args.output or args.also:
        return _emit(_report(args, cases), cases, args)
    if not cases:
        say("No change is waiting.")
        return PASS
    say(*_table(cases), "")
    command = shlex.join(choosing.command(args))
    unguarded = {case.home.path: case.home for case in cases if not is_installed(case.home.path)}
    verb = "show NAME" if all(case.home.path in unguarded for case in cases) else "approve"
    say(f"{count(len(cases), 'change')} waiting. Review with: {command} {verb}")
    for path, home in unguarded.items():
        say(f"skillgate does not guard {path}. To decide, first run: {home.install_command}")
    return HOLD


def show_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="+", metavar="SKILL_OR_ID")
    output.add_arguments(parser)


def show(args: argparse.Namespace) -> int:
    cases = choosing.cases(args, args.names, past=True, unguarded=True)
    report = _report(args, cases)
    return _emit(replace(report, notices=tuple(case.provenance for case in cases)), cases, args)


def verify_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--reviewers",
        metavar="FILE",
        type=Path,
        help="check signatures against this list, whichever the ledger names",
    )
    output.add_arguments(parser)


def verify(args: argparse.Namespace) -> int:
    with output.progress("Verifying"):
        report, cases = verified(choosing.active(args), choosing.guarded(args), args.reviewers)
    return _emit(report, cases, args)


def _report(args: argparse.Namespace, cases: Sequence[HeldCase]) -> Report:
    in_one_home = len({case.desk for case in cases}) == 1
    return report_of(cases, cases[0].home if in_one_home else choosing.active(args))


def _emit(report: Report, cases: Sequence[HeldCase], args: argparse.Namespace) -> int:
    described = [
        {
            "id": case.id,
            "unit": case.item.held.unit.path,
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


def _table(cases: Sequence[HeldCase]) -> Iterator[str]:
    """The most severe first, and among equals the oldest."""
    rows = [("PROFILE", "SKILL", "AGE", "SEVERITY", "CHANGE", "WHAT")]
    for case in sorted(cases, key=lambda c: (-c.judgement.review.severity, c.item.held.time)):
        held, severity = case.item.held, str(case.judgement.review.severity)
        skill = visible(held.unit.path.removeprefix("skills/"))
        rows.append((case.home.profile or "", skill, case.age, severity, case.id, case.description))
    first = 0 if any(case.home.other_homes() for case in cases) else 1
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row[first:], widths[first:])).rstrip()
