"""skillgate reviewer"""

import argparse
import shlex
from datetime import date
from pathlib import Path

from skillgate.cli import options
from skillgate.cli.messages import on_terminal, say, say_json, warn
from skillgate.core.approval import ssh
from skillgate.core.errors import UsageError
from skillgate.core.policy.forge import FORGES
from skillgate.repo.reviewers import add_key, add_login, list_reviewers, remove_reviewer
from skillgate.repo.sources.repository import Repository

_TAKES_EFFECT = (
    "It takes effect once a current reviewer signs it (`skillgate sign`) and it is merged."
)


def configure(parser: argparse.ArgumentParser) -> None:
    verbs = parser.add_subparsers(metavar="VERB", required=True)
    add = verbs.add_parser("add", help="list a reviewer, or another key of theirs")
    remove = verbs.add_parser("remove", help="take a reviewer, or one of their keys, off the list")
    for verb in (add, remove):
        who = verb.add_mutually_exclusive_group(required=True)
        who.add_argument("name", metavar="EMAIL", nargs="?")
        who.add_argument("--reviewer", metavar="EMAIL", help="the same, spelt as for `init`")
        who.add_argument("--login", help="someone who has no key, and approves on a forge")
        verb.add_argument("--forge", choices=FORGES, default="github", help="(default: github)")
    add.add_argument("--key", metavar="FILE", help="their public SSH key")
    add.add_argument(
        "--expires", metavar="YYYY-MM-DD", type=date.fromisoformat, help="the day it stops counting"
    )
    add.set_defaults(verb=_add)
    remove.add_argument(
        "--key", metavar="FILE", help="only this key: its file, fingerprint or code"
    )
    remove.set_defaults(verb=_remove)

    listing = verbs.add_parser("list", help="show the reviewers in the working tree")
    options.add_text_or_json(listing)
    listing.set_defaults(verb=_list)

    keygen = verbs.add_parser("keygen", help="make a key to sign with")
    keygen.add_argument(
        "--key", metavar="FILE", default="~/.ssh/skillgate", help="where (default: %(default)s)"
    )
    keygen.add_argument(
        "--no-passphrase", action="store_true", help="for trials: an agent could use such a key"
    )
    keygen.set_defaults(verb=_keygen)


def run(args: argparse.Namespace) -> None:
    args.verb(args)


def _working_tree() -> Path:
    with Repository(Path.cwd()) as repository:
        return repository.top


def _add(args: argparse.Namespace) -> None:
    if bool(args.login) == bool(args.key):
        raise UsageError(
            "A reviewer has a key or a login.", "Give EMAIL --key FILE, or --login NAME."
        )
    if args.login and args.expires:
        raise UsageError(
            "Only a key can expire, so nobody was added.",
            "Leave out --expires, and remove the login when it should stop counting.",
        )
    if args.login:
        add_login(_working_tree(), args.forge, args.login)
        say(f"Added {args.login}, who approves on {FORGES[args.forge]}.")
    else:
        signer = add_key(_working_tree(), args.name or args.reviewer, args.key, args.expires)
        say(f"Added {signer.name} ({signer.key.fingerprint}).")
    say(_TAKES_EFFECT)


def _remove(args: argparse.Namespace) -> None:
    removed = remove_reviewer(_working_tree(), args.name or args.reviewer or args.login, args.key)
    for signer in removed.signers:
        say(f"Removed {signer.name} ({signer.key.fingerprint}).")
    for account in removed.accounts:
        say(f"Removed {account.login} on {FORGES[account.forge]}.")
    say(_TAKES_EFFECT)


def _list(args: argparse.Namespace) -> None:
    signers, accounts = list_reviewers(_working_tree())
    if args.format == "json":
        rows = [
            {
                "name": signer.name,
                "fingerprint": signer.key.fingerprint,
                "valid_before": signer.dated("valid-before"),
            }
            for signer in signers
        ]
        say_json(reviewers=rows, accounts=[account._asdict() for account in accounts])
        return
    for signer in signers:
        line = f"{signer.name}  {signer.key.fingerprint}"
        if signer.key.site:
            line += f"  passkey {signer.key.code} for {signer.key.site}"
        if expiry := signer.dated("valid-before"):
            line += f"  valid before {expiry}"
        say(line)
    for name, forge, login, approves in accounts:
        say(f"{name}  {'approves as' if approves else 'is'} {login} on {FORGES[forge]}")


def _keygen(args: argparse.Namespace) -> None:
    file = Path(args.key).expanduser()
    public = Path(f"{file}.pub")
    if file.exists() or public.exists():
        raise UsageError(
            f"{file} already exists, and was left as it is.",
            f"Use {public} as your public key, or choose another place with --key FILE.",
        )
    if not (args.no_passphrase or on_terminal()):
        raise UsageError(
            "There is no terminal on which to ask for a passphrase.",
            "Run this in a terminal or, for a trial, give --no-passphrase.",
        )
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not args.no_passphrase:
        warn("Choose a passphrase. It is what keeps an agent on this machine from signing as you.")
    ssh.generate(file, "skillgate reviewer", ask_passphrase=not args.no_passphrase)
    quoted = shlex.quote(str(public))
    say(
        f"Made {file} (keep it to yourself) and {public} (share this one).",
        "",
        f"  In a new gate:        skillgate init --reviewer EMAIL --key {quoted}",
        f"  In an existing gate:  skillgate reviewer add EMAIL --key {quoted}",
        f"  To sign with it:      skillgate sign --key {shlex.quote(str(file))}",
    )
