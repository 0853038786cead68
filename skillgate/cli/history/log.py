"""skillgate log"""

import argparse
from dataclasses import asdict
from pathlib import Path

from skillgate.analysis.analyser import ANALYSER
from skillgate.cli import options
from skillgate.cli.messages import say, say_json
from skillgate.core.errors import SourceError
from skillgate.core.model import ABSENT, Decision
from skillgate.repo.history.log import Entry, Withdrawal, history, withdrawals
from skillgate.repo.sources.repository import Repository


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("unit", nargs="?", help="only this skill or file, by path or folder name")
    options.add_text_or_json(parser)


def run(args: argparse.Namespace) -> None:
    try:
        opened = Repository(Path.cwd())
    except SourceError as error:
        cure = f"{error.cure} For a guarded agent's ledger, run `skillgate agent log`."
        raise SourceError(error.cause, cure) from error
    with opened as repository:
        unit = args.unit and Path(args.unit).as_posix()
        entries, revocations = history(repository, unit), withdrawals(repository, ANALYSER, unit)
    if args.format == "json":
        say_json(
            approvals=[{"unit": entry.unit, **asdict(entry.approval)} for entry in entries],
            revocations=list(map(_as_dict, revocations)),
        )
    elif entries or revocations:
        for revocation in revocations:
            say(*_revocation_lines(revocation))
        for entry in entries:
            say(*_lines(entry))
    else:
        say(f"Nothing has been signed{f' for {args.unit}' if args.unit else ''}.")


def _lines(entry: Entry) -> list[str]:
    approval = entry.approval
    verb = "approved" if approval.decision is Decision.APPROVE else "rejected"
    step = f"{_short(approval.before)} -> {_short(approval.after)}"
    lines = [
        f"{approval.time or 'unknown time'}  {entry.unit}  {verb} by {approval.reviewer}  {step}"
    ]
    if approval.note:
        lines.append(f"    note: {approval.note}")
    if not approval.valid:
        lines.append(f"    does not verify today: {approval.reason} ({approval.path})")
    return lines


def _as_dict(revocation: Withdrawal) -> dict[str, object]:
    said = revocation.said
    return {
        "id": revocation.id,
        "by": said.reviewer,
        "note": said.note,
        "time": said.time,
        "versions": [{"unit": each.unit.path, "digest": each.digest} for each in said.targets],
        "approvals_of": said.approvals_of or None,
        "since": said.since or None,
        "lifts": said.lifts or None,
        "lifted": revocation.is_lifted,
    }


def _revocation_lines(revocation: Withdrawal) -> list[str]:
    said = revocation.said
    if said.lifts:
        lines = [f"{said.time}  lift of revocation {said.lifts}  signed by {said.reviewer}"]
    else:
        state = "lifted" if revocation.is_lifted else "in force"
        lines = [f"{said.time}  revocation {revocation.id}  by {said.reviewer}  {state}"]
    if said.approvals_of:
        lines.append(f"    the approvals of {said.approvals_of}, from {said.since[:12]} on")
    lines += [f"    {each.unit.path}  {_short(each.digest)}" for each in said.targets]
    if said.note:
        lines.append(f"    note: {said.note}")
    return lines


def _short(digest: str) -> str:
    return "absent" if digest == ABSENT else digest.removeprefix("sha256:")[:12] or "unknown"
