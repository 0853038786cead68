"""skillgate agent install, uninstall"""

import argparse
import shlex
from pathlib import Path

from skillgate.agents import doctor
from skillgate.agents.disk.drift import publish
from skillgate.agents.ledger import adoption
from skillgate.agents.ledger.guarded import NOTED, is_installed, opened
from skillgate.agents.runtimes import attachment
from skillgate.agents.runtimes.interface import PLUGIN, Site
from skillgate.cli import HOLD, PASS, options
from skillgate.cli.agent import choosing
from skillgate.cli.messages import say, warn
from skillgate.errors import UsageError
from skillgate.model import Unit, UnitType
from skillgate.text import count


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


def install(args: argparse.Namespace) -> int:
    site = choosing.active(args)
    files = attachment.plan(site)
    # A guard that is attached already can still be repaired, and the problem is reported below.
    if not (site.home / PLUGIN).is_dir() and (shared := next(doctor.shared_folders(site), None)):
        raise UsageError(shared.detail, shared.fix)
    adopted = _adopt(site, args)
    backup = attachment.attach(site, files)
    site = Site.at(site.runtime, site.home)
    with opened(site) as gate:
        gate.ledger.runtime = site.runtime
        gate.clear_litter()
        publish(gate)
        drift = gate.drift()

    say(f"skillgate {'now' if files or adopted else 'already'} guards {site.home}.")
    if adopted:
        skills = sum(unit.type is UnitType.SKILL for unit in adopted)
        loose = sum(unit.type is UnitType.SUPPORT and unit not in NOTED for unit in adopted)
        others = f" and {count(loose, 'other file')}" if loose else ""
        say(f"  Adopted {count(skills, 'skill')}{others} as they are, without review.")
    if backup:
        what = "the plugin and skills.write_approval" if site.hermes else "the hooks"
        say(f"  Turned on {what} in {attachment.of(site).settings}.", f"  Its backup is {backup}.")
    if files:
        say("  Restart the agent, and any gateway, so that it loads the guard.")
    if drift:
        say(f"  {count(len(drift), 'change')} on disk will be held. To keep them, add --adopt.")
    say(f"Policy: {site.state / 'policy.toml'}", f"Next: {shlex.join(site.command)} doctor")
    problems = [check for check in doctor.examine(site) if check.state == "problem"]
    for problem in problems:
        warn(f"problem: {problem.detail}", problem.fix)
    return HOLD if problems else PASS


def _adopt(site: Site, args: argparse.Namespace) -> dict[Unit, str]:
    """A second install repairs the hook. It needs a reviewer only to change who or what counts."""
    fresh = not is_installed(site.home)
    if not (fresh or args.adopt or args.reviewer or args.reviewers):
        return {}
    if not (name := args.reviewer or choosing.git_setting("user.email")):
        raise UsageError(
            "The guard needs a first reviewer and their SSH key.",
            "Give --reviewer EMAIL --key FILE. To make a key, run `skillgate reviewer keygen`.",
        )
    key = choosing.key(args)
    if fresh:
        return adoption.begin(site, name, key, args.reviewers)
    adoption.check_reviewer(site, name, key)
    if args.reviewers:
        adoption.move_reviewers(site, name, key, args.reviewers)
    return adoption.again(site, name, key) if args.adopt else {}


def uninstall(args: argparse.Namespace) -> int:
    site = choosing.active(args)
    if not attachment.detach(site):
        say(f"skillgate does not guard {site.home}.")
        return PASS
    say(f"skillgate no longer guards {site.home}. Restart the agent to unload it.")
    if is_installed(site.home):
        with opened(site, read_only=True) as gate:
            waiting = count(len(gate.ledger.pending()), "waiting change")
        say(f"The ledger and its {waiting} are still in {site.state}.")
    return PASS
