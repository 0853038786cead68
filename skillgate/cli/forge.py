"""skillgate forge"""

import argparse
import os
from pathlib import Path

from skillgate.analysis.analyser import ANALYSER
from skillgate.cli.messages import say
from skillgate.cli.output import show
from skillgate.cli.status import Result
from skillgate.core.approval.ssh import SigningKey
from skillgate.core.errors import UsageError
from skillgate.core.policy.forge import FORGES
from skillgate.repo.forges.actions.workflow import gated_branch
from skillgate.repo.forges.api import RefusedError
from skillgate.repo.forges.locating import Located, locate
from skillgate.repo.forges.protection import read_protection
from skillgate.repo.forges.recording import record_reviews
from skillgate.repo.sources.repository import Repository
from skillgate.report import protection

_TOKEN = "SKILLGATE_TOKEN"


def configure(parser: argparse.ArgumentParser) -> None:
    verbs = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    check = _add_verb(verbs, "check", "ask the forge, read-only, whether the check is binding")
    check.add_argument("--format", choices=("text", "json"), default="text", help="(default: text)")
    check.set_defaults(verb=_check)
    record = _add_verb(verbs, "record", "record the reviews of merged pull requests, for `audit`")
    record.add_argument("--key", metavar="FILE", required=True, help="the recorder's private key")
    record.set_defaults(verb=_record)


def run(args: argparse.Namespace) -> Result:
    result: Result = args.verb(args)
    return result


def _add_verb(
    verbs: "argparse._SubParsersAction[argparse.ArgumentParser]", name: str, summary: str
) -> argparse.ArgumentParser:
    token = f"The forge's token is read from {_TOKEN}."
    verb = verbs.add_parser(name, help=summary, description=summary, epilog=token)
    verb.add_argument("--forge", choices=FORGES, help="needed unless the host is github.com")
    verb.add_argument("--url", help="the repository's address (default: that of origin)")
    verb.add_argument("--branch", help="the gated branch (default: the default branch)")
    return verb


def _check(args: argparse.Namespace) -> Result:
    (forge, _), branch = _target(args)
    try:
        found = read_protection(forge, branch)
    except RefusedError as error:
        cure = f"Check the address, that {branch} is pushed, and that {_TOKEN} can read them."
        raise UsageError(error.cause, cure) from error
    show(protection.render(found, args.format))
    return found


def _record(args: argparse.Namespace) -> Result:
    (forge, url), branch = _target(args)
    recorded = record_reviews(forge, url, branch, SigningKey.find(args.key), ANALYSER)
    say(*recorded.sentences())
    return recorded


def _target(args: argparse.Namespace) -> tuple[Located, str]:
    """Return the forge and the branch. What the flags leave out comes from this repository."""
    if not (token := os.environ.get(_TOKEN, "").strip()):
        raise UsageError(f"{_TOKEN} is not set.", "Set it to an access token for the forge.")
    url, branch = args.url, args.branch
    if not (url and branch):
        with Repository(Path.cwd()) as repository:
            url = url or repository.setting("remote.origin.url")
            branch = branch or gated_branch(repository)
    if not url:
        raise UsageError("This repository has no remote called origin.", "Give --url.")
    return locate(url, args.forge, token), branch
