"""Whether the files on disk are the signed ones, and the guard is there to keep them so."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from skillgate.agents.enforce.gate import Gate, is_installed
from skillgate.agents.review import queue
from skillgate.agents.review.desk import HeldCase, LedgerDesk, report_of
from skillgate.agents.review.doctor import limits, undeclared
from skillgate.agents.runtimes.interface import Home
from skillgate.core.model import Report
from skillgate.core.text import count, some


def verified(
    first: Home, homes: Sequence[Home], reviewers: Path | None
) -> tuple[Report, list[HeldCase]]:
    """`first` is the active home, which has to be among the guarded `homes`."""
    holds = [] if is_installed(first.path) else [f"skillgate does not guard {first.path}."]
    notices: list[str] = []

    def unsigned(gate: Gate) -> list[queue.Item]:
        if reviewers:
            gate.use_reviewers(reviewers)
        label = f"{gate.home.label}: " if len(homes) > 1 else ""
        holds.extend(label + fault for fault in _faults(gate, active=gate.home.path == first.path))
        notices.extend(label + notice for notice in _notices(gate))
        return list(queue.in_place(gate))

    cases = [case for home in homes for case in LedgerDesk(home).cases(unsigned)]
    report = report_of(cases, first)
    return replace(
        report,
        after="the files on disk",
        write_approval=first.write_approval(required=True),
        holds=(*holds, *report.holds),
        notices=tuple(notices),
    ), cases


def _faults(gate: Gate, *, active: bool) -> Iterator[str]:
    yield from gate.home.hook.faults()
    yield from (f"{path}: {problem}" for path, problem in gate.survey.problems.items())
    for file in gate.damaged():
        yield f"The signed copy of {file.path} is damaged. Run `skillgate agent install`."
    yield from filter(None, [undeclared(gate)])
    if (setting := gate.home.write_approval()).state == "off":
        # The report ends with the active profile's reason and fix.
        yield "skills.write_approval is off." if active else f"{setting.reason} {setting.fix}"


def _notices(gate: Gate) -> Iterator[str]:
    states = [gate.ledger.signed[unit] for unit in gate.signed_states]
    adopted = sum(state.adopted for state in states)
    yield f"The ledger has {len(states) - adopted} reviewed and {adopted} adopted without review."
    by_receipt = defaultdict(list)
    for state in (state for state in states if state.receipt and not state.receipt.ungated):
        by_receipt[str(state.receipt)].append(state.unit.path)
    for receipt, paths in by_receipt.items():
        yield f"From a trusted repository, {receipt}: {some(paths)}."
    if exempt := gate.authority.policy.gate.exempt_skills:
        yield f"The policy exempts {', '.join(exempt)}."
    if litter := gate.survey.litter:
        yield f"{count(len(litter), 'bytecode or special file')} will be deleted before any load."
    yield from (" ".join(filter(None, [c.detail, ", ".join(c.items)])) for c in limits(gate.home))
    held = {item.held.id for item in queue.staged(gate)} | {h.id for h in gate.ledger.pending()}
    if held:
        yield f"{count(len(held), 'change')} held for review: see `skillgate agent pending`."
