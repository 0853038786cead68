"""An agent's inbox: what its ledgers hold, by skill."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from skillgate.agents.enforce.opening import opened
from skillgate.agents.ledger.units import root_of
from skillgate.agents.review import queue
from skillgate.agents.review.desk import HeldCase, LedgerDesk
from skillgate.agents.runtimes.interface import Home
from skillgate.analysis.analyser import ANALYSER
from skillgate.core.analyser import reviewed
from skillgate.core.approval import setup
from skillgate.core.approval.reviewers import Signer
from skillgate.core.atomic import write_file
from skillgate.core.errors import UsageError
from skillgate.core.model import Change, Judgement, Unit
from skillgate.core.text import count
from skillgate.web.inbox import Entry, Inbox, Proposal


class Drafts(Inbox):
    def __init__(self, homes: Sequence[Home]) -> None:
        self._homes = homes
        self.title = ", ".join(dict.fromkeys(home.title for home in homes))

    def entries(self) -> list[Entry]:
        found = []
        for number, home in enumerate(self._homes):
            by_path = defaultdict(list)
            with opened(home, read_only=True) as gate:
                for item in queue.waiting(gate):
                    by_path[item.held.unit.path].append(item)
            where = f" in {home.profile or home.path}" if len(self._homes) > 1 else ""
            for path, items in by_path.items():
                about = f"{count(len(items), 'change')}{where}, since {items[0].held.time[:10]}"
                version = str(
                    [(i.held.id, gate.records.statements(i.held), i.obstacles) for i in items]
                )
                found.append(Entry(f"{number}/{path}", path, about, version))
        return found

    @contextmanager
    def open(self, name: str, seen: Mapping[Unit, str]) -> Iterator[Proposal]:
        number, _, path = name.partition("/")
        desk = LedgerDesk(self._homes[int(number)])
        cases = desk.cases(
            lambda gate: (i for i in queue.waiting(gate) if i.held.unit.path == path)
        )
        report = desk.to_show(cases, "")[1]
        changes = tuple(_with_step(case, seen.get(case.change.unit)) for case in cases)
        yield Proposal(desk, list(cases), replace(report, changes=changes))

    def propose(self, signer: Signer, origin: str) -> str:
        for home in self._homes:
            with opened(home) as gate:
                if listed := gate.records.reviewers_file:
                    raise UsageError(
                        f"The reviewers are listed in {listed}, which skillgate does not write.",
                        f"Ask its owner to add the line `{signer}`, and to list {origin} under "
                        "[passkeys] origins in the policy.",
                    )
                policy, reviewers = home.state / "policy.toml", home.state / "allowed_signers"
                listing = setup.with_signer(reviewers.read_bytes(), signer)
                write_file(policy, setup.with_origin(policy.read_bytes(), origin))
                write_file(reviewers, listing)
        return "It waits with the agent's other changes, and counts once it is approved."


def _with_step(case: HeldCase, seen: str | None) -> Judgement:
    """Return a case's judgement, with the step from the digest that an earlier page showed."""
    change = case.change
    if not seen or seen == change.after.digest:
        return case.judgement
    with opened(case.home, read_only=True) as gate:
        if all(held.purged or held.after != seen for held in gate.records.held.values()):
            return case.judgement
        earlier = gate.ledger.store.filled(gate.ledger.store.snapshot(root_of(change.unit), seen))
    (step,) = reviewed(
        ANALYSER, [Change(change.unit, earlier, change.after)], gate.ledger.authority.rules
    )
    return replace(case.judgement, since_approval=step)
