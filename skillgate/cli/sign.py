"""skillgate sign"""

import argparse
import os
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from skillgate.approval.ssh import SigningKey
from skillgate.cli import HOLD, PASS, keys, options, output
from skillgate.cli.messages import on_terminal, say, warn
from skillgate.errors import SigningError, UsageError
from skillgate.gate.repository import Inspection, Request
from skillgate.gate.signing import Signatory, restore_approvals, uncommitted_files
from skillgate.layout import APPROVALS
from skillgate.model import Decision, Judgement, Report, Review
from skillgate.report.wording import in_reading_order
from skillgate.sources.git import Selector
from skillgate.sources.repository import Repository

_Choice = tuple[Review, Decision, str]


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
            inspection = Inspection(repository, request)
            report = inspection.report
        if inspection.no_diff:
            raise SigningError("There is no diff to sign.", " ".join(inspection.no_diff))
        restored = restore_approvals(inspection)
        say(*(f"Put back {path}" for path in restored))
        candidates = report.changes if args.reject else _held(report)
        if not (candidates or args.change):
            say("No change is waiting for a signature.")
            written, left = 0, 0
        else:
            key = keys.signing_key(args.key or repository.setting("user.signingkey"))
            written, left = _sign(inspection, candidates, key, args)
        if written or restored:
            _say_how_to_commit(repository)
    return HOLD if left else PASS


def _held(report: Report) -> tuple[Judgement, ...]:
    return tuple(judged for judged in in_reading_order(report) if not judged.verdict.passed)


def _sign(
    inspection: Inspection,
    candidates: tuple[Judgement, ...],
    key: SigningKey,
    args: argparse.Namespace,
) -> tuple[int, int]:
    """How many decisions were recorded, and how many changes were left without one."""
    signatory = Signatory(inspection, key)
    wanted = Decision.REJECT if args.reject else Decision.APPROVE
    choices: Iterator[_Choice | None]
    if args.change:
        choices = iter(_named(inspection.report, signatory, args.change, wanted, args.note))
    elif on_terminal():
        choices = _asked(inspection, signatory, candidates, wanted, args.note)
    else:
        raise UsageError(
            "There is no terminal on which to show the changes and ask.",
            "Read the report of `skillgate check`, then name what you reviewed with --change ID.",
        )
    written = left = 0
    for choice in choices:
        if choice is None:
            left += 1
            continue
        review, decision, note = choice
        path = signatory.record(review, decision, note)
        written += 1
        verb = "Approved" if decision is Decision.APPROVE else "Rejected"
        say(f"{verb} {review.change.unit.path} as {signatory.name}.", f"  Wrote {path}")
        uncommitted = uncommitted_files(inspection, review.change)
        say(*(f"  It covers the uncommitted {name}" for name in uncommitted))
    return written, left


def _named(
    report: Report, signatory: Signatory, ids: list[str], decision: Decision, note: str
) -> list[_Choice]:
    """Every id is checked before anything is signed."""
    by_id = {judgement.review.change.id: judgement for judgement in report.changes}
    choices = []
    for change_id in dict.fromkeys(ids):
        if change_id not in by_id:
            raise SigningError(
                f"No change has the id {change_id}: the content or the base is not what it was.",
                "Run `skillgate check` again, review what it shows, and use the id from there.",
            )
        judgement = by_id[change_id]
        if objection := signatory.objection(judgement, decision):
            raise SigningError(f"{judgement.review.change.unit.path} cannot be signed.", objection)
        choices.append((judgement.review, decision, note))
    return choices


def _asked(
    inspection: Inspection,
    signatory: Signatory,
    candidates: tuple[Judgement, ...],
    wanted: Decision,
    note: str,
) -> Iterator[_Choice | None]:
    from skillgate.cli.prompt import ask

    for judgement in candidates:
        whole = judgement.review
        if objection := signatory.objection(judgement, wanted):
            warn(f"Skipped {whole.change.unit.path}. {objection}")
            yield None
        elif wanted is Decision.APPROVE and signatory.name in judgement.verdict.signed:
            say(f"You have already approved {whole.change.unit.path}.")
        else:
            step = signatory.remaining_step(judgement)
            answer = ask(_alone(inspection, judgement, step))
            if answer.decision is Decision.APPROVE and (
                objection := signatory.objection(judgement, Decision.APPROVE)
            ):
                warn(f"Not signed. {objection}")
                yield None
            else:
                yield (step, answer.decision, answer.note or note) if answer.decision else None


def _alone(inspection: Inspection, judgement: Judgement, step: Review) -> Report:
    """The report of one change, or of its last step."""
    report = inspection.report
    notices = []
    if step is not judgement.review:
        report = replace(report, before="the last signed state")
        notices.append("This is only the step since the last signature.")
    if uncommitted := uncommitted_files(inspection, step.change):
        notices.append(f"A signature would cover the uncommitted {', '.join(uncommitted)}.")
    changes = (Judgement(step, judgement.verdict),)
    return replace(report, changes=changes, notices=(*report.notices, *notices), sign_command=())


def _say_how_to_commit(repository: Repository) -> None:
    folder = shlex.quote(os.path.relpath(repository.top / APPROVALS))
    # --force, because a rule such as *.json in .gitignore must not leave an approval behind.
    flags = "--force --sparse" if repository.setting("core.sparseCheckout") == "true" else "--force"
    say("", "Commit this with the change:", f"  git add {flags} {folder} && git commit")
