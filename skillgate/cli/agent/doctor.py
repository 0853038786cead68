"""skillgate agent doctor"""

import argparse
from dataclasses import asdict
from pathlib import Path

from skillgate.agents.doctor import Check, examine, skills_approval
from skillgate.agents.runtimes.interface import Site
from skillgate.cli import HOLD, PASS, options
from skillgate.cli.agent import choosing
from skillgate.cli.messages import say, say_json
from skillgate.errors import HermesError
from skillgate.hermes import write_approval
from skillgate.report import json as json_report


def doctor_options(parser: argparse.ArgumentParser) -> None:
    options.add_text_or_json(parser)


def doctor(args: argparse.Namespace) -> int:
    home = Path(args.home).expanduser() if args.home else None
    try:
        first = choosing.active(args)
    except HermesError as error:
        homes = [(args.profile, home, [Check("home", "problem", error.cause, error.cure)])]
    else:
        homes = [(first.profile, first.home, examine(first))]
        homes += map(_profile, choosing.other_homes(args, first))
    if args.runtime == "claude-code":
        setting = skills_approval(first)
    else:
        setting = write_approval.check(home, args.profile)
    passed = all(check.state != "problem" for _, _, checks in homes for check in checks)
    if args.format == "json":
        say_json(
            verdict="pass" if passed else "hold",
            write_approval=json_report.write_approval(setting),
            profiles=[
                {"profile": name, "home": path and str(path), "checks": list(map(asdict, checks))}
                for name, path, checks in homes
            ],
        )
    else:
        for number, (name, path, checks) in enumerate(homes):
            say(*[""] * bool(number), f"{f'Profile {name}: ' if name else ''}{path or 'Hermes'}")
            for check in checks:
                say(f"  {check.state:<8} {check.name:<22} {check.detail}")
                say(*[f"{'':<34}Fix: {check.fix}"] * bool(check.fix))
    return PASS if passed else HOLD


def _profile(home: Path) -> tuple[str | None, Path | None, list[Check]]:
    try:
        site = Site.at("hermes", home)
        return site.profile, home, examine(site)
    except HermesError as error:
        return home.name, home, [Check("home", "problem", error.cause, error.cure)]
