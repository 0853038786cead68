"""An agent's inbox: what its ledgers hold, by skill."""

import hashlib
import os
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from skillgate.agents.enforce.opening import opened, read_ledger
from skillgate.agents.ledger.units import NOTED, POLICY, root_of
from skillgate.agents.review import deciding, log, notify, queue, revoking
from skillgate.agents.review.desk import LedgerDesk
from skillgate.agents.review.sources import freshness
from skillgate.agents.runtimes.interface import Home
from skillgate.analysis.analyser import ANALYSER
from skillgate.core.analyser import reviewed
from skillgate.core.approval import setup
from skillgate.core.approval.reviewers import Reviewers, Signer
from skillgate.core.approval.statement import DIGEST
from skillgate.core.atomic import write_file
from skillgate.core.errors import UsageError
from skillgate.core.model import ABSENT, Change, Review
from skillgate.core.text import count
from skillgate.report.wording import Remark
from skillgate.web.inbox import Admission, Entry, GoneError, Inbox, Past, Proposal, Withdrawal
from skillgate.web.keeping import Keeping

_DECISIONS = ("approved", "rejected", "withdrawn", "revoked", log.UNVERIFIED)


class Drafts(Inbox):
    """An entry's name is its home's gate, a slash, and the path of its unit."""

    def __init__(self, homes: Sequence[Home]) -> None:
        # Unlike a home's place in the list, this stays the same when a profile is added.
        self._homes = {hashlib.sha256(os.fsencode(h.path)).hexdigest()[:8]: h for h in homes}
        self.title = ", ".join(dict.fromkeys(home.title for home in homes))
        self.keeping = Keeping(homes[0].state / notify.SERVER_FOLDER)

    def reviewers(self) -> dict[str, Reviewers]:
        return {gate: read_ledger(home).authority.reviewers for gate, home in self._homes.items()}

    def gate_of(self, name: str) -> str:
        return name.partition("/")[0]

    def entries(self) -> list[Entry]:
        found = []
        for gate_name, home in self._homes.items():
            by_path = defaultdict(list)
            with opened(home, read_only=True) as gate:
                for item in queue.waiting(gate):
                    by_path[item.held.unit.path].append(item)
            for path, items in by_path.items():
                about = f"{count(len(items), 'change')}{self._where(home)}"
                about += f", since {items[0].held.time[:10]}"
                version = str(
                    [(i.held.id, gate.records.statements(i.held), i.obstacles) for i in items]
                )
                # The policy decides who may sign, and how many must.
                version += gate.records.digest(POLICY)
                found.append(Entry(f"{gate_name}/{path}", path, about, version))
        return found

    def _where(self, home: Home) -> str:
        return f" in {home.profile or home.path}" if len(self._homes) > 1 else ""

    @contextmanager
    def open(self, names: Sequence[str]) -> Iterator[Proposal]:
        gate_name, *others = set(map(self.gate_of, names))
        if others:
            raise UsageError("One signature cannot cover two homes.", "Decide on each in turn.")
        home, paths = self._homes[gate_name], {name.partition("/")[2] for name in names}
        desk = LedgerDesk(home)
        cases = desk.cases(
            lambda gate: (i for i in queue.waiting(gate) if i.held.unit.path in paths)
        )
        if not cases:
            raise GoneError
        yield Proposal(
            desk,
            gate_name,
            list(cases),
            desk.to_show(cases, "")[1],
            partial(_step, home),
            stale={case.id for case in cases if case.item.stale},
            unapplied={case.id for case in cases if case.judgement.verdict.passed},
        )

    def locate(self, change: str) -> str | None:
        for gate_name, home in self._homes.items():
            with opened(home, read_only=True) as gate:
                waiting = (item.held for item in queue.waiting(gate) if item.held.id == change)
                if held := gate.records.held.get(change) or next(waiting, None):
                    return f"{gate_name}/{held.unit.path}"
        return None

    def history(self, gate: str, most: int, change: str = "") -> list[Past]:
        ledger = read_ledger(home := self._homes[gate])
        events = [each for each in log.of_home(home, change or None) if each.event in _DECISIONS]
        found = []
        for each in events[::-1][:most]:
            verb, where = each.event.capitalize(), self._where(home).strip()
            past = Past(each.time, verb, each.unit, each.change, each.by, each.note, where)
            held = ledger.records.held.get(each.change)
            if held and each.event == "approved":
                if held.status == "pending":
                    past = past._replace(entry=f"{gate}/{each.unit}")
                elif fall := ledger.revocations.fallen.get(held.after):
                    past = past._replace(fault=fall.reason)
                elif held.status == "approved" and held.after != ABSENT and held.unit not in NOTED:
                    past = past._replace(revocable=held.after)
            found.append(past)
        return found

    @contextmanager
    def withdrawal(self, gate: str, digest: str) -> Iterator[Withdrawal]:
        if not DIGEST.fullmatch(digest):
            raise UsageError("That is not a digest.", "Choose an approval in the history.")
        plan = revoking.plan_for_digest(home := self._homes[gate], digest)
        yield Withdrawal(
            list(dict.fromkeys(target.digest for target in plan.targets)),
            plan.sentences,
            partial(revoking.prepare, plan),
            lambda envelope: revoking.accept(home, envelope).sentences,
        )

    def remarks(self, gate: str) -> list[Remark]:
        home, found = self._homes[gate], []
        for last in freshness.last_syncs(home):
            text = f"{self._where(home).strip()}: {last.sentence}".removeprefix(": ")
            if last.is_overdue:
                found.append(Remark("warn", f"{text} The agent knows of no later revocation."))
            else:
                found.append(Remark("plain", text))
        return found

    def why_gone(self, name: str, change: str) -> str:
        held = read_ledger(self._homes[self.gate_of(name)]).records.held.get(change)
        if held and held.status == "superseded":
            return "A later version took its place."
        if held and held.status != "pending":
            return ""
        return "It is no longer on disk, or in the agent's queue." if change else ""

    def carry_forward(self, name: str, change: str) -> None:
        desk = LedgerDesk(self._homes[self.gate_of(name)])
        stale = desk.cases(
            lambda gate: (i for i in queue.waiting(gate) if i.held.id == change and i.stale)
        )
        if not stale:
            raise UsageError("That change is no longer stale.", "Reload the page.")
        deciding.carry_forward(stale[0])

    def propose(self, signer: Signer, origin: str) -> Admission:
        for home in self._homes.values():
            if listed := read_ledger(home).records.reviewers_file:
                raise UsageError(
                    f"The reviewers are listed in {listed}, which skillgate does not write.",
                    f"Ask its owner to add the line `{signer}`, and to list {origin} under "
                    "[passkeys] origins in the policy.",
                )
        commands = []
        for home in self._homes.values():
            with opened(home):
                policy, reviewers = home.state / "policy.toml", home.state / "allowed_signers"
                listing = setup.with_signer(reviewers.read_bytes(), signer)
                write_file(policy, setup.with_origin(policy.read_bytes(), origin))
                write_file(reviewers, listing)
            commands.append(shlex.join((*home.command, "approve", POLICY.path)))
        said = "It waits with the agent's other changes, and counts once it is approved."
        return Admission(said, tuple(commands))


def _step(home: Home, change: Change, commit: str, seen: str) -> Review | None:
    """Review a change from the digest that an earlier page showed, if the ledger still has it."""
    with opened(home, read_only=True) as gate:
        if all(held.purged or held.after != seen for held in gate.records.held.values()):
            return None
        earlier = gate.ledger.store.filled(gate.ledger.store.snapshot(root_of(change.unit), seen))
    (step,) = reviewed(
        ANALYSER, [Change(change.unit, earlier, change.after)], gate.ledger.authority.rules
    )
    return step
