"""skillgate init"""

import argparse
import os
import shlex
from pathlib import Path

from skillgate.cli import keys
from skillgate.cli.messages import on_terminal, question, say
from skillgate.core.approval import ssh
from skillgate.core.approval.reviewers import Signer
from skillgate.core.errors import UsageError
from skillgate.core.layout import GATE, POLICY, REVIEWERS
from skillgate.core.policy.forge import FORGES
from skillgate.repo.setup import Login, has_gate, set_up_gate
from skillgate.repo.sources.repository import Repository


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--reviewer", metavar="EMAIL", help="the first reviewer (default: Git's user.email)"
    )
    parser.add_argument(
        "--key", metavar="FILE", help="their public SSH key (default: Git's user.signingkey)"
    )
    parser.add_argument(
        "--login", help="their account on the forge of --ci; alone, it lists a reviewer with no key"
    )
    parser.add_argument(
        "--hermes-home",
        metavar="DIR",
        help="hold every check unless skills.write_approval is on in this Hermes home",
    )
    parser.add_argument("--ci", choices=FORGES, help="also write a workflow that runs the check")


def run(args: argparse.Namespace) -> None:
    with Repository(Path.cwd()) as repository:
        top, is_new = repository.top, not has_gate(repository)
        if is_new:
            _set_up(repository, args)
        elif args.reviewer or args.key or args.login or args.hermes_home or not args.ci:
            raise UsageError(
                f"This repository already has a gate, in {GATE}/. It was left as it is.",
                f"Add reviewers with `skillgate reviewer add`, and edit {POLICY} for the rest.",
            )
    workflows = _write_workflows(top, args.ci) if args.ci else []
    if is_new:
        written = shlex.join(os.path.relpath(path) for path in (top / GATE, *workflows))
        say(
            "",
            "Next, put this on the base branch. Nobody can sign it yet, so an administrator "
            "merges it:",
            f"  git add {written} && git commit -m 'Add skillgate'",
            "Skills that exist by then need no signature. From then on, run `skillgate check`.",
        )


def _write_workflows(top: Path, forge: str) -> list[Path]:
    from skillgate.repo.forges.actions import workflow

    action = workflow.installed_action(forge)
    files = workflow.write(top, forge, action)
    for path in files:
        say(f"Wrote {path.relative_to(top)}.")
    if action == workflow.PLACEHOLDER:
        say(f"Replace {action} with your copy of skillgate and a commit of it.")
    say(
        'In the branch\'s protection, require the status "skillgate".',
        f"`skillgate forge check --forge {forge}` says what else the protection lacks.",
    )
    return files


def _set_up(repository: Repository, args: argparse.Namespace) -> None:
    if args.login and not args.ci:
        raise UsageError("A login belongs to a forge.", "Name it with --ci, such as --ci github.")
    login = Login(args.ci, args.login) if args.login else None
    signer = None if login and not (args.reviewer or args.key) else _signer(repository, args)
    home = args.hermes_home or _ask("The Hermes home to check, such as ~/.hermes (Enter for none)")
    gate = set_up_gate(repository.top, signer, login, home)

    who = f"{signer.name} ({signer.key.fingerprint})" if signer else args.login
    say(f"Wrote {POLICY} and {REVIEWERS}.", f"Reviewer: {who}")
    if gate.hermes_home:
        say(f"Every check will hold unless skills.write_approval is on in {gate.hermes_home}.")
    else:
        say(
            "No Hermes home is named. To hold changes while its skills.write_approval is off,",
            f"set `home` under [hermes] in {POLICY}, or pass --hermes-home DIR to `check`.",
        )


def _signer(repository: Repository, args: argparse.Namespace) -> Signer:
    name = args.reviewer or _ask("The first reviewer's email", repository.setting("user.email"))
    key = args.key or _ask("Their public SSH key file", _default_key(repository))
    if not (name and key):
        raise UsageError(
            "A gate needs a first reviewer and their public SSH key.",
            "Give --reviewer EMAIL --key FILE. To make a key, run `skillgate reviewer keygen`.",
        )
    return Signer(name, ssh.read_public_key(key))


def _default_key(repository: Repository) -> str | None:
    try:
        return keys.gits_key(repository.setting)
    except UsageError as error:
        if not on_terminal():
            raise
        say(error.cause)
        return None


def _ask(prompt: str, default: str | None = None) -> str | None:
    if not on_terminal():
        return default
    return question(f"{prompt} [{default}]:" if default else f"{prompt}:") or default
