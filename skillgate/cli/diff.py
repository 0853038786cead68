"""skillgate diff"""

import argparse

from skillgate import api
from skillgate.cli import options, output, reader
from skillgate.cli.status import Result


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", help="a folder, .zip, .skill, .tar.gz or GIT_URL#REVISION:FOLDER")
    parser.add_argument("new", help="the newer version, in any of the same forms")
    options.add_hermes(parser)
    options.add_publisher_root(parser)
    output.add_arguments(parser)
    reader.add_arguments(parser)


def run(args: argparse.Namespace) -> Result:
    read = reader.chosen(args)
    with output.progress("Reviewing the differences"):
        report = api.diff(
            args.old,
            args.new,
            hermes_home=args.hermes_home,
            profile=args.profile,
            publisher_roots=args.publisher_root,
        )
    return output.emit(read(report), args)
