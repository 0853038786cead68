"""skillgate audit"""

import argparse
from functools import partial
from pathlib import Path

from skillgate.cli import HOLD, PASS, options, output
from skillgate.repo.history.audit import Audit
from skillgate.repo.sources.repository import Repository
from skillgate.report.audit import render


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_history(parser)
    output.add_destinations(parser, ("text", "json"))


def run(args: argparse.Namespace) -> int:
    with Repository(Path.cwd()) as repository, output.progress("Reading the history"):
        report = Audit(repository, args.head, args.since).report
    output.write(args, partial(render, report))
    return PASS if report.passed else HOLD
