"""skillgate sign"""

import argparse
import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from skillgate import api
from skillgate.cli import deciding, keys, options, output, reader
from skillgate.cli.messages import agrees, on_terminal, say
from skillgate.cli.status import Done, Result
from skillgate.core.approval.desk import Case, Choice
from skillgate.core.approval.ssh import SigningKey
from skillgate.core.errors import SigningError, UsageError
from skillgate.core.layout import APPROVALS
from skillgate.core.model import Decision
from skillgate.core.text import some
from skillgate.repo.delivery import Delivery
from skillgate.repo.desk import RepositoryDesk
from skillgate.repo.inspection import Inspection
from skillgate.repo.sources.repository import Repository

if TYPE_CHECKING:
    from skillgate.repo.branch import Branch


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_selectors(parser)
    options.add_fetch(parser)
    options.add_decision(
        parser, "sign these changes without asking; the ids are in the report of `check`"
    )
    options.add_afterwards(parser)
    options.add_publisher_root(parser)
    reader.add_arguments(parser)
    parser.add_argument("--reject", action="store_true", help="record a rejection")
    parser.add_argument(
        "--ahead",
        action="store_true",
        help="for a fork that you cannot push to: the approval goes on your own branch, to be "
        "merged before the change",
    )
    parser.add_argument("--commit", action="store_true", help="commit the approval without asking")
    parser.add_argument("--push", action="store_true", help="commit it and push it without asking")


def run(args: argparse.Namespace) -> Result:
    request = options.request_of(args)
    with Repository(Path.cwd()) as repository:
        with output.progress("Reviewing the change"):
            inspection = Inspection(repository, request, api.advisers())
            desk = _desk(inspection, args)
            cases = desk.named(args.change) if args.change else desk.cases()
        if inspection.no_diff:
            raise SigningError("There is no diff to sign.", " ".join(inspection.no_diff))
        _ = repository.top  # A bare repository is refused here, before anything is asked.
        desk.ahead_of = inspection.base.commit if args.ahead else ""
        restored = desk.restore_approvals()

        waiting = [case for case in cases if args.reject or not case.judgement.verdict.passed]
        all_decided = True
        if waiting or args.change:
            key = keys.signing_key(args.key or keys.gits_key(repository.setting))
            all_decided = _decide(deciding.with_ids(cases, args.change) or waiting, key, args)
        else:
            say("No change is waiting for a signature.")

        delivery = Delivery(inspection, desk)
        if written := delivery.write():
            for path in restored:
                say(f"Put back {path}")
            if written[-1] not in restored:
                say(f"Wrote {written[-1]}")
            for path in desk.uncommitted:
                say(f"It covers the uncommitted {path}")
            _commit_and_push(delivery, args)
            if args.ahead:
                say(f"It counts once it is on {inspection.base.name}.")
    return Done(all_decided)


def _desk(inspection: Inspection, args: argparse.Namespace) -> RepositoryDesk:
    if not (args.adopted or args.landed):
        return RepositoryDesk(inspection)
    from skillgate.repo.history.afterwards import AfterwardsDesk

    return AfterwardsDesk(inspection, args.adopted, args.landed, args.since)


def _decide(cases: list[Case], key: SigningKey, args: argparse.Namespace) -> bool:
    """Sign the changes that were named, or ask about them. Return whether all were decided."""
    reviewer = cases[0].desk.reviewer(key.public)
    if args.change:
        decision = Decision.REJECT if args.reject else Decision.APPROVE
        deciding.sign([Choice(case, decision) for case in cases], key, args.note)
        return True

    report_command = ["skillgate", "check"]
    if args.fetch:
        report_command.append("--fetch")
    if args.adopted:
        report_command += ["--adopted", *args.adopted]
    if args.landed:
        report_command += ["--landed", args.landed]
    deciding.require_terminal(shlex.join(report_command))

    approved, undecided = [], []
    for case in cases:
        if reviewer in case.judgement.verdict.signed and not args.reject:
            approved.append(case.change.unit.path)
        else:
            undecided.append(case)
    if approved:
        say(f"You have already approved {some(approved)}.")
    return deciding.ask(undecided, key, args.note, reader.chosen(args))


def _commit_and_push(delivery: Delivery, args: argparse.Namespace) -> None:
    """Commit and push what was written, as far as the flags or the reviewer's answers allow."""
    by_flag = args.commit or args.push
    may_ask = on_terminal() and not by_flag
    branch = delivery.find_branch() if by_flag or may_ask else None
    if not (branch and _wants_commit(branch, args)):
        how = "on its own" if args.ahead else "with the change"
        _say_how_to_commit(delivery.inspection.repository, how)
        if by_flag:
            raise UsageError(
                "The approval was written, and not committed.",
                "That needs a branch that holds the whole change and that no other working tree "
                "has checked out. Pushing needs a remote, and a remote branch needs --push.",
            )
        return

    commit = delivery.commit(branch)
    wants_push = args.push or not branch.is_local
    if branch.is_local:
        say(f"Committed it to {branch.name}.")
        if may_ask and branch.remote:
            wants_push = agrees(f"Push {branch.name} to {branch.remote}?")
    if wants_push:
        branch.push(commit)
        say(f"Pushed it to {branch.remote}.")
    delivery.remove_copies(branch)


def _wants_commit(branch: "Branch", args: argparse.Namespace) -> bool:
    """Return whether to commit. With neither --commit nor --push, the reviewer is asked."""
    if args.push:
        return branch.remote is not None
    if branch.is_local:
        return args.commit or agrees(f"Commit it to {branch.name}?")
    # A commit for a remote branch is on no branch at all until it is pushed.
    if args.commit or branch.remote is None:
        return False
    return agrees(f"Commit it and push it to {branch.name}?")


def _say_how_to_commit(repository: Repository, how: str) -> None:
    folder = shlex.quote(os.path.relpath(repository.top / APPROVALS))
    # --force, because a rule such as *.json in .gitignore must not leave an approval behind.
    flags = "--force --sparse" if repository.setting("core.sparseCheckout") == "true" else "--force"
    say("", f"Commit this {how}:", f"  git add {flags} {folder} && git commit")
