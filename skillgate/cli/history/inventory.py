"""skillgate inventory"""

import argparse
import re
from functools import partial
from pathlib import Path

from skillgate.analysis.analyser import ANALYSER
from skillgate.cli import options, output
from skillgate.core.model.inventory import Inventory
from skillgate.repo.history.inventory import of_repository
from skillgate.repo.sources.repository import Repository
from skillgate.repo.trust.auditing import audit_with_sources
from skillgate.report.inventory import Filter, render


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_history(parser)
    add_output(parser)


def add_output(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("list only what has this in its name")
    for name in "skill", "host", "command":
        group.add_argument(f"--{name}", metavar="TEXT", default="", dest=f"only_{name}")
    parser.add_argument(
        "--digest",
        metavar="DIGEST",
        default="",
        dest="only_digest",
        type=_digest,
        help="list only the copies of this version; its first 8 digits are enough",
    )
    output.add_destinations(parser, ("text", "json", "html"))


def _digest(typed: str) -> str:
    digits = typed.strip().lower().removeprefix("sha256:")
    if typed and not re.fullmatch(r"[0-9a-f]{8,64}", digits):
        raise argparse.ArgumentTypeError("give at least 8 digits of a digest that inventory lists")
    return digits and f"sha256:{digits}"


def run(args: argparse.Namespace) -> None:
    with Repository(Path.cwd()) as repository, output.progress("Reading the skills"):
        inventory = of_repository(audit_with_sources(repository, ANALYSER, args.head, args.since))
    emit(inventory, args)


def emit(inventory: Inventory, args: argparse.Namespace) -> None:
    only = Filter(*(getattr(args, f"only_{name}") for name in Filter._fields))
    output.write(args, partial(render, inventory, only))
