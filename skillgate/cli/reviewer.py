"""skillgate reviewer"""

import argparse
import shlex
from dataclasses import replace
from datetime import date
from pathlib import Path

from skillgate.cli import options
from skillgate.cli.messages import on_terminal, say, say_json, warn
from skillgate.core import limits
from skillgate.core.approval import setup, ssh, store
from skillgate.core.approval.reviewers import Reviewers, Signer
from skillgate.core.errors import UsageError
from skillgate.core.layout import POLICY, REVIEWERS
from skillgate.core.policy import Policy
from skillgate.core.policy.forge import FORGES
from skillgate.repo.sources.folder import read_bounded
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


def _current() -> tuple[Path, bytes, Reviewers]:
    with Repository(Path.cwd()) as repository:
        top = repository.top
    if not (top / REVIEWERS).is_file():
        raise UsageError(
            f"There is no {REVIEWERS} here.",
            "Run `skillgate init` first. In a sparse checkout, add .skillgate to it.",
        )
    content = (top / REVIEWERS).read_bytes()
    return top, content, Reviewers.parse(content, REVIEWERS)


def _policy(top: Path) -> tuple[bytes, Policy]:
    content = read_bounded(top / POLICY, limits.SETTINGS_BYTES)
    return content, Policy.parse(content, POLICY)


def _add(args: argparse.Namespace) -> None:
    top, content, reviewers = _current()
    if bool(args.login) == bool(args.key):
        raise UsageError(
            "A reviewer has a key or a login.", "Give EMAIL --key FILE, or --login NAME."
        )
    if args.login:
        store.write(top, POLICY, setup.with_login(_policy(top)[0], args.forge, args.login))
        say(f"Added {args.login}, who approves on {FORGES[args.forge]}.", _TAKES_EFFECT)
        return
    signer = Signer(args.name or args.reviewer, ssh.read_public_key(args.key))
    if args.expires:
        signer = replace(signer, options=f'{signer.options},valid-before="{args.expires:%Y%m%d}"')
    if reviewers.holder(signer.key) == signer.name:
        raise UsageError(
            f"{signer.name} is already listed with this key.",
            "To change its expiry, remove it and add it again.",
        )
    store.write(top, REVIEWERS, setup.with_signer(content, signer))
    say(f"Added {signer.name} ({signer.key.fingerprint}).", _TAKES_EFFECT)


def _remove(args: argparse.Namespace) -> None:
    top, content, reviewers = _current()
    name = args.name or args.reviewer or args.login
    stored, policy = _policy(top)
    accounts = [account for account in policy.accounts if account.reviewer == name]
    leaving = reviewers.of(name)
    if args.key:
        codes = {signer.key.code: signer.key.fingerprint for signer in reviewers.signers}
        fingerprint = codes.get(args.key.upper(), args.key)
        if not fingerprint.startswith("SHA256:"):
            fingerprint = ssh.read_public_key(args.key).fingerprint
        leaving = tuple(signer for signer in leaving if signer.key.fingerprint == fingerprint)
    if not (leaving or (accounts and not args.key)):
        raise UsageError(
            f"{name} is not listed{' with that key' if args.key else ''}.",
            "`skillgate reviewer list` shows who is.",
        )
    others = [a for a in policy.accounts if a.approves and a.reviewer != name]
    if leaving == reviewers.signers and not others:
        raise UsageError("That would leave nobody able to sign.", "Add the replacement first.")
    store.write(top, REVIEWERS, setup.without_signers(content, leaving))
    say(*(f"Removed {name} ({signer.key.fingerprint})." for signer in leaving))
    for account in accounts if leaving == reviewers.of(name) else ():
        store.write(top, POLICY, stored := setup.without_account(stored, account))
        say(f"Removed {account.login} on {FORGES[account.forge]}.")
    say(_TAKES_EFFECT)


def _list(args: argparse.Namespace) -> None:
    top, _, reviewers = _current()
    accounts = _policy(top)[1].accounts
    rows = [
        {"name": s.name, "fingerprint": s.key.fingerprint, "valid_before": s.dated("valid-before")}
        for s in reviewers.signers
    ]
    if args.format == "json":
        say_json(reviewers=rows, accounts=[account._asdict() for account in accounts])
        return
    for row, signer in zip(rows, reviewers.signers, strict=True):
        passkey = f"  passkey {signer.key.code} for {signer.key.site}" * bool(signer.key.site)
        until = f"  valid before {row['valid_before']}" if row["valid_before"] else ""
        say(f"{row['name']}  {row['fingerprint']}{passkey}{until}")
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
