"""What analysis observed in a change."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import Literal, NamedTuple

from skillgate.core.model.change import Change, FilePair, Snapshot
from skillgate.core.model.publisher import Publisher

# The value of a command, path or host that cannot be known without running the code.
RUN_TIME = "(known only at run time)"


class Severity(IntEnum):
    """How much attention something needs. It is written as its name in lower case."""

    INFO = 0
    LOW = 1
    MEDIUM = 2
    HIGH = 3
    CRITICAL = 4

    def __str__(self) -> str:
        return self.name.lower()

    def __format__(self, spec: str) -> str:
        return format(str(self), spec)


class Kind(StrEnum):
    COMMAND = "command"
    PATH = "path"
    NETWORK = "network"
    DEPENDENCY = "dependency"
    PERMISSION = "permission"
    HOOK = "hook"


class Status(StrEnum):
    NEW = "new"
    WIDENED = "widened"
    REMOVED = "removed"


@dataclass(frozen=True, order=True)
class Location:
    """A place in the after tree, or in the before tree for something that was removed."""

    path: str
    line: int  # from 1, counting line feeds only, as Git does
    snippet: str = ""
    side: Literal["before", "after"] = "after"


@dataclass(frozen=True)
class Capability:
    """Something that a unit can do, and that a change adds, widens or removes."""

    kind: Kind
    value: str
    status: Status
    use: str
    severity: Severity
    locations: tuple[Location, ...]
    detail: str = ""  # a hook's command, a version, or what widened
    unmasked: str = field(default="", repr=False, compare=False)  # for the verdict; never shown
    power: int = field(default=0, compare=False)  # the rank of `use`: to send outranks to fetch
    note: str = ""  # why it is rated low though its kind is rated higher; never a skill's text


@dataclass(frozen=True)
class Finding:
    """Something in a change that a rule asks the reviewer to look at."""

    rule: str
    severity: Severity
    message: str
    locations: tuple[Location, ...] = ()


@dataclass(frozen=True, order=True)
class Gap:
    """A file whose bytes are known but were not fully analysed."""

    path: str
    reason: str
    inert: bool = False  # neither code nor text, such as an image, so the quorum does not rise
    pin: str = ""  # the id of a pin in the file, if what that brings in was not seen at all


class DiffLine(NamedTuple):
    sign: Literal["+", "-", " "]
    old_number: int | None
    new_number: int | None
    text: str  # without its line feed; a carriage return stays
    ends_line: bool = True  # False for a last line that has no line feed


@dataclass(frozen=True)
class Hunk:
    """Some changed lines, with the unchanged ones around them."""

    lines: Sequence[DiffLine]


@dataclass(frozen=True)
class FileDiff:
    """How one file differs. Reports show `hunks` and `notes`, never the pair's raw content."""

    pair: FilePair
    hunks: tuple[Hunk, ...] = ()
    notes: tuple[str, ...] = ()  # what lines cannot show: mode, encoding, binary content
    # Every line of an edited file as it now stands, masked like the hunks. Few formats need it.
    whole: Callable[[], list[str]] = field(default=list, repr=False, compare=False)

    @property
    def path(self) -> str:
        return self.pair.latest.path


@dataclass(frozen=True)
class Review:
    """A change with all that was observed in it, the most severe first."""

    change: Change
    files: tuple[FileDiff, ...]
    capabilities: tuple[Capability, ...] = ()
    findings: tuple[Finding, ...] = ()
    gaps: tuple[Gap, ...] = ()
    opinions: tuple[Finding, ...] = ()  # a model's, which no severity, quorum or statement counts
    publisher: Publisher = field(default_factory=Publisher)
    publisher_before: Publisher = field(default_factory=Publisher)
    broken_pins: tuple[str, ...] = ()  # the ids of those whose source does not have their hash
    pinned: tuple[Snapshot, ...] = ()  # what its fetched pins bring in: whole, and skill by skill
    is_provisional: bool = False  # a pin was not fetched, and another try may succeed

    @classmethod
    def skipped(cls, change: Change) -> "Review":
        """Return the review of a change that was not analysed, which gets the worst rating."""
        return cls(change, (), gaps=(Gap(change.unit.path, "it was not analysed"),))

    @property
    def gained(self) -> tuple[Capability, ...]:
        """The new and widened capabilities."""
        return tuple(item for item in self.capabilities if item.status is not Status.REMOVED)

    @property
    def is_analysed(self) -> bool:
        return all(gap.inert for gap in self.gaps)

    @property
    def rating(self) -> Severity:
        """The severity that sets the quorum. It is critical if anything was not analysed."""
        return self.severity if self.is_analysed else Severity.CRITICAL

    @property
    def severity(self) -> Severity:
        observed: tuple[Capability | Finding, ...] = (*self.gained, *self.findings)
        return max((item.severity for item in observed), default=Severity.INFO)
