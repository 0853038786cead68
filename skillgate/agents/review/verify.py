"""Whether the files on disk are the signed ones, and the guard is there to keep them so."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from skillgate.agents.enforce import sharing
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.enforce.memory import screening
from skillgate.agents.enforce.memory.screening import Screen
from skillgate.agents.enforce.opening import read_ledger
from skillgate.agents.ledger import continuity, revocations, storage
from skillgate.agents.ledger.evidence import Verifier
from skillgate.agents.ledger.ledger import Ledger
from skillgate.agents.ledger.mirrors import mirrors, origin
from skillgate.agents.ledger.storage import is_installed
from skillgate.agents.review import inventory, queue
from skillgate.agents.review.desk import HeldCase, LedgerDesk, report_of
from skillgate.agents.review.doctor import limits, undeclared
from skillgate.agents.review.sources import freshness
from skillgate.agents.runtimes.interface import Check, Home
from skillgate.analysis.analyser import ANALYSER
from skillgate.core.errors import SkillgateError
from skillgate.core.model import Report, State, UnitType
from skillgate.core.text import count, some
from skillgate.hermes.memory.guard import needs_review

_GOOD = State.REVIEWED, State.ADOPTED


def verified(
    first: Home, homes: Sequence[Home], reviewers: Path | None
) -> tuple[Report, list[HeldCase]]:
    """Verify the guarded `homes`. `first` is the active home, which has to be among them."""
    holds = [] if is_installed(first.path) else [f"skillgate does not guard {first.path}."]
    notices: list[str] = []

    def unsigned(gate: Gate) -> list[queue.Item]:
        if reviewers:
            gate.records.reviewers_file = str(reviewers)
        label = f"{gate.home.label}: " if len(homes) > 1 else ""
        holds.extend(label + fault for fault in _audit_sources(gate))
        holds.extend(label + fault for fault in _faults(gate, active=gate.home.path == first.path))
        notices.extend(label + notice for notice in _notices(gate))
        return list(queue.in_place(gate))

    cases = [case for home in homes for case in LedgerDesk(home).cases(unsigned)]
    report = report_of(cases, first)
    return replace(
        report,
        after="the files on disk",
        environment=first.environment(required=True),
        holds=(*holds, *report.holds),
        notices=tuple(notices),
    ), cases


def _audit_sources(gate: Gate) -> Iterator[str]:
    """Give each source whose stored catalogue is wrong, or whose revocations the ledger lacks.

    Its history is read again, since what is stored of it could be edited.
    """
    for mirror in mirrors(gate.ledger):
        try:
            branch = mirror.audit(ANALYSER)
        except SkillgateError:
            continue  # Each of its receipts is reported.
        stored, revocations = mirror.stored_catalogue(), branch.revocations
        differs = stored and stored.dump("") != branch.dump("")
        if differs and branch.summary.is_provisional:
            yield (
                f"The catalogue of {mirror.trusted.source} cannot be confirmed, since the content "
                "behind a pin could not be fetched. `skillgate audit` in a clone says which."
            )
        elif differs:
            yield (
                f"The catalogue of {mirror.trusted.source} does not match its history. "
                f"Delete {mirror.catalogue_file}, and run this again."
            )
        if missing := revocations.fallen.keys() - gate.ledger.revocations.fallen.keys():
            paths = some(sorted({revocations.fallen[digest].path for digest in missing}))
            yield (
                f"The ledger leaves out a revocation of {paths} by {mirror.trusted.source}. "
                f"Run `{shlex.join(gate.home.command)} sync`."
            )


def _faults(gate: Gate, *, active: bool) -> Iterator[str]:
    if hook_faults := list(gate.home.hook.faults()):
        yield " ".join([*hook_faults, f"Run `{shlex.join(gate.home.command)} install`."])
    yield from (f"{path}: {problem}" for path, problem in gate.survey.problems.items())
    for file in gate.ledger.damaged():
        yield f"The signed copy of {file.path} is damaged. Run `skillgate agent install`."
    yield from _edits_to(gate.ledger)
    for folder, keeper in sharing.abandoned(gate.home, gate.records).items():
        cure = "Run `skillgate agent install`."
        yield f"{folder} is left to {keeper}, which does not guard it. {cure}"
    yield from _revoked_in_shared_folders(gate.home)
    yield from filter(None, [undeclared(gate)])
    yield from (f"{_in_words(c)}. {c.fix}" for c in limits(gate.home) if c.state == "problem")
    yield from _unsigned_versions(gate)
    yield from _unsigned_memory(gate)
    for check in gate.home.environment():
        if check.state == "off":
            # The report ends with the active profile's reason and fix.
            yield f"{check.name} is off." if active else f"{check.reason} {check.fix}"


def _revoked_in_shared_folders(home: Home) -> Iterator[str]:
    for keeper in sharing.owners(home):
        for change, fall in sharing.revoked_for(home, Gate(keeper, read_ledger(keeper))):
            place = keeper.place(change.unit.path)
            yield f"{place} is refused, because {fall.reason}. {sharing.cure(keeper, change)}"


def _in_words(check: Check) -> str:
    return " ".join(filter(None, [check.detail, ", ".join(check.items)]))


def _unsigned_versions(gate: Gate) -> Iterator[str]:
    """Give each other version that a checkout holds, if its signatures no longer count."""
    verifier = Verifier(gate.ledger, ANALYSER)
    for change in gate.differences():
        standings = [verifier.standing_of(version) for version in gate.versions_on_disk(change)]
        if standings and not any(standing.is_good for standing in standings):
            place = gate.home.place(change.unit.path)
            yield f"{place} is an earlier version, and {standings[-1].reason}. Check out another."


def _unsigned_memory(gate: Gate) -> Iterator[str]:
    """Give each memory file with an unsigned instruction, whether or not a hook has seen it."""
    screen = Screen(gate, needs_review, "on disk", "")
    for file in gate.home.memory.files() if gate.records.knows_memory else ():
        if not gate.home.memory.is_working_file(file) and screen.has_unsigned(file):
            name = gate.home.name(file)
            said = screening.unsigned_in(gate, {name: gate.records.entries_in_place.get(name, ())})
            yield said[0].upper() + said[1:]


def _edits_to(ledger: Ledger) -> Iterator[str]:
    """Give the signs that ledger.json was edited, or replaced by an older copy."""
    cure = f"Put the latest {ledger.folder / storage.FILE} back"
    afresh = f"{cure}, or move its folder away and install again."
    for name, paths in continuity.unrecorded(ledger.store, ledger.records).items():
        yield (
            f"The ledger has no record of a signed decision on {some(paths)}. {cure}. "
            f"If you went back on purpose, delete approvals/{name}.json beside it."
        )
    for unit in continuity.out_of_order(ledger.records):
        yield f"The ledger repeats or reorders the versions of {unit.path}. {afresh}"
    verifier = Verifier(ledger, ANALYSER)
    yield from _edits_to_revocations(ledger, verifier, cure)
    for held in verifier.passed_but_unapplied():
        yield f"The ledger leaves out the approved change {held.id} to {held.unit.path}. {afresh}"


def _edits_to_revocations(ledger: Ledger, verifier: Verifier, cure: str) -> Iterator[str]:
    register = revocations.CheckedRegister(ledger)
    for name, said in revocations.left_out(ledger, register):
        paths = some(sorted({target.unit.path for target in said.targets}))
        yield f"The ledger leaves out the revocation {name} of {paths}. {cure}."
    # A source's revocation stands even if the source has lost it, so there is none to check.
    counting = {
        event.digest
        for event in ledger.records.events
        if event.event == "revoked" and (event.receipt or event.statement in register.statements)
    }
    for (name, digest), event in ledger.records.revoked.items():
        if digest not in counting:
            why = register.problems.get(name, "it has no statement")
            yield (
                f"The revocation {name} of {event.unit} does not count, because {why}. {cure}, "
                f"or run `skillgate agent revoke --digest {digest}`."
            )
    for version in ledger.records.fallen():
        if version.digest not in counting and verifier.standing_of(version).passes:
            yield f"The ledger takes {version.unit.path} back with no revocation. {cure}."


def _notices(gate: Gate) -> Iterator[str]:
    units = list(inventory.present(gate, Verifier(gate.ledger, ANALYSER)))
    skills = Counter(each.standing.state for each in units if each.unit.type is UnitType.SKILL)
    others = (f"{skills[state]} {state}" for state in State if skills[state] and state not in _GOOD)
    good = f"{skills[State.REVIEWED]} reviewed", f"{skills[State.ADOPTED]} adopted without review"
    yield f"Skills: {', '.join((*good, *others))}."
    by_receipt = defaultdict(list)
    for unit, _, standing, _ in units:
        receipt = gate.records.receipt(unit)
        if receipt and standing.is_good and not receipt.ungated:
            by_receipt[origin(receipt, standing)].append(unit.path)
    for source, paths in by_receipt.items():
        yield f"From a trusted repository, {source}: {some(paths)}."
    yield from (last.sentence for last in freshness.of_ledger(gate.ledger))
    if revoked := gate.ledger.revocations.fallen:
        yield f"{count(len(revoked), 'version')} revoked: see `skillgate agent log`."
    if exempt := gate.ledger.authority.policy.gate.exempt_skills:
        yield f"The policy exempts {', '.join(exempt)}."
    if litter := gate.survey.litter:
        yield f"{count(len(litter), 'bytecode or special file')} will be deleted before any load."
    yield from (_in_words(check) for check in limits(gate.home) if check.state != "problem")
    held = {item.held.id for item in queue.staged(gate)} | {h.id for h in gate.records.pending()}
    if held:
        yield f"{count(len(held), 'change')} held for review: see `skillgate agent pending`."
