"""skillgate check"""

import argparse

from skillgate import api
from skillgate.cli import options, output, reader
from skillgate.cli.status import Done, Result


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_selectors(parser)
    options.add_fetch(parser)
    options.add_afterwards(parser)
    options.add_publisher_root(parser)
    output.add_arguments(parser)
    reader.add_arguments(parser)
    parser.add_argument(
        "--report-only", action="store_true", help="exit 0 on a hold; an error still exits 2"
    )


def run(args: argparse.Namespace) -> Result:
    read = reader.chosen(args)
    with output.progress("Reviewing the change"):
        report = api.check(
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
            publisher_roots=args.publisher_root,
            fetch=args.fetch,
        )
    output.emit(read(report), args)
    return Done(report.passed or args.report_only)
