"""What each reviewer last saw of an entry, so that a page can mark what is new since."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from skillgate.core import limits
from skillgate.core.model import Report
from skillgate.web.inbox import Proposal
from skillgate.web.keeping import Keeping


@dataclass(frozen=True)
class Seen:
    path: str
    digest: str


@dataclass(frozen=True)
class View:
    """The changes that one page showed, by id."""

    commit: str = ""
    changes: Mapping[str, Seen] = field(default_factory=dict)

    @classmethod
    def of(cls, proposal: Proposal) -> Self:
        changes = (judgement.review.change for judgement in proposal.report.changes)
        return cls(proposal.commit, {c.id: Seen(c.unit.path, c.after.digest) for c in changes})


@dataclass(frozen=True)
class Look:
    """The last view, and the different one before it, which keeps the marks through a reload."""

    last: View = field(default_factory=View)
    before: View = field(default_factory=View)


class News(NamedTuple):
    """How a proposal differs from the one that a reviewer saw before."""

    report: Report  # a new change carries its step from the version that was seen
    new: Collection[str]
    gone: Mapping[str, Seen]


class Looks:
    def __init__(self, keeping: Keeping, reader: str, name: str) -> None:
        self._keeping, self._key = keeping, f"{reader} {name}"

    @property
    def last(self) -> View:
        return self._read().last

    def take(self, proposal: Proposal) -> News:
        """Note that the reviewer is shown a proposal, and return what is new in it."""
        look, now = self._read(), View.of(proposal)
        if now.changes != look.last.changes:
            # If all that was seen has landed, this is another proposal under the same name.
            changes = (judgement.review.change for judgement in proposal.report.changes)
            bases = {Seen(change.unit.path, change.before.digest) for change in changes}
            has_landed = bases.issuperset(look.last.changes.values())
            self._write(look := Look(now, View() if has_landed else look.last))
        before = look.before
        new = now.changes.keys() - before.changes.keys() if before.changes else set()
        gone = {id: seen for id, seen in before.changes.items() if id not in now.changes}
        replaced = {seen.path: seen.digest for seen in gone.values()}
        judgements = []
        for judgement in proposal.report.changes:
            change, step = judgement.review.change, None
            digest = replaced.get(change.unit.path)
            if change.id in new and digest and digest != change.after.digest:
                step = proposal.step(change, before.commit, digest)
            approved = judgement.since_approval
            if step and approved and approved.change.before.digest == digest:
                approved = None  # The two steps are the same.
            judgements.append(replace(judgement, since_approval=approved, since_seen=step))
        return News(replace(proposal.report, changes=tuple(judgements)), new, gone)

    def settle(self, proposal: Proposal, ids: Collection[str]) -> None:
        """Note that the reviewer has decided on some changes, which are then no longer new."""
        look = self._read()
        decided = {id: seen for id, seen in View.of(proposal).changes.items() if id in ids}
        if look.before.changes:
            paths = {seen.path for seen in decided.values()}
            rest = {id: seen for id, seen in look.before.changes.items() if seen.path not in paths}
            self._write(Look(look.last, View(look.before.commit, rest | decided)))

    def _read(self) -> Look:
        return self._keeping.get(Look, self._key) or Look()

    def _write(self, look: Look) -> None:
        self._keeping.put(self._key, look, limits.REMEMBERED_SECONDS)
