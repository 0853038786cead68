"""skillgate revoke"""

import argparse
import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from skillgate.analysis.analyser import ANALYSER
from skillgate.cli import keys, options, output
from skillgate.cli.messages import agrees, on_terminal, say, say_json, warn
from skillgate.cli.status import Done, Result
from skillgate.core.approval import revocation_store, store
from skillgate.core.approval.envelope import Envelope
from skillgate.core.errors import UsageError
from skillgate.core.layout import REVOCATIONS_MARK
from skillgate.core.model import File
from skillgate.core.text import count
from skillgate.repo.branch import Branch
from skillgate.repo.revoking import Accepted, Plan, RevocationDesk
from skillgate.repo.sources.git_tree import GitTree
from skillgate.repo.sources.repository import Repository
from skillgate.repo.sources.worktree import store_worktree


def configure(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("unit", nargs="?", help="a skill or file, by path or folder name")
    what.add_argument("--digest", help="a version, under whatever name it has")
    what.add_argument("--reviewer", metavar="EMAIL", help="this reviewer's approvals")
    what.add_argument("--lift", metavar="ID", help="sign for lifting this revocation")
    parser.add_argument(
        "--at", metavar="REV", help="with a unit: its version there (default: on the base)"
    )
    parser.add_argument(
        "--since", metavar="REV", help="with --reviewer: from this commit on, itself included"
    )
    parser.add_argument(
        "--base",
        metavar="REV",
        help="the branch it is for (default: the remote's default branch, main or master)",
    )
    parser.add_argument("--note", metavar="TEXT", default="", help="what is wrong")
    options.add_key(parser)
    parser.add_argument("--yes", action="store_true", help="sign without asking")
    parser.add_argument("--commit", action="store_true", help="commit it to the present branch")
    parser.add_argument("--push", action="store_true", help="commit it and push it")
    options.add_text_or_json(parser)


def run(args: argparse.Namespace) -> Result:
    if bool(args.reviewer) != bool(args.since):
        raise UsageError("--reviewer and --since go together.", "Give both, or neither.")
    if args.at and not args.unit:
        raise UsageError("--at needs a unit.", "Name the skill or file to revoke.")
    is_json = args.format == "json"
    with Repository(Path.cwd()) as repository:
        top, branch = repository.top, _branch(repository, args)
        with output.progress("Reading the history"):
            desk = RevocationDesk(repository, ANALYSER, args.base, _pending(repository, args))
            plan = _plan(desk, args)
        key = keys.signing_key(args.key or keys.gits_key(repository.setting))
        statement = desk.prepare(plan, desk.reviewer(key.public), args.note)
        if not is_json:
            say(*_described(plan))
        if not (args.yes or (on_terminal() and not is_json and agrees("Sign this?"))):
            if is_json:
                _say_as_json(plan, None)
            warn("Nothing was signed. To sign without being asked, add --yes.")
            return Done(passed=False)

        accepted = desk.accept(plan, Envelope.seal(statement, key))
        for path, content in accepted.files.items():
            store.write(top, path, content)
        tell = warn if is_json else say
        tell(*_signed(plan, accepted, desk.base.name))
        tell(*_deliver(accepted, plan, branch, top, push=args.push))
        if is_json:
            _say_as_json(plan, accepted)
    return Done()


def _plan(desk: RevocationDesk, args: argparse.Namespace) -> Plan:
    if args.lift is not None:
        return desk.plan_lift(args.lift)
    if args.reviewer is not None:
        return desk.plan_reviewer(args.reviewer, args.since or "")
    if args.digest is not None:
        return desk.plan_digest(args.digest)
    return desk.plan_unit(Path(args.unit).as_posix(), args.at)


def _pending(repository: Repository, args: argparse.Namespace) -> list[Envelope]:
    """Return the statements of the working tree, where others may have signed the same lift."""
    if not args.lift:
        return []
    head = GitTree(repository, repository.commit("HEAD"))
    return revocation_store.read(GitTree(repository, store_worktree(repository, head)))


def _branch(repository: Repository, args: argparse.Namespace) -> Branch | None:
    """Return the branch to commit to, if that is asked for. Nothing is signed if there is none."""
    if not (args.commit or args.push):
        return None
    branch = Branch.of(repository, "HEAD", repository.commit("HEAD"))
    if branch is None or (repository.git_dir / "MERGE_HEAD").exists():
        raise UsageError(
            "There is no branch to commit to, or a merge is under way.",
            "Finish any merge, and start a branch with `git switch -c NAME`.",
        )
    if args.push and branch.remote is None:
        raise UsageError(f"{branch.name} has no remote to push to.", "Use --commit instead.")
    return branch


def _deliver(
    accepted: Accepted, plan: Plan, branch: Branch | None, top: Path, *, push: bool
) -> Iterator[str]:
    if branch is None:
        paths = (os.path.relpath(top / path) for path in accepted.files)
        yield "Commit this, and propose it:"
        yield f"  git add --force {shlex.join(paths)} && git commit"
        return
    files = (File.of(path, content) for path, content in accepted.files.items())
    commit = branch.commit(files, "Lift a revocation" if plan.draft.lifts else "Revoke an approval")
    yield f"Committed it to {branch.name}."
    if push:
        branch.push(commit)
        yield f"Pushed it to {branch.remote}."


def _described(plan: Plan) -> Iterator[str]:
    fate = "stand again" if plan.draft.lifts else "fall"
    yield f"{count(len(plan.versions), 'version')} will {fate}{':' if plan.versions else '.'}"
    for unit, digest, commit, through in plan.versions:
        why = f", a step from {_short(through)}" if through else ""
        yield f"  {unit.path}  {_short(digest)}  from commit {commit[:12]}{why}"
    if plan.replacements:
        yield "An agent will load in their place:"
    for unit, digest, commit in plan.replacements:
        if digest:
            restore = shlex.join(
                ["git", "restore", "--source", commit[:12], "--", f":/{unit.path}"]
            )
            yield f"  {unit.path}  {_short(digest)}  To put it back here: {restore}"
        else:
            yield f"  {unit.path}  nothing: it has no good version, so it is withdrawn"
    if plan.versions and not (plan.replacements or plan.draft.lifts):
        yield "The branch holds none of them now."
    yield from plan.notices


def _signed(plan: Plan, accepted: Accepted, base: str) -> Iterator[str]:
    what = f"for lifting {plan.draft.lifts}" if plan.draft.lifts else f"revocation {accepted.id}"
    yield f"Signed {what} as {accepted.reviewer}. It counts once it is on {base}."
    if accepted.signatures_missing:
        more = count(accepted.signatures_missing, "more reviewer")
        yield f"It needs {more} to run `skillgate revoke --lift {plan.draft.lifts}` on this branch."
    if REVOCATIONS_MARK in accepted.files:
        yield "From then on, a skillgate that knows no revocations refuses this repository."


def _say_as_json(plan: Plan, accepted: Accepted | None) -> None:
    say_json(
        signed=accepted is not None,
        id=accepted.id if accepted else None,
        lifts=plan.draft.lifts or None,
        signatures_missing=accepted.signatures_missing if accepted else None,
        files=list(accepted.files) if accepted else [],
        versions=[
            {"unit": unit.path, "digest": digest, "commit": commit, "through": through or None}
            for unit, digest, commit, through in plan.versions
        ],
        replacements=[
            {"unit": unit.path, "digest": digest or None, "commit": commit or None}
            for unit, digest, commit in plan.replacements
        ],
        notices=list(plan.notices),
    )


def _short(digest: str) -> str:
    return digest.removeprefix("sha256:")[:12]
