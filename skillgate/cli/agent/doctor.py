"""skillgate agent doctor"""

import argparse
from collections.abc import Iterator
from dataclasses import asdict

from skillgate.agents.review.doctor import Examination, examine_all
from skillgate.agents.seal.running import trial
from skillgate.cli import options
from skillgate.cli.agent import choosing
from skillgate.cli.messages import say, say_json
from skillgate.hermes import write_approval
from skillgate.report import json as json_report


def doctor_options(parser: argparse.ArgumentParser) -> None:
    options.add_text_or_json(parser)


def doctor(args: argparse.Namespace) -> Examination:
    selection = choosing.selection(args)
    found = examine_all(selection)
    if found.active:
        found.homes[0].checks.append(trial())
    if args.format == "text":
        say(*_lines(found))
        return found
    if found.active:
        environment = found.active.environment()
    else:
        environment = (write_approval.check(selection.meant()[1], args.profile).as_check(),)
    say_json(
        verdict="pass" if found.passed else "hold",
        **json_report.environment(environment),
        profiles=[
            {"profile": profile, "home": path and str(path), "checks": list(map(asdict, checks))}
            for profile, path, checks in found.homes
        ],
    )
    return found


def _lines(found: Examination) -> Iterator[str]:
    for number, (profile, path, checks) in enumerate(found.homes):
        if number:
            yield ""
        where = str(path or found.title)
        yield f"Profile {profile}: {where}" if profile else where
        for check in checks:
            yield f"  {check.state:<8} {check.name:<22} {check.detail}"
            yield from (f"{'':<36}{item}" for item in check.items)
            if check.fix:
                yield f"{'':<34}Fix: {check.fix}"
