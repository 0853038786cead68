"""skillgate audit"""

import argparse
from functools import partial
from pathlib import Path

from skillgate.analysis.analyser import ANALYSER
from skillgate.cli import options, output
from skillgate.cli.status import Result
from skillgate.repo.sources.repository import Repository
from skillgate.repo.trust.auditing import audit_with_sources
from skillgate.report.audit import render


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_history(parser)
    output.add_destinations(parser, ("text", "json"))


def run(args: argparse.Namespace) -> Result:
    with Repository(Path.cwd()) as repository, output.progress("Reading the history"):
        report = audit_with_sources(repository, ANALYSER, args.head, args.since).report
    output.write(args, partial(render, report))
    return report
