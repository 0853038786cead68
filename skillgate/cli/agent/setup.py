"""skillgate agent install, uninstall"""

import argparse
import shlex
from pathlib import Path

from skillgate.agents.enforce.gate import is_installed, opened
from skillgate.agents.ledger.records import NOTED, Ledger
from skillgate.agents.review import adoption, doctor
from skillgate.agents.runtimes import attachment
from skillgate.agents.runtimes.interface import Home
from skillgate.cli import HOLD, PASS, options
from skillgate.cli.agent import choosing
from skillgate.cli.messages import say, warn
from skillgate.core.errors import UsageError
from skillgate.core.model import Unit, UnitType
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


def install(args: argparse.Namespace) -> int:
    home = _with_projects(choosing.active(args), args)
    files = attachment.plan(home)
    adopted = _adopt(home, args)
    home.save_projects()
    backup = attachment.attach(home, files)
    home = type(home)(home.path)  # with the settings as they are now
    drift = adoption.finish(home)
    say(f"skillgate {'now' if files or adopted else 'already'} guards {home.path}.")
    say(*(f"  Project: {project}" for project in home.projects))
    if adopted:
        skills = sum(unit.type is UnitType.SKILL for unit in adopted)
        loose = sum(unit.type is UnitType.SUPPORT and unit not in NOTED for unit in adopted)
        others = f" and {count(loose, 'other file')}" if loose else ""
        say(f"  Adopted {count(skills, 'skill')}{others} as they are, without review.")
    if backup:
        say(
            f"  Turned on {home.hook.turns_on} in {home.hook.settings}.",
            f"  Its backup is {backup}.",
        )
    if files:
        say("  Restart the agent, and any gateway, so that it loads the guard.")
    if drift:
        say(f"  {count(len(drift), 'change')} on disk will be held. To keep them, add --adopt.")
    say(f"Policy: {home.state / 'policy.toml'}", f"Next: {shlex.join(home.command)} doctor")
    checks = doctor.examine(home)
    say(*(check.detail for check in checks if check.name in ("shared", "state")))
    if not (args.reviewer or args.key) and not Ledger.read(home.state).has_places:
        say(f"To guard its hooks, scripts and instructions too, run: {home.install_command}")
    problems = [check for check in checks if check.state == "problem"]
    for problem in problems:
        warn(f"problem: {problem.detail}", problem.fix)
    return HOLD if problems else PASS


def _with_projects(home: Home, args: argparse.Namespace) -> Home:
    """An install that only repairs the hook signs nothing, so it takes on no project."""
    for project in args.project:
        if not project.is_dir():
            raise UsageError(f"There is no folder {project}.", "Name a project with --project.")
    signs = args.key or args.reviewer or args.adopt or not is_installed(home.path)
    added = args.project or (home.projects_here() if signs else [])
    return home.with_projects([*home.projects, *added]) if added else home


def _adopt(home: Home, args: argparse.Namespace) -> dict[Unit, str]:
    """A second install repairs the hook. It needs a reviewer only to change who or what counts."""
    fresh = not is_installed(home.path)
    if not (fresh or args.adopt or args.reviewer or args.key or args.reviewers or args.project):
        return {}
    if not (name := args.reviewer or choosing.git_setting("user.email")):
        raise UsageError(
            "The guard needs a first reviewer and their SSH key.",
            "Give --reviewer EMAIL --key FILE. To make a key, run `skillgate reviewer keygen`.",
        )
    key = choosing.key(args)
    if fresh:
        return adoption.begin(home, name, key, args.reviewers)
    adoption.check_reviewer(home, name, key)
    if args.reviewers:
        adoption.move_reviewers(home, name, key, args.reviewers)
    if args.adopt:
        return adoption.again(home, name, key)
    earlier = type(home)(home.path).projects
    return adoption.extend(home, name, key, [each for each in home.projects if each not in earlier])


def uninstall(args: argparse.Namespace) -> int:
    home = choosing.active(args)
    if args.project:
        if unknown := [project for project in args.project if project not in home.projects]:
            raise UsageError(f"{home.path} does not guard {unknown[0]}.", "Name its top folder.")
        home.with_projects(p for p in home.projects if p not in args.project).save_projects()
        say(*(f"skillgate no longer guards {project}." for project in args.project))
        return PASS
    if not attachment.detach(home):
        say(f"skillgate does not guard {home.path}.")
        return PASS
    say(f"skillgate no longer guards {home.path}. Restart the agent to unload it.")
    if is_installed(home.path):
        with opened(home, read_only=True) as gate:
            waiting = count(len(gate.ledger.pending()), "waiting change")
        say(f"The ledger and its {waiting} are still in {home.state}.")
    return PASS
