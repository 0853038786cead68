"""The interface through which the server reads a repository, or an agent's ledgers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from skillgate.core.approval.desk import Case, Desk
from skillgate.core.approval.reviewers import Signer
from skillgate.core.errors import UsageError
from skillgate.core.model import Report, Unit


class GoneError(UsageError):
    def __init__(self) -> None:
        super().__init__("Nothing waits under that name any more.", "Go back to the inbox.")


class Entry(NamedTuple):
    """A branch, or what is held for one skill. Listing it analyses nothing."""

    name: str  # stays the same while the content moves
    title: str
    about: str
    version: str  # changes with the content and with its approvals


class Proposal(NamedTuple):
    desk: Desk[Any]
    waiting: list[Case]
    report: Report
    deliver: Callable[[], list[str]] = list  # after `accept`; says where the decisions went

    @property
    def ids(self) -> set[str]:
        return {judgement.review.change.id for judgement in self.report.changes}


class Inbox(ABC):
    title: str

    @abstractmethod
    def entries(self) -> list[Entry]: ...

    @abstractmethod
    def open(self, name: str, seen: Mapping[Unit, str]) -> AbstractContextManager[Proposal]:
        """Open an entry's proposal as it is now.

        `seen` has the digests that an earlier page showed. The judgement of each such unit then
        carries the step from that digest.
        """

    @abstractmethod
    def propose(self, signer: Signer, origin: str) -> str:
        """Put a new key before the present reviewers, and say where it waits."""

    def refresh(self) -> None:  # noqa: B027
        """Fetch what has changed elsewhere, such as on a remote. By default there is nothing."""
