"""skillgate init"""

import argparse
import os
import shlex
from pathlib import Path

from skillgate.cli import keys
from skillgate.cli.messages import on_terminal, question, say
from skillgate.core.approval import ssh
from skillgate.core.approval.reviewers import PublicKey, Signer
from skillgate.core.errors import UsageError
from skillgate.core.layout import GATE, POLICY, REVIEWERS
from skillgate.core.policy.forge import FORGES
from skillgate.repo.reviewers import list_recorder, list_reviewers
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
    parser.add_argument(
        "--recorder",
        metavar="FILE",
        help="a public SSH key of its own that records the reviews on the forge of --ci, so that "
        "they count in `audit` too",
    )


def run(args: argparse.Namespace) -> None:
    if args.recorder and not args.ci:
        raise UsageError(
            "A recorder belongs to a forge.", "Name it with --ci, such as --ci github."
        )
    recorder = ssh.read_public_key(args.recorder) if args.recorder else None
    with Repository(Path.cwd()) as repository:
        top, is_new = repository.top, not has_gate(repository)
        if is_new:
            _set_up(repository, args)
        elif args.reviewer or args.key or args.login or args.hermes_home or not args.ci:
            raise UsageError(
                f"This repository already has a gate, in {GATE}/. It was left as it is.",
                f"Add reviewers with `skillgate reviewer add`, and edit {POLICY} for the rest.",
            )
    workflows = _write_workflows(top, args.ci) if args.ci and (is_new or not recorder) else []
    if recorder:
        workflows += _set_up_recorder(top, args.ci, recorder)
        if not is_new:
            say(_when_the_recorder_counts(top))
    elif args.login:
        say(
            "",
            "`audit` counts a review on the forge only if it is recorded. Before you commit, run:",
            "  ssh-keygen -t ed25519 -N '' -f ~/skillgate-recorder",
            f"  skillgate init --ci {args.ci} --recorder ~/skillgate-recorder.pub",
        )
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


def _set_up_recorder(top: Path, forge: str, key: PublicKey) -> list[Path]:
    from skillgate.repo.forges.actions import workflow

    list_recorder(top, forge, key)
    say(f"Listed {key.fingerprint} as the recorder in {POLICY}.")
    if forge != "github":
        say(
            f"On {FORGES[forge]}, anyone who can push a branch can read the repository's secrets.",
            "So keep the private key elsewhere, and run this there every few minutes:",
            f"  skillgate forge record --forge {forge} --url URL --branch BRANCH --key FILE",
        )
        return []
    action = workflow.action_in_use(top) or workflow.installed_action(forge)
    files = workflow.write_recorder(top, action)
    say(
        f"Wrote {files[0].relative_to(top)}.",
        'In Settings > Environments, make "skillgate-record" and limit it to the gated branch.',
        "Put the private key there, as the secret SKILLGATE_RECORD_KEY, and delete your copy.",
    )
    if action == workflow.PLACEHOLDER:
        say(f"Replace {action} in that file too.")
    return files


def _when_the_recorder_counts(top: Path) -> str:
    if list_reviewers(top).signers:
        return "If the gate is merged already, a reviewer must sign this change with a key."
    return (
        "If the gate is merged already, nobody has a key to sign this change. "
        "Merge it, and from then on give that commit to `skillgate audit --since`."
    )


def _set_up(repository: Repository, args: argparse.Namespace) -> None:
    if args.login and not args.ci:
        raise UsageError("A login belongs to a forge.", "Name it with --ci, such as --ci github.")
    login = Login(args.ci, args.login) if args.login else None
    needs_a_key = not login or args.reviewer or args.key
    signer = _signer(repository, args) if needs_a_key else None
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
