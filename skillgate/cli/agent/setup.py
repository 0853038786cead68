"""skillgate agent install, uninstall"""

import argparse
import shlex
from collections.abc import Iterator
from pathlib import Path

from skillgate.agents.enforce.opening import read_ledger
from skillgate.agents.ledger.storage import is_installed
from skillgate.agents.ledger.units import NOTED
from skillgate.agents.review import installing
from skillgate.agents.review.installing import Installed, Request
from skillgate.agents.runtimes import attachment
from skillgate.agents.seal.running import trial
from skillgate.cli import options
from skillgate.cli.agent import choosing
from skillgate.cli.messages import say, warn
from skillgate.core.approval.ssh import SigningKey
from skillgate.core.errors import UsageError
from skillgate.core.model import UnitType
from skillgate.core.text import count


def install_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--reviewer", metavar="EMAIL", help="you (default: Git's user.email)")
    options.add_key(parser)
    parser.add_argument(
        "--reviewers",
        metavar="FILE",
        type=lambda name: Path(name).absolute(),
        help="use this reviewer list, such as one that root owns",
    )
    parser.add_argument(
        "--adopt", action="store_true", help="adopt the skills again, as they are on disk now"
    )
    _add_project(parser, "guard what this project gives the agent (default: the one you are in)")


def uninstall_options(parser: argparse.ArgumentParser) -> None:
    _add_project(parser, "stop guarding only this project")


def _add_project(parser: argparse.ArgumentParser, summary: str) -> None:
    parser.add_argument(
        "--project",
        metavar="DIR",
        type=lambda name: Path(name).expanduser().resolve(),
        action="append",
        default=[],
        help=summary,
    )


def install(args: argparse.Namespace) -> Installed:
    names_a_signer = bool(args.reviewer or args.key)
    request = Request(names_a_signer, args.adopt, args.reviewers, tuple(args.project))
    done = installing.install(choosing.active(args), request, lambda: _signer(args))
    say(*_summary(done))
    for problem in done.problems:
        warn(f"problem: {problem.detail}", problem.fix)
    return done


def _signer(args: argparse.Namespace) -> tuple[str, SigningKey]:
    home = choosing.active(args)
    if is_installed(home.path) and not args.reviewer:
        # The list says whose key this is, whatever address Git has for them.
        key = choosing.key(args)
        holder = read_ledger(home).authority.reviewers.holder(key.public)
        return holder or choosing.git_setting("user.email") or "EMAIL", key
    if not (name := args.reviewer or choosing.git_setting("user.email")):
        raise UsageError(
            "The guard needs a first reviewer and their SSH key.",
            "Give --reviewer EMAIL --key FILE. To make a key, run `skillgate reviewer keygen`.",
        )
    return name, choosing.key(args)


def _summary(done: Installed) -> Iterator[str]:
    home = done.home
    when = "now" if done.changed_the_guard or done.adopted else "already"
    yield f"skillgate {when} guards {home.path}."
    yield from (f"  Project: {project}" for project in home.projects)
    if done.adopted:
        skills = sum(unit.type is UnitType.SKILL for unit in done.adopted)
        loose = sum(unit.type is UnitType.SUPPORT and unit not in NOTED for unit in done.adopted)
        others = f" and {count(loose, 'other file')}" if loose else ""
        yield f"  Adopted {count(skills, 'skill')}{others}, without review."
    if done.backup:
        yield f"  Turned on {home.hook.turns_on} in {home.hook.settings}."
        yield f"  Its backup is {done.backup}."
    if done.changed_the_guard:
        yield "  Restart the agent, and any gateway, so that it loads the guard."
    if done.drift:
        changes = count(len(done.drift), "change")
        yield f"  {changes} on disk will be held. To keep them, add --adopt."
    yield f"Policy: {home.state / 'policy.toml'}"
    yield f"Next: {shlex.join(home.command)} doctor"
    if trial().state == "ok":
        start = shlex.join((*home.command, "run", "--", home.program))
        yield f"Hooks undo a write, and a seal prevents it. Start the agent with: {start}"
    yield from (check.detail for check in done.checks if check.name in ("shared", "state"))
    yield from (f"{c.detail} {c.fix}" for c in done.checks if c.name == "other agent")
    if done.has_unadopted:
        yield f"To guard all else that steers it, run: {home.install_command}"


def uninstall(args: argparse.Namespace) -> None:
    home = choosing.active(args)
    if args.project:
        installing.release_projects(home, args.project)
        say(*(f"skillgate no longer guards {project}." for project in args.project))
        return
    if not attachment.detach(home):
        say(f"skillgate does not guard {home.path}.")
        return
    say(f"skillgate no longer guards {home.path}. Restart the agent to unload it.")
    if is_installed(home.path):
        waiting = count(len(read_ledger(home).records.pending()), "waiting change")
        say(f"The ledger and its {waiting} are still in {home.state}.")
