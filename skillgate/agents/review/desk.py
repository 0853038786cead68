"""The reviewer's side of the ledger.

Review and signing take time, so both happen outside the lock. A decision is then recorded only if
the change is still exactly the one that was reviewed.
"""

import getpass
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from skillgate.agents.ledger.audit import Audit, rated
from skillgate.agents.ledger.guarded import Gate, opened
from skillgate.agents.ledger.records import Held
from skillgate.agents.review import preview, queue
from skillgate.agents.review.queue import Item
from skillgate.agents.runtimes.interface import Site
from skillgate.approval.authority import Authority
from skillgate.approval.envelope import Envelope
from skillgate.approval.ssh import SigningKey
from skillgate.approval.statement import Statement
from skillgate.approval.verdict import barred_reviewers, decide
from skillgate.errors import SigningError
from skillgate.layout import is_skill_file
from skillgate.model import ABSENT, Decision, File, Judgement, Review, Snapshot, Verdict
from skillgate.review import review

_THE_AGENT = "the agent"


@dataclass(frozen=True)
class Case:
    """A change with its review, as it stood when it was read."""

    site: Site
    item: Item
    authority: Authority
    judgement: Judgement

    @property
    def id(self) -> str:
        return self.item.held.id

    def reviewer(self, key: SigningKey) -> str:
        return reviewer(self.site, self.authority, key)

    def objection(self, key: SigningKey) -> str | None:
        """Why an approval with this key would not count, if it would not."""
        name, verdict, authority = self.reviewer(key), self.judgement.verdict, self.authority
        if self.item.held.status == "approved":
            return "It has been approved already."
        if not (verdict.signable or verdict.passed):
            return " ".join(verdict.reasons)
        author = self.item.held.author or _THE_AGENT
        barred = barred_reviewers(self.item.change, authority.policy, authority.reviewers, author)
        return f"{name} may not sign it: {barred[name]}." if name in barred else None


def reviewer(site: Site, authority: Authority, key: SigningKey) -> str:
    if name := authority.reviewers.holder(key.public):
        return name
    raise SigningError(
        f"The key {key.public.fingerprint} is not a reviewer's in {site.home}.",
        "Use a listed key, or add this one to the reviewer list and have that approved.",
    )


def cases(site: Site, choose: Callable[[Gate], Iterable[Item]]) -> list[Case]:
    """Review the chosen changes."""
    with opened(site, read_only=True) as gate:
        items = list(choose(gate))
        changes = [gate.filled(item.change) for item in items]
    # What is signed is never rewritten, so the store can be read without the lock.
    reviews = review(changes, gate.authority.rules, lambda: _skill_files(gate)) if items else []
    audit = Audit(gate)
    return [
        Case(site, item, gate.authority, Judgement(observed, _verdict(gate, item, observed, audit)))
        for item, observed in zip(items, reviews, strict=True)
    ]


def previews(site: Site, wanted: Callable[[Item], bool]) -> list[Case]:
    """Review the records of Hermes's queue in a home that is not guarded."""
    gate = preview.unguarded(site)
    items = list({item.held.id: item for item in queue.staged(gate) if wanted(item)}.values())
    changes = [gate.filled(item.change) for item in items]
    reviews = review(changes, gate.authority.rules, lambda: _skill_files(gate)) if items else []
    install = (
        f"skillgate does not guard {site.home}. To decide on this, first run "
        f"`{shlex.join(site.command)} install --reviewer EMAIL --key FILE`."
    )
    verdicts = (Verdict(False, (*item.obstacles, install)) for item in items)
    return [
        Case(site, item, gate.authority, Judgement(observed, verdict))
        for item, observed, verdict in zip(items, reviews, verdicts, strict=True)
    ]


def refreshed(case: Case) -> Case | None:
    """The case after other decisions, which may have made it stale. None if it has gone."""
    with opened(case.site, read_only=True) as gate:
        item, observed = queue.again(gate, case.item), case.judgement.review
        if item is None or item.held.status == "superseded":
            return None
        verdict = _verdict(gate, item, observed, Audit(gate))
        return Case(case.site, item, gate.authority, Judgement(observed, verdict))


def approve(case: Case, key: SigningKey, note: str = "") -> Verdict:
    """Sign, and write the change if that completes its quorum."""
    if objection := case.objection(key):
        raise SigningError(f"{case.item.held.unit.path} cannot be approved.", objection)
    name = case.reviewer(key)
    signed = name in case.judgement.verdict.signed
    envelope = None if signed else _seal(case, key, Decision.APPROVE, note)
    with opened(case.site) as gate:
        item = queue.again(gate, case.item)
        if item is None or item.obstacles or item.held.status != "pending":
            raise SigningError(
                f"{case.item.held.unit.path} changed during the review, so nothing was approved.",
                " ".join([*(item.obstacles if item else ()), "See `skillgate agent pending`."]),
            )
        held = _enter(gate, item)
        if envelope:
            held.approvals.append(gate.store.add_envelope(envelope))
            gate.ledger.log("approved", held, name, note)
        gate.commit()
        verdict = _verdict(gate, replace(item, held=held), case.judgement.review, Audit(gate))
        if verdict.passed:
            held.approvals = [a.path for a in verdict.approvals if a.valid]
            gate.apply(held)
        return verdict


def reject(case: Case, key: SigningKey | None, note: str) -> None:
    """A rejection lets nothing in, so it binds with or without a signature."""
    envelope = _seal(case, key, Decision.REJECT, note) if key else None
    by = case.reviewer(key) if key else f"{getpass.getuser()} (unsigned)"
    with opened(case.site) as gate:
        item = queue.again(gate, case.item)
        if item is None or item.held.status in ("approved", "superseded"):
            raise SigningError(
                f"{case.item.held.unit.path} changed during the review, so nothing was rejected.",
                "See `skillgate agent pending`.",
            )
        held = _enter(gate, item)
        held.status, held.note, held.told = "rejected", note or held.note, False
        held.approvals += [gate.store.add_envelope(envelope)] if envelope else []
        gate.ledger.log("rejected", held, by, note)
        gate.restore([change for change in gate.drift() if change.id == held.id], "on disk")


def _seal(case: Case, key: SigningKey, decision: Decision, note: str) -> Envelope:
    authority, observed = case.authority, case.judgement.review
    statement = Statement.about(observed, authority.policy.id, decision, case.reviewer(key), note)
    return Envelope.seal(rated(statement, observed), key, authority.reviewers)


def _enter(gate: Gate, item: Item) -> Held:
    """Put a change in the ledger. One from Hermes's queue brings the rest of its record along."""
    staged: Sequence[Item] = list(queue.staged(gate, like=item.record)) if item.record else ()
    records = {s.record.path for s in staged if s.record and s.held.id == item.held.id}
    for sibling in staged:
        if sibling.record and sibling.record.path in records:
            gate.hold(sibling.change, "staged", sibling.held.origin)
    held = gate.hold(item.change, item.held.kind, item.held.origin)
    gate.commit()
    for path in records:
        path.unlink(missing_ok=True)
    return held


def _verdict(gate: Gate, item: Item, observed: Review, audit: Audit) -> Verdict:
    held, policy, reviewers = item.held, gate.authority.policy, gate.authority.reviewers
    approvals = [
        replace(gate.store.envelope(name).check(held.unit, policy.id, reviewers), path=name)
        for name in held.approvals
    ]
    author = held.author or _THE_AGENT
    obstacles = item.obstacles or tuple(_unsigned_base(held, audit))
    verdict = decide(observed, approvals, policy, reviewers, author=author, obstacles=obstacles)
    return replace(verdict, reasons=(*filter(None, [item.remark]), *verdict.reasons))


def _unsigned_base(held: Held, audit: Audit) -> Iterator[str]:
    """A reviewer sees only the diff, so their signature must not come to stand for its base."""
    builds_on_base = held.status == "pending" and ABSENT not in (held.before, held.after)
    if builds_on_base and audit.fault(held.unit):
        yield (
            f"The present {held.unit.path} has no approval that counts. "
            "Sign that again first: `skillgate agent pending` lists it."
        )


def _skill_files(gate: Gate) -> Iterator[File]:
    files = (file for state in gate.signed_states.values() for file in state.files)
    yield from gate.store.filled(Snapshot.of("", (f for f in files if is_skill_file(f.path)))).files
