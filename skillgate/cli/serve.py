"""skillgate serve"""

import argparse
import re
import sys
from collections.abc import Callable
from pathlib import Path

from skillgate.cli import options, reader
from skillgate.cli.messages import say, warn
from skillgate.core.approval.reviewers import require_name
from skillgate.web import listening
from skillgate.web.access import Access
from skillgate.web.app import Server
from skillgate.web.branches import Branches
from skillgate.web.enrolment import Enrolment
from skillgate.web.inbox import Inbox

_PORT = 8377


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_selectors(parser)
    options.add_fetch(parser)
    parser.add_argument("--push", action="store_true", help="fetch branches, and push decisions")
    add_arguments(parser)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, metavar="N", default=_PORT, help=f"(default: {_PORT})")
    parser.add_argument(
        "--url", type=_origin, metavar="HTTPS_URL", help="the address of your own proxy or tunnel"
    )
    parser.add_argument(
        "--invite",
        metavar="EMAIL",
        action="append",
        default=[],
        help="also print a link with which this person can propose a passkey, once",
    )
    parser.add_argument(
        "--link",
        action="store_true",
        help="only print new links, for a server that is running with the same options",
    )
    options.add_publisher_root(parser)
    reader.add_arguments(parser)


def _origin(url: str) -> str:
    if not (match := re.fullmatch(r"(https://[a-z\d.-]*[a-z](?::\d+)?)/?", url.lower())):
        raise argparse.ArgumentTypeError("expected https://NAME, with no path and no IP address")
    return match[1].removesuffix(":443")


def run(args: argparse.Namespace) -> None:
    serve(Branches(Path.cwd(), options.request_of(args), args.push), args)


def serve(
    inbox: Inbox, args: argparse.Namespace, announce: Callable[[str], None] | None = None
) -> None:
    for name in args.invite:
        require_name(name)
    if args.link:
        _print_links(inbox, args.url or f"http://localhost:{args.port}", args.invite)
        return
    read, sockets = reader.chosen(args), listening.listen(args.port)
    origins = [*filter(None, [args.url]), f"http://localhost:{sockets[0].getsockname()[1]}"]
    inbox.keeping.remove_expired()
    if announce:
        announce(origins[0])
    _print_links(inbox, origins[0], args.invite)
    if args.url:
        warn(f"Have your proxy pass {args.url} to {origins[-1]}.")
    warn(
        f"The first link lets one browser read. Reviewers bookmark {origins[0]}/ and sign in with "
        "a passkey. Ctrl-C stops the server."
    )
    listening.run(Server(inbox, origins, read), sockets)


def _print_links(inbox: Inbox, origin: str, invited: list[str]) -> None:
    """Print each secret after a #, which keeps it from a proxy's log and from a link preview."""
    say(f"{origin}/#link={Access(inbox).new_link()}")
    for name in invited:
        say(f"For {name} to enrol: {origin}/enrol#{Enrolment(inbox).invite(name)}")
    sys.stdout.flush()
