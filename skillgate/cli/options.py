"""Options that several commands share."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from skillgate.repo.inspection import Request


def add_selectors(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--base",
        metavar="REV",
        help="the branch it would land on (default: the remote's default branch, main or master)",
    )
    proposal = parser.add_mutually_exclusive_group()
    proposal.add_argument("--head", metavar="REV", help="a commit (default: the working tree)")
    proposal.add_argument("--staged", action="store_true", help="the index")
    proposal.add_argument("--patch", metavar="FILE", type=Path, help="a patch against the base")
    parser.add_argument(
        "--author", metavar="EMAIL", help="who proposed it, for a policy that forbids self-review"
    )
    add_hermes(parser)


def add_history(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--head",
        metavar="REV",
        help="the branch to read (default: the remote's default branch, main or master)",
    )
    _add_since(parser)


def add_afterwards(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("what is on the base already")
    group.add_argument(
        "--adopted",
        metavar="UNIT",
        nargs="+",
        action="extend",
        default=[],
        help="these skills, whole; `inventory` lists those that nobody has reviewed",
    )
    group.add_argument("--landed", metavar="REV", help="what `audit` finds unsigned in this commit")
    _add_since(group)


def _add_since(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--since",
        metavar="REV",
        help="take the history up to here on trust (default: up to the gate's adoption)",
    )


def add_hermes(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--hermes-home",
        metavar="DIR",
        type=Path,
        help="hold unless skills.write_approval is on in this Hermes home",
    )
    parser.add_argument("--profile", metavar="NAME", help="the Hermes profile to look at")


def add_publisher_root(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--publisher-root",
        metavar="FILE",
        type=Path,
        action="append",
        default=[],
        help="verify publishers' signatures against this root certificate; may be repeated",
    )


def add_fetch(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fetch",
        action="store_true",
        help="review the content behind moved pins, from the hosts that the base's policy lists",
    )


def add_key(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--key", metavar="FILE", help="your SSH key (default: user.signingkey)")


def add_decision(parser: argparse.ArgumentParser, change_help: str) -> None:
    add_key(parser)
    parser.add_argument("--note", metavar="TEXT", default="", help="kept with the decision")
    parser.add_argument(
        "--change", metavar="ID", nargs="+", action="extend", default=[], help=change_help
    )


def add_text_or_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=("text", "json"), default="text")


def request_of(args: argparse.Namespace) -> "Request":
    """Return what the options of `sign` or `serve` ask of a repository."""
    from skillgate import api
    from skillgate.repo.inspection import Request
    from skillgate.repo.sources.git import Selector

    selector = Selector(args.base, args.head, args.staged, args.patch)
    roots = api.read_publisher_roots(args.publisher_root)
    return Request(
        selector,
        args.author,
        args.hermes_home,
        args.profile,
        publisher_roots=roots,
        fetch=args.fetch,
    )
