"""skillgate inventory"""

import argparse
from functools import partial
from pathlib import Path

from skillgate.analysis.analyser import ANALYSER
from skillgate.cli import filters, options, output
from skillgate.core.model.inventory import Inventory
from skillgate.repo.history.inventory import of_repository
from skillgate.repo.sources.repository import Repository
from skillgate.repo.trust.auditing import audit_with_sources
from skillgate.report.inventory import render


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_history(parser)
    add_output(parser)


def add_output(parser: argparse.ArgumentParser) -> None:
    filters.add_arguments(parser)
    output.add_destinations(parser, ("text", "json", "html"))


def run(args: argparse.Namespace) -> None:
    with Repository(Path.cwd()) as repository, output.progress("Reading the skills"):
        inventory = of_repository(audit_with_sources(repository, ANALYSER, args.head, args.since))
    emit(inventory, args)


def emit(inventory: Inventory, args: argparse.Namespace) -> None:
    output.write(args, partial(render, inventory, filters.chosen(args)))
