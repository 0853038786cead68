"""The options that narrow an inventory or a scan."""

import argparse
import re

from skillgate.report.inventory import Filter


def add_arguments(parser: argparse.ArgumentParser) -> None:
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


def chosen(args: argparse.Namespace) -> Filter:
    return Filter(*(getattr(args, f"only_{name}") for name in Filter._fields))


def _digest(typed: str) -> str:
    digits = typed.strip().lower().removeprefix("sha256:")
    if typed and not re.fullmatch(r"[0-9a-f]{8,64}", digits):
        raise argparse.ArgumentTypeError(
            "give at least 8 digits of a digest that inventory or scan lists"
        )
    return digits and f"sha256:{digits}"
