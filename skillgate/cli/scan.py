"""skillgate scan"""

import argparse
from dataclasses import replace
from functools import partial

from skillgate import api
from skillgate.cli import filters, options, output, status
from skillgate.cli.messages import warn
from skillgate.core.model import Severity
from skillgate.core.rulebook import Rulebook
from skillgate.report import scan as report
from skillgate.report.scan.view import View
from skillgate.scanning import advice, running


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        metavar="SOURCE",
        nargs="*",
        help="a folder, .zip, .skill, .tar.gz or GIT_URL#REVISION:FOLDER "
        "(default: all that this machine's agents load)",
    )
    options.add_publisher_root(parser)
    parser.add_argument(
        "--fail-on",
        metavar="SEVERITY",
        type=str.lower,
        choices=[str(severity) for severity in Severity],
        help="exit 1 if anything listed is this severe, or was not fully analysed: "
        + ", ".join(map(str, Severity)),
    )
    filters.add_arguments(parser)
    output.add_destinations(parser, report.FORMATS)


def run(args: argparse.Namespace) -> status.Done | status.Exit:
    output.files(args)  # A mistake in these flags should not cost a whole scan.
    rules = Rulebook(publisher_roots=api.read_publisher_roots(args.publisher_root))
    bar = output.Bar("Looking for skills")
    with output.progress(bar):
        if args.sources:
            scan = running.scan_sources(args.sources, rules, bar.move)
        else:
            scan = running.scan_machine(rules, bar.move)
    fail_on = Severity[args.fail_on.upper()] if args.fail_on else None
    view = View.of(scan, filters.chosen(args), fail_on)
    closer_look = None if view.is_in_full else advice.closer_look(view, args.sources)
    steps = closer_look, advice.next_step(scan, args.sources)
    view = replace(view, steps=tuple(filter(None, steps)))
    output.write(args, partial(report.render, view))
    if scan.unread:
        if not (output.to_stdout(args) and args.format == "text"):
            warn(*(f"error: {each.reason}" for each in scan.unread))
        return status.Exit(status.COULD_NOT_RUN)
    return status.Done(passed=not view.failing)
