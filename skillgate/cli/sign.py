"""skillgate sign"""

import argparse
import os
import shlex
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING

from skillgate import api
from skillgate.cli import deciding, keys, options, output, reader
from skillgate.cli.messages import agrees, on_terminal, say
from skillgate.cli.status import Done, Result
from skillgate.core.approval import store
from skillgate.core.approval.desk import Case, Choice
from skillgate.core.approval.ssh import SigningKey
from skillgate.core.errors import SigningError, UsageError
from skillgate.core.layout import APPROVALS
from skillgate.core.model import Decision, File
from skillgate.core.text import some
from skillgate.repo.desk import RepositoryDesk
from skillgate.repo.inspection import Inspection, Request
from skillgate.repo.sources.git import Selector
from skillgate.repo.sources.repository import Repository

if TYPE_CHECKING:
    from skillgate.repo.branch import Branch


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_selectors(parser)
    options.add_decision(
        parser, "sign these changes without asking; the ids are in the report of `check`"
    )
    options.add_afterwards(parser)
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
    selector = Selector(args.base, args.head, args.staged, args.patch)
    with Repository(Path.cwd()) as repository:
        with output.progress("Reviewing the change"):
            request = Request(selector, args.author, args.hermes_home, args.profile)
            desk = _desk(inspection := Inspection(repository, request, api.advisers()), args)
            cases = desk.named(args.change) if args.change else desk.cases()
        if inspection.no_diff:
            raise SigningError("There is no diff to sign.", " ".join(inspection.no_diff))
        desk.ahead_of = inspection.base.commit if args.ahead else ""
        top = repository.top  # A bare repository is refused before anything is asked.
        say(*(f"Put back {path}" for path in desk.restore_approvals()))
        waiting = [case for case in cases if args.reject or not case.judgement.verdict.passed]
        is_whole = True
        if waiting or args.change:
            key = keys.signing_key(args.key or repository.setting("user.signingkey"))
            is_whole = _decide(deciding.with_ids(cases, args.change) or waiting, key, args)
        else:
            say("No change is waiting for a signature.")
        for path, content in desk.files.items():
            store.write(top, path, content)
        if desk.files:
            say(*(f"Wrote {path}" for path in list(desk.files)[-1:] if waiting or args.change))
            say(*(f"It covers the uncommitted {path}" for path in desk.uncommitted))
            _deliver(inspection, desk, args)
            say(*[f"It counts once it is on {inspection.base.name}."] * args.ahead)
    return Done(is_whole)


def _desk(inspection: Inspection, args: argparse.Namespace) -> RepositoryDesk:
    if not (args.adopted or args.landed):
        return RepositoryDesk(inspection)
    from skillgate.repo.history.afterwards import AfterwardsDesk

    return AfterwardsDesk(inspection, args.adopted, args.landed, args.since)


def _decide(cases: list[Case], key: SigningKey, args: argparse.Namespace) -> bool:
    """Whether every change was decided."""
    name = cases[0].desk.reviewer(key.public)
    wanted = Decision.REJECT if args.reject else Decision.APPROVE
    if args.change:
        deciding.sign([Choice(case, wanted) for case in cases], key, args.note)
        return True
    again = [
        *["--adopted", *args.adopted] * bool(args.adopted),
        *["--landed", args.landed] * bool(args.landed),
    ]
    deciding.require_terminal(shlex.join(["skillgate", "check", *again]))
    done = [] if args.reject else [c for c in cases if name in c.judgement.verdict.signed]
    say(*[f"You have already approved {some([c.change.unit.path for c in done])}."] * bool(done))
    rest = [case for case in cases if not any(case is other for other in done)]
    return deciding.ask(rest, key, args.note, reader.chosen(args))


def _deliver(inspection: Inspection, desk: RepositoryDesk, args: argparse.Namespace) -> None:
    """Commit and push what was written, as far as the reviewer wants."""
    repository, asking = inspection.repository, on_terminal() and not (args.commit or args.push)
    branch = _branch(inspection, desk) if asking or args.commit or args.push else None
    if branch and not branch.is_local:  # A commit that is not pushed would be on no branch.
        commit = push = args.push or (asking and agrees(f"Commit it and push it to {branch.name}?"))
    else:
        commit = args.commit or args.push or (branch and agrees(f"Commit it to {branch.name}?"))
        push = args.push
    if not (branch and commit and (branch.remote or not push)):
        _say_how_to_commit(repository, "on its own" if desk.ahead_of else "with the change")
        if args.commit or args.push:
            raise UsageError(
                "The approval was written, and not committed.",
                "That needs a branch that holds the whole change and that no other working tree "
                "has checked out. Pushing needs a remote, and a remote branch needs --push.",
            )
        return
    made = branch.commit(starmap(File.of, desk.files.items()), "Record a review")
    say(*[f"Committed it to {branch.name}."] * branch.is_local)
    if push or (asking and branch.remote and agrees(f"Push {branch.name} to {branch.remote}?")):
        branch.push(made)
        say(f"Pushed it to {branch.remote}.")
    if not branch.checkout:  # Left here, they would stand in the way of a later pull.
        tracked = repository.line("ls-files", "--", *desk.files).splitlines()
        for path in desk.files.keys() - set(tracked):
            (repository.top / path).unlink()


def _branch(inspection: Inspection, desk: RepositoryDesk) -> "Branch | None":
    from skillgate.repo.branch import Branch

    repository, tip = inspection.repository, inspection.proposal.head
    if tip is None or desk.uncommitted or (repository.git_dir / "MERGE_HEAD").exists():
        return None
    revision = inspection.request.selector.head or "HEAD"
    if desk.ahead_of:
        revision, tip = "HEAD", repository.commit("HEAD")
    branch = Branch.of(repository, revision, tip)
    return branch if branch and branch.checkout in (None, repository.top) else None


def _say_how_to_commit(repository: Repository, how: str) -> None:
    folder = shlex.quote(os.path.relpath(repository.top / APPROVALS))
    # --force, because a rule such as *.json in .gitignore must not leave an approval behind.
    flags = "--force --sparse" if repository.setting("core.sparseCheckout") == "true" else "--force"
    say("", f"Commit this {how}:", f"  git add {flags} {folder} && git commit")
