"""skillgate sign"""

import argparse
import os
import shlex
from pathlib import Path

from skillgate.approval.ssh import SigningKey
from skillgate.cli import HOLD, PASS, deciding, keys, options, output
from skillgate.cli.messages import say, warn
from skillgate.errors import SigningError
from skillgate.gate.case import Case
from skillgate.gate.desk import RepositoryDesk
from skillgate.gate.repository import Inspection, Request
from skillgate.layout import APPROVALS
from skillgate.model import Decision
from skillgate.sources.git import Selector
from skillgate.sources.repository import Repository


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_selectors(parser)
    options.add_decision(
        parser, "sign these changes without asking; the ids are in the report of `check`"
    )
    parser.add_argument("--reject", action="store_true", help="record a rejection")


def run(args: argparse.Namespace) -> int:
    selector = Selector(args.base, args.head, args.staged, args.patch)
    with Repository(Path.cwd()) as repository:
        with output.progress("Reviewing the change"):
            request = Request(selector, args.author, args.hermes_home, args.profile)
            desk = RepositoryDesk(inspection := Inspection(repository, request))
            cases = desk.cases()
        if inspection.no_diff:
            raise SigningError("There is no diff to sign.", " ".join(inspection.no_diff))
        restored = desk.restore_approvals()
        say(*(f"Put back {path}" for path in restored))
        waiting = [case for case in cases if args.reject or not case.judgement.verdict.passed]
        decided = []
        if waiting or args.change:
            key = keys.signing_key(args.key or repository.setting("user.signingkey"))
            decided = _decide(deciding.with_ids(cases, args.change) or waiting, key, args)
        else:
            say("No change is waiting for a signature.")
        if restored or any(decided):
            _say_how_to_commit(repository)
    return PASS if all(decided) else HOLD


def _decide(cases: list[Case], key: SigningKey, args: argparse.Namespace) -> list[bool]:
    name = cases[0].desk.reviewer(key.public)
    wanted = Decision.REJECT if args.reject else Decision.APPROVE
    if args.change:
        deciding.sign(cases, key, wanted, args.note)
        return [True]
    deciding.require_terminal("skillgate check")
    decided = []
    for case in cases:
        if objection := case.objection(name, wanted):
            warn(f"Skipped {case.change.unit.path}. {objection}")
            decided.append(False)
        elif not args.reject and name in case.judgement.verdict.signed:
            say(f"You have already approved {case.change.unit.path}.")
        else:
            decided.append(deciding.ask(case, key, args.note))
    return decided


def _say_how_to_commit(repository: Repository) -> None:
    folder = shlex.quote(os.path.relpath(repository.top / APPROVALS))
    # --force, because a rule such as *.json in .gitignore must not leave an approval behind.
    flags = "--force --sparse" if repository.setting("core.sparseCheckout") == "true" else "--force"
    say("", "Commit this with the change:", f"  git add {flags} {folder} && git commit")
