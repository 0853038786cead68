"""skillgate agent doctor"""

import argparse
from dataclasses import asdict
from pathlib import Path

from skillgate.agents import runtimes
from skillgate.agents.review.doctor import examine
from skillgate.agents.runtimes.interface import Check, Home
from skillgate.cli import options
from skillgate.cli.agent import choosing
from skillgate.cli.messages import say, say_json
from skillgate.cli.status import Done, Result
from skillgate.core.errors import FileError
from skillgate.core.model import EnvironmentCheck
from skillgate.hermes import write_approval
from skillgate.report import json as json_report


def doctor_options(parser: argparse.ArgumentParser) -> None:
    options.add_text_or_json(parser)


def doctor(args: argparse.Namespace) -> Result:
    runtime, named = choosing.meant(args)
    kind = runtimes.home_type(runtime)
    try:
        first = choosing.active(args)
    except FileError as error:
        environment: tuple[EnvironmentCheck, ...] = (
            write_approval.check(named, args.profile).as_check(),
        )
        homes = [(args.profile, named, [Check("home", "problem", error.cause, error.cure)])]
    else:
        environment = first.environment()
        homes = [(first.profile, first.path, examine(first))]
        homes += (_profile(kind, path) for path in choosing.other_homes(args, first))
        homes += ((None, h.path, examine(h)) for h in choosing.other_runtimes(args, first))
    passed = all(check.state != "problem" for _, _, checks in homes for check in checks)
    if args.format == "json":
        say_json(
            verdict="pass" if passed else "hold",
            **json_report.environment(environment),
            profiles=[
                {"profile": name, "home": path and str(path), "checks": list(map(asdict, checks))}
                for name, path, checks in homes
            ],
        )
    else:
        for number, (name, path, checks) in enumerate(homes):
            say(*[""] * bool(number), f"{f'Profile {name}: ' if name else ''}{path or kind.title}")
            for check in checks:
                say(f"  {check.state:<8} {check.name:<22} {check.detail}")
                say(*(f"{'':<36}{item}" for item in check.items))
                say(*[f"{'':<34}Fix: {check.fix}"] * bool(check.fix))
    return Done(passed)


def _profile(kind: type[Home], path: Path) -> tuple[str | None, Path | None, list[Check]]:
    try:
        return (home := kind(path)).profile, path, examine(home)
    except FileError as error:
        return path.name, path, [Check("home", "problem", error.cause, error.cure)]
