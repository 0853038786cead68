"""skillgate inventory"""

import argparse
from functools import partial
from pathlib import Path

from skillgate.cli import PASS, options, output
from skillgate.core.model.history import Inventory
from skillgate.repo.history.audit import Audit
from skillgate.repo.history.inventory import of_repository
from skillgate.repo.sources.repository import Repository
from skillgate.report.inventory import Filter, render


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_history(parser)
    add_output(parser)


def add_output(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("list only what has this in its name")
    for name in Filter._fields:
        group.add_argument(f"--{name}", metavar="TEXT", default="", dest=f"only_{name}")
    output.add_destinations(parser, ("text", "json", "html"))


def run(args: argparse.Namespace) -> int:
    with Repository(Path.cwd()) as repository, output.progress("Reading the skills"):
        inventory = of_repository(Audit(repository, args.head, args.since))
    return emit(inventory, args)


def emit(inventory: Inventory, args: argparse.Namespace) -> int:
    only = Filter(*(getattr(args, f"only_{name}") for name in Filter._fields))
    output.write(args, partial(render, inventory, only))
    return PASS
