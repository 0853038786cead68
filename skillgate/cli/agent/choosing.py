"""Which homes, which changes and which key a command line means."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from skillgate.agents.review import naming, open_keys
from skillgate.agents.review.desk import HeldCase
from skillgate.agents.review.selection import Selection
from skillgate.agents.runtimes.coding import checkout
from skillgate.agents.runtimes.interface import Home
from skillgate.cli import keys, output
from skillgate.core.approval.ssh import SigningKey
from skillgate.core.errors import UsageError


def selection(args: argparse.Namespace) -> Selection:
    path = Path(args.home).expanduser() if args.home else None
    return Selection(args.runtime, path, args.profile)


def active(args: argparse.Namespace) -> Home:
    return selection(args).active()


def guarded(args: argparse.Namespace) -> list[Home]:
    return selection(args).guarded()


def command(args: argparse.Namespace) -> tuple[str, ...]:
    flags = {"--runtime": args.runtime, "--home": args.home, "--profile": args.profile}
    return ("skillgate", "agent", *(word for pair in flags.items() if pair[1] for word in pair))


def cases(
    args: argparse.Namespace, names: Sequence[str], *, past: bool = False, unguarded: bool = False
) -> list[HeldCase]:
    """Review what the names mean. Each has to mean something."""
    desks = selection(args).desks(with_unguarded=unguarded)
    with output.progress("Reviewing"):
        found = [case for desk in desks for case in desk.cases(naming.named(names, past=past))]
    for name in names:
        if not any(naming.matches(name, case.item) for case in found):
            raise UsageError(
                f"No waiting change has the id or the skill's name '{name}'.",
                "`skillgate agent pending` lists them. An id changes whenever the content does.",
            )
    return found


def adopted(args: argparse.Namespace, names: Sequence[str]) -> list[HeldCase]:
    """Review the skills with these names that nobody has reviewed, or all of them."""
    with output.progress("Reviewing"):
        found = [
            case for desk in selection(args).desks() for case in desk.cases(naming.adopted(names))
        ]
    if names and not found:
        raise UsageError(
            f"No adopted skill is called {names[0]}.", "See `skillgate agent inventory`."
        )
    return found


def key(args: argparse.Namespace) -> SigningKey:
    """Return the key to sign with. Each ledger notes where it lies, for `doctor`."""
    found = keys.signing_key(args.key or keys.gits_key(git_setting))
    for home in guarded(args):
        open_keys.remember(home, found)
    return found


def git_setting(name: str) -> str | None:
    return checkout.git(Path.cwd(), "config", "--get", name) or None
