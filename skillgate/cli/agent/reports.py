"""skillgate agent pending, show, verify"""

import argparse
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from skillgate.agents.doctor import skills_approval
from skillgate.agents.ledger.guarded import Gate, is_installed
from skillgate.agents.review import desk, queue
from skillgate.agents.review.desk import Case
from skillgate.agents.review.queue import Item
from skillgate.agents.runtimes import attachment
from skillgate.cli import HOLD, PASS, output
from skillgate.cli.agent import choosing
from skillgate.cli.messages import say
from skillgate.model import Report
from skillgate.text import count, visible

_AGES = (("d", 86400), ("h", 3600), ("m", 60))


def pending_options(parser: argparse.ArgumentParser) -> None:
    output.add_arguments(parser)


def pending(args: argparse.Namespace) -> int:
    cases = choosing.cases(args, (), unguarded=True)
    if args.format != "text" or args.output or args.also:
        return _emit(report_of(args, cases), cases, args)
    if not cases:
        say("No change is waiting.")
        return PASS
    say(*_table(cases), "")
    command = shlex.join(choosing.command(args))
    unguarded = {case.site.home: case.site for case in cases if not is_installed(case.site.home)}
    verb = "show NAME" if all(case.site.home in unguarded for case in cases) else "approve"
    say(f"{count(len(cases), 'change')} waiting. Review with: {command} {verb}")
    for home, site in unguarded.items():
        install = f"{shlex.join(site.command)} install --reviewer EMAIL --key FILE"
        say(f"skillgate does not guard {home}. To decide on its changes, first run: {install}")
    return HOLD


def show_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="+", metavar="SKILL_OR_ID")
    output.add_arguments(parser)


def show(args: argparse.Namespace) -> int:
    cases = choosing.cases(args, args.names, past=True, unguarded=True)
    report = report_of(args, cases)
    return _emit(replace(report, notices=tuple(map(provenance, cases))), cases, args)


def verify_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--reviewers",
        metavar="FILE",
        type=Path,
        help="check signatures against this list, whichever the ledger names",
    )
    output.add_arguments(parser)


def verify(args: argparse.Namespace) -> int:
    first, sites = choosing.active(args), choosing.guarded(args)
    holds = [] if is_installed(first.home) else [f"skillgate does not guard {first.home}."]
    notices: list[str] = []

    def unsigned(gate: Gate) -> list[Item]:
        if args.reviewers:
            gate.use_reviewers(args.reviewers)
        label = f"Profile {gate.site.profile}: " if len(sites) > 1 else ""
        holds.extend(label + fault for fault in _faults(gate, active=gate.site.home == first.home))
        notices.extend(label + notice for notice in _notices(gate))
        return list(queue.in_place(gate))

    with output.progress("Verifying"):
        cases = [case for site in sites for case in desk.cases(site, unsigned)]
    report = replace(
        report_of(args, cases),
        after="the files on disk",
        write_approval=skills_approval(first, required=bool(first.hermes)),
        holds=(*holds, *_unapplied(cases)),
        notices=tuple(notices),
    )
    return _emit(report, cases, args)


def report_of(args: argparse.Namespace, cases: Sequence[Case]) -> Report:
    site = cases[0].site if len({case.site.home for case in cases}) == 1 else choosing.active(args)
    exempt = {name for case in cases for name in case.authority.policy.gate.exempt_skills}
    return Report(
        before=f"the {'signed state' if is_installed(site.home) else 'skills'} of {site.home}",
        after="what is held",
        changes=tuple(case.judgement for case in cases),
        write_approval=skills_approval(site),
        holds=tuple(_unapplied(cases)),
        exempt=tuple(sorted(exempt)),
        sign_command=(*choosing.command(args), "approve"),
    )


def provenance(case: Case) -> str:
    held = case.item.held
    where = f" in profile {case.site.profile}" if case.site.other_homes() else ""
    return f"{held.unit.path}{where}: {_describe(case)}, {_age(held.time)} ago."


def _unapplied(cases: Sequence[Case]) -> Iterator[str]:
    for case in cases:
        if case.judgement.verdict.passed and case.item.held.status == "pending":
            yield f"{case.id} has its signatures but is not applied. Approve it again to finish."


def _faults(gate: Gate, *, active: bool) -> Iterator[str]:
    yield from attachment.of(gate.site).faults()
    yield from (f"{path}: {problem}" for path, problem in gate.survey.problems.items())
    if (setting := skills_approval(gate.site)).state == "off":
        # The report ends with the active profile's reason and fix.
        yield "skills.write_approval is off." if active else f"{setting.reason} {setting.fix}"


def _notices(gate: Gate) -> Iterator[str]:
    states = [gate.ledger.signed[unit] for unit in gate.signed_states]
    adopted = sum(state.adopted for state in states)
    yield f"The ledger has {len(states) - adopted} reviewed and {adopted} adopted without review."
    if exempt := gate.authority.policy.gate.exempt_skills:
        yield f"The policy exempts {', '.join(exempt)}."
    if litter := gate.survey.litter:
        yield f"{count(len(litter), 'bytecode or special file')} will be deleted before any load."
    held = {item.held.id for item in queue.staged(gate)} | {h.id for h in gate.ledger.pending()}
    if held:
        yield f"{count(len(held), 'change')} held for review: see `skillgate agent pending`."


def _emit(report: Report, cases: Sequence[Case], args: argparse.Namespace) -> int:
    described = [
        {
            "id": case.id,
            "unit": case.item.held.unit.path,
            "profile": case.site.profile,
            "kind": case.item.held.kind,
            "origin": case.item.held.origin,
            "state": case.item.held.status,
            "since": case.item.held.time,
            "on_disk": case.item.on_disk,
            "stale": case.item.stale,
        }
        for case in cases
    ]
    return output.emit(report, args, {"queue": described})


def _table(cases: Sequence[Case]) -> Iterator[str]:
    """The most severe first, and among equals the oldest."""
    rows = [("PROFILE", "SKILL", "AGE", "SEVERITY", "CHANGE", "WHAT")]
    for case in sorted(cases, key=lambda c: (-c.judgement.review.severity, c.item.held.time)):
        held, severity = case.item.held, str(case.judgement.review.severity)
        skill = visible(held.unit.path.removeprefix("skills/"))
        rows.append(
            (case.site.profile or "", skill, _age(held.time), severity, case.id, _describe(case))
        )
    first = 0 if any(case.site.other_homes() for case in cases) else 1
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row[first:], widths[first:])).rstrip()


def _describe(case: Case) -> str:
    item, verdict = case.item, case.judgement.verdict
    what = {
        "draft": f"draft from {item.held.origin}",
        "drift": "unsigned, on disk" if item.on_disk else f"set aside ({item.held.origin})",
        "staged": item.held.origin,
        "noted": "changed on disk",
        "unverified": "its signature no longer counts",
    }[item.held.kind]
    if item.held.status != "pending":
        return f"{what}; {item.held.status}"
    if item.stale:
        return f"{what}; stale"
    if not verdict.signable and (item.obstacles or is_installed(case.site.home)):
        return f"{what}; cannot be approved"
    return f"{what}; {len(verdict.signed)} of {verdict.quorum} signed" if verdict.signed else what


def _age(time: str) -> str:
    seconds = max(int((datetime.now(UTC) - datetime.fromisoformat(time)).total_seconds()), 0)
    return next(
        (f"{seconds // size}{unit}" for unit, size in _AGES if seconds >= size), f"{seconds}s"
    )
