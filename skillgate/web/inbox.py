"""The interface through which the server reads a repository, or an agent's ledgers.

An inbox has one gate for a repository, and one for each home of an agent. A reviewer sees only
what belongs to the gates that list them.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, NamedTuple

from skillgate.core.approval.desk import Case, Desk
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.reviewers import Reviewers, Signer
from skillgate.core.errors import UsageError
from skillgate.core.model import Change, Report, Review
from skillgate.report.wording import Remark
from skillgate.web.keeping import Keeping


class GoneError(UsageError):
    def __init__(self) -> None:
        super().__init__("Nothing waits under that name any more.", "Go back to the inbox.")


class Entry(NamedTuple):
    """A branch, or what is held for one skill. Listing it analyses nothing."""

    name: str  # stays the same while the content moves, and after a restart
    title: str
    about: str
    version: str  # changes with the content and with its approvals


class Proposal(NamedTuple):
    """The changes of one or more entries, as they are now."""

    desk: Desk[Any]
    desk_name: str  # one statement can cover the entries that have the same one
    cases: list[Case]  # those on which a decision would count, whether or not they pass
    report: Report
    # Reviews a change from an earlier commit and digest, if that version is still to be had.
    step: Callable[[Change, str, str], Review | None]
    commit: str = ""
    deliver: Callable[[], list[str]] = list  # after `accept`; says where the decisions went
    stale: Collection[str] = ()  # ids of the changes that can be carried forward
    unapplied: Collection[str] = ()  # ids of those that pass, and that an approval would write
    cautions: tuple[str, ...] = ()  # on the whole, for someone who decides without its page

    @property
    def ids(self) -> set[str]:
        return {judgement.review.change.id for judgement in self.report.changes}


class Past(NamedTuple):
    """One thing that was decided about a change."""

    time: str
    verb: str  # such as "Approved" or "Withdrawn"
    unit: str
    change: str
    by: str
    note: str = ""
    where: str = ""
    fault: str = ""  # why the decision does not count today
    entry: str = ""  # the name under which the change still waits
    revocable: str = ""  # the digest that revoking this approval would name


class Withdrawal(NamedTuple):
    """A revocation that is planned, and not yet signed."""

    digests: list[str]  # of the versions that would fall
    sentences: list[str]
    prepare: Callable[[str, str], bytes]  # gives the statement of a reviewer, with a note
    accept: Callable[[Envelope], list[str]]  # keeps the signed statement, and says what it did


@dataclass(frozen=True)
class Admission:
    """What is left to do before a new passkey counts."""

    said: str
    commands: tuple[str, ...]  # with which a reviewer who has an SSH key does it


class Inbox(ABC):
    title: str
    keeping: Keeping

    @abstractmethod
    def reviewers(self) -> dict[str, Reviewers]:
        """Return the present reviewers of each gate."""

    @abstractmethod
    def gate_of(self, name: str) -> str:
        """Return the gate that an entry's name belongs to, whether or not anything waits there."""

    @abstractmethod
    def entries(self) -> list[Entry]: ...

    @abstractmethod
    def open(self, names: Sequence[str]) -> AbstractContextManager[Proposal]:
        """Open entries that share a desk. Raises GoneError if nothing waits in them."""

    @abstractmethod
    def locate(self, change: str) -> str | None:
        """Return the name of the entry that has a change, or that had it."""

    @abstractmethod
    def history(self, gate: str, most: int, change: str = "") -> list[Past]:
        """List the latest decisions under a gate, or those on one change, newest first."""

    @abstractmethod
    def withdrawal(self, gate: str, digest: str) -> AbstractContextManager[Withdrawal]:
        """Plan to revoke a version."""

    @abstractmethod
    def why_gone(self, name: str, change: str) -> str:
        """Say in a sentence how a change left an entry, if it went without a decision."""

    @abstractmethod
    def propose(self, signer: Signer, origin: str) -> Admission:
        """Put a new key before the present reviewers."""

    def carry_forward(self, name: str, change: str) -> None:
        """Put a stale change on today's signed state."""
        raise UsageError("Only an agent's draft can be carried forward.", "Rebase the branch.")

    def remarks(self, gate: str) -> list[Remark]:
        """Return what the inbox should say about a gate as a whole."""
        return []

    def refresh(self) -> None:  # noqa: B027
        """Fetch what has changed elsewhere, such as on a remote. By default there is nothing."""
