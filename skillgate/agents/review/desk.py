"""The reviewer's side of the ledger.

Review and signing take time, so both happen outside the lock. A decision is then recorded only if
the change is still exactly the one that was reviewed.
"""

import getpass
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from skillgate.agents.enforce import applying, drift
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.enforce.opening import opened
from skillgate.agents.ledger.evidence import Verifier
from skillgate.agents.ledger.ledger import Ledger
from skillgate.agents.ledger.records import Held
from skillgate.agents.ledger.storage import is_installed
from skillgate.agents.ledger.units import NOTED, POLICY
from skillgate.agents.review import foresight, preview, queue
from skillgate.agents.review.inventory import already_denied
from skillgate.agents.review.queue import Item
from skillgate.agents.runtimes.interface import Home
from skillgate.analysis.analyser import ANALYSER
from skillgate.core.analyser import policy_obstacles, reviewed
from skillgate.core.approval.desk import Case, Desk, Outcome
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.requirement import Requirement
from skillgate.core.approval.reviewers import PublicKey
from skillgate.core.approval.verdict import decide
from skillgate.core.errors import SigningError
from skillgate.core.layout import is_skill_file
from skillgate.core.model import (
    ABSENT,
    Approval,
    Decision,
    File,
    Judgement,
    Report,
    Review,
    Snapshot,
    Unit,
    Verdict,
)
from skillgate.core.tree import ancestors

_THE_AGENT = "the agent"
_AGES = (("d", 86400), ("h", 3600), ("m", 60))


@dataclass(frozen=True)
class HeldCase(Case):
    desk: "LedgerDesk"
    item: Item

    @property
    def home(self) -> Home:
        return self.desk.home

    def objection(self, reviewer: str, decision: Decision) -> str | None:
        if self.item.held.status == "approved":
            return "It has been approved already."
        # A rejection lets nothing in. An exempt skill needs no signature, but has to be written.
        verdict = self.judgement.verdict
        if decision is Decision.REJECT or (verdict.passed and not verdict.signable):
            return None
        objection = super().objection(reviewer, decision)
        if objection and self.item.stale:
            return f"{objection} To carry it forward, add --carry-forward."
        return objection

    @property
    def provenance(self) -> str:
        held = self.item.held
        where = f" in profile {self.home.profile}" if self.home.other_homes() else ""
        return f"{held.unit.path}{where}: {self.description}, {self.age} ago."

    @property
    def description(self) -> str:
        item, verdict = self.item, self.judgement.verdict
        written = "found on disk" if item.held.origin == "on disk" else item.held.origin
        what = {
            "draft": f"draft from {item.held.origin}",
            "drift": "unsigned, on disk" if item.on_disk else f"set aside ({written})",
            "staged": item.held.origin,
            "noted": "changed on disk",
            "unverified": "its signature no longer counts",
        }[item.held.kind]
        if item.held.origin == queue.ADOPTED:
            what = "adopted, not reviewed"
        elif item.in_use:
            what = "changed on disk"
        if item.held.status != "pending":
            return f"{what}; {item.held.status}"
        if item.stale:
            return f"{what}; stale"
        if not verdict.signable and (item.obstacles or is_installed(self.home.path)):
            return f"{what}; cannot be approved"
        return (
            f"{what}; {len(verdict.signed)} of {verdict.quorum} signed" if verdict.signed else what
        )

    @property
    def age(self) -> str:
        seconds = max(
            int((datetime.now(UTC) - datetime.fromisoformat(self.item.held.time)).total_seconds()),
            0,
        )
        return next(
            (f"{seconds // size}{unit}" for unit, size in _AGES if seconds >= size), f"{seconds}s"
        )


class LedgerDesk(Desk[HeldCase]):
    def __init__(self, home: Home, *, guarded: bool = True) -> None:
        """Make a home's desk. Unless it is `guarded`, it only shows what the runtime has staged."""
        self.home, self.where, self._guarded = home, f"in {home.path}", guarded

    def cases(self, choose: Callable[[Gate], Iterable[Item]] = queue.waiting) -> list[HeldCase]:
        home = self.home
        with opened(home, read_only=True) if self._guarded else preview.unguarded(home) as gate:
            items = list(choose(gate))
            changes = [gate.filled(item.change) for item in items]
        self.authority = gate.ledger.authority
        # What is signed is never rewritten, so the store can be read without the lock.
        reviews = reviewed(
            ANALYSER, changes, gate.ledger.authority.rules, lambda: _skill_files(gate.ledger)
        )
        verifier = Verifier(gate.ledger, ANALYSER)
        return [
            self._case(gate.ledger, *pair, verifier) for pair in zip(items, reviews, strict=True)
        ]

    def current_reviewer(self, key: PublicKey) -> str:
        """Name the holder of a key by the ledger as it is now. Raises SigningError."""
        with opened(self.home, read_only=True) as gate:
            self.authority = gate.ledger.authority
        return self.reviewer(key)

    def refreshed(self, cases: Sequence[HeldCase]) -> list[HeldCase]:
        """Judge some cases again after other decisions, and drop those that have gone."""
        with opened(self.home, read_only=True) as gate:
            verifier = Verifier(gate.ledger, ANALYSER)
            items = (queue.again(gate, case.item) for case in cases)
            return [
                self._case(gate.ledger, item, case.judgement.review, verifier)
                for case, item in zip(cases, items, strict=True)
                if item and item.held.status != "superseded"
            ]

    def to_show(self, cases: Sequence[HeldCase], reviewer: str) -> tuple[list[HeldCase], Report]:
        notices = tuple(case.provenance for case in cases)
        return list(cases), replace(report_of(cases, self.home), notices=notices)

    def reject_unsigned(self, case: HeldCase, note: str) -> str:
        """Reject a change with no key. That binds the agent, and a reviewer can overrule it."""
        with opened(self.home) as gate:
            item = _still(gate, case, Decision.REJECT, Verifier(gate.ledger, ANALYSER))
            return _reject(gate, item, note, by=f"{getpass.getuser()} (unsigned)")

    def _keep(self, decided: list[tuple[HeldCase, Approval]], envelope: Envelope) -> list[Outcome]:
        """Record the decisions of one statement.

        A change is written if this completes its quorum. If any has moved, none is decided.
        """
        with opened(self.home) as gate:
            drift.note_hand_edits(gate)
            gate.ledger.commit()
            verifier = Verifier(gate.ledger, ANALYSER)
            items = [_still(gate, case, said.decision, verifier) for case, said in decided]
            remarks: dict[Unit, str] = {}
            approved = []
            with gate.ledger.recording(envelope) as name:
                for item, (case, said) in zip(items, decided, strict=True):
                    if said.decision is Decision.REJECT:
                        remarks[item.held.unit] = _reject(gate, item, said.note, statement=name)
                    else:
                        approved.append(replace(case, item=item))
                for group in _in_groups(approved):
                    remarks |= self._approve(gate, group, name, verifier)
        return [Outcome(c.change.unit, said, remarks[c.change.unit]) for c, said in decided]

    def _approve(
        self, gate: Gate, cases: Sequence[HeldCase], statement: str, verifier: Verifier
    ) -> dict[Unit, str]:
        """Record approvals, write the changes that now pass, and say what came of each."""
        entered = [_enter(gate, case.item) for case in cases]
        for held in entered:
            gate.records.approve(held, statement)
        gate.ledger.commit()
        remarks, passed = {}, []
        for case, held in zip(cases, entered, strict=True):
            item = _as_it_stands(gate.ledger, case.item, held)
            now = self._case(gate.ledger, item, case.judgement.review, verifier)
            remarks[held.unit] = _remark(held, now.judgement.verdict)
            if now.judgement.verdict.passed:
                passed.append(held)
        applying.apply(gate, passed)
        lapsed = [change.unit.path for change in gate.lapsed()]
        if lapsed and any(held.unit == POLICY for held in passed):
            remarks[POLICY] += f" {foresight.has_stopped_loading(self.home, lapsed)}"
        return remarks

    def _case(self, ledger: Ledger, item: Item, observed: Review, verifier: Verifier) -> HeldCase:
        held = item.held
        policy, reviewers = ledger.authority.policy, ledger.authority.reviewers
        author = held.author or _THE_AGENT
        if self._guarded:
            approvals = verifier.approvals(held)
            obstacles = item.obstacles or (
                *_unsigned_base(held, verifier),
                *_policy_faults(ledger, held, observed),
            )
            verdict = decide(
                observed, approvals, policy, reviewers, author=author, obstacles=obstacles
            )
            remarks = [item.remark, *already_denied(ledger, observed.change)]
            remarks.append(foresight.will_stop_loading(self.home, ledger, held, observed.change))
            if held.status == "rejected" and not verdict.rejected:
                remarks.append(_rejection(held, can_be_overruled=verdict.signable))
            reasons = (*filter(None, remarks), *verdict.reasons)
            rejected = verdict.rejected or held.status == "rejected"
            earlier = foresight.earlier_rejections(ledger, verifier, held, observed.change)
            decisions = (*verdict.approvals, *earlier)
            verdict = replace(verdict, reasons=reasons, rejected=rejected, approvals=decisions)
        else:
            install = f"To decide on this, first run `{self.home.install_command}`."
            verdict = Verdict(
                False, (*item.obstacles, f"skillgate does not guard {self.home.path}. {install}")
            )
        requirement = Requirement.of(item.change, observed.rating, policy, reviewers, author)
        return HeldCase(self, Judgement(observed, verdict), requirement, item)


def report_of(cases: Sequence[HeldCase], home: Home) -> Report:
    exempt = {name for case in cases for name in case.desk.authority.policy.gate.exempt_skills}
    return Report(
        before=f"the {'signed state' if is_installed(home.path) else 'skills'} of {home.path}",
        after="what is held",
        changes=tuple(case.judgement for case in cases),
        environment=home.environment(),
        holds=tuple(
            f"{case.id} has its signatures but is not applied. Approve it again to finish."
            for case in cases
            if case.judgement.verdict.passed and case.item.held.status == "pending"
        ),
        exempt=tuple(sorted(exempt)),
        sign_command=(*home.command, "approve"),
    )


def _rejection(held: Held, *, can_be_overruled: bool) -> str:
    note = f' The note was "{held.note}".' if held.note else ""
    if can_be_overruled:
        return (
            f"It was rejected with no signature that counts, so an approval overrules that.{note}"
        )
    return f"It was rejected.{note}"


def _still(gate: Gate, case: HeldCase, decision: Decision, verifier: Verifier) -> Item:
    """Return a change as it stands now, or raise if the decision no longer fits it."""
    item = queue.again(gate, case.item)
    obstacles = item.obstacles if item and decision is Decision.APPROVE else ()
    if item and decision is Decision.APPROVE and verifier.is_rejected(item.held):
        obstacles = ("A reviewer has signed a rejection of it.",)
    if item is None or obstacles or item.held.status not in ("pending", "rejected"):
        raise SigningError(
            f"{case.change.unit.path} changed during the review, so nothing was decided.",
            " ".join([*obstacles, "See `skillgate agent pending`."]),
        )
    return item


def _in_groups(cases: Sequence[HeldCase]) -> Iterator[list[HeldCase]]:
    """Divide changes into groups that can each be judged and written together.

    A change that overlaps another waits for the next group. The policy goes last, so that the rest
    is judged by the one that it was shown under.
    """
    group: list[HeldCase] = []
    paths: set[str] = set()
    folders: set[str] = set()  # those above the paths
    for case in sorted(cases, key=lambda case: case.change.unit == POLICY):
        path = case.change.unit.path
        overlaps = path in folders or not paths.isdisjoint((path, *ancestors(path)))
        if group and (overlaps or case.change.unit == POLICY):
            yield group
            group, paths, folders = [], set(), set()
        group.append(case)
        paths.add(path)
        folders.update(ancestors(path))
    if group:
        yield group


def _as_it_stands(ledger: Ledger, item: Item, held: Held) -> Item:
    """Look at a change again, since another in the same statement may have taken its place."""
    return replace(item, held=held) if held.kind == "unverified" else queue.recorded(ledger, held)


def _remark(held: Held, verdict: Verdict) -> str:
    """Say what comes of a change that has just been approved."""
    if not verdict.passed:
        waiting = f" Still to sign: {', '.join(verdict.awaiting)}." if verdict.awaiting else ""
        return verdict.reasons[-1] + waiting
    if held.after == ABSENT:
        return "It is removed."
    return "It is now the signed state." if held.unit in NOTED else "The agent can use it now."


def _reject(gate: Gate, item: Item, note: str, *, statement: str = "", by: str = "") -> str:
    held = _enter(gate, item)
    gate.records.reject(held, note, statement=statement, by=by)
    found = [change for change in gate.drift() if change.id == held.id]
    stays = held.unit in NOTED or held.kind == "unverified"
    stays = stays or any(gate.is_gits(change, change.before) for change in found)
    if found and not stays:
        applying.put_back(gate, found, "on disk")
    return "It is still on disk." if stays else "The agent will be told at its next attempt."


def _enter(gate: Gate, item: Item) -> Held:
    """Put a change in the ledger. One from Hermes's queue brings the rest of its record along."""
    staged: Sequence[Item] = list(queue.staged(gate, like=item.record)) if item.record else ()
    records = {s.record.path for s in staged if s.record and s.held.id == item.held.id}
    for sibling in staged:
        if sibling.record and sibling.record.path in records:
            gate.hold(sibling.change, "staged", sibling.held.origin)
    held = gate.hold(item.change, item.held.kind, item.held.origin)
    held.in_place = held.in_place or (item.on_disk and held.kind == "drift")
    if records:
        gate.ledger.commit()  # A record is deleted only once the ledger has its change.
    for path in records:
        path.unlink(missing_ok=True)
    return held


def _policy_faults(ledger: Ledger, held: Held, observed: Review) -> Iterator[str]:
    proposed = partial(foresight.proposed_authority, ledger, observed.change)
    return (
        policy_obstacles(ANALYSER, observed.change, proposed)
        if (held.unit, held.kind) == (POLICY, "noted")
        else iter(())
    )


def _unsigned_base(held: Held, verifier: Verifier) -> Iterator[str]:
    """Give an obstacle if a change builds on a version whose signatures do not count.

    A reviewer sees only the diff, so their signature must not come to stand for its base.
    """
    is_open = held.status in ("pending", "rejected")
    builds_on_base = is_open and ABSENT not in (held.before, held.after)
    if builds_on_base and verifier.fault(held.unit):
        yield (
            f"The present {held.unit.path} has no approval that counts. "
            "Sign that again first: `skillgate agent pending` lists it."
        )


def _skill_files(ledger: Ledger) -> Iterator[File]:
    files = (file for state in ledger.signed_states.values() for file in state.files)
    yield from ledger.store.filled(
        Snapshot.of("", (f for f in files if is_skill_file(f.path)))
    ).files
