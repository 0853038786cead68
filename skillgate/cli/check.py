"""skillgate check"""

import argparse

from skillgate import api as gate
from skillgate.cli import PASS, options, output, reader


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_selectors(parser)
    options.add_afterwards(parser)
    output.add_arguments(parser)
    reader.add_arguments(parser)
    parser.add_argument(
        "--report-only", action="store_true", help="exit 0 on a hold; an error still exits 2"
    )


def run(args: argparse.Namespace) -> int:
    read = reader.chosen(args)
    with output.progress("Reviewing the change"):
        report = gate.check(
            base=args.base,
            head=args.head,
            staged=args.staged,
            patch=args.patch,
            author=args.author,
            hermes_home=args.hermes_home,
            profile=args.profile,
            adopted=args.adopted,
            landed=args.landed,
            since=args.since,
        )
    status = output.emit(read(report), args)
    return PASS if args.report_only else status
