"""A first look at some skills: an inventory with no history, and where each skill lies."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from skillgate.core.model.inventory import Listed
from skillgate.core.model.publisher import Publisher
from skillgate.core.model.review import Finding, Severity
from skillgate.core.model.standing import Standing


class Form(StrEnum):
    SKILL = "skill"
    PLUGIN = "plugin"
    FILE = "file"  # anything else that steers an agent, or that a skill uses


class Origin(NamedTuple):
    """Where a copy came from, as its installer or its Git checkout records. Nothing proves it."""

    installer: str
    source: str
    ref: str = ""


class Agent(NamedTuple):
    """One home of an agent on this machine."""

    runtime: str
    title: str
    home: str
    command: tuple[str, ...]  # the start of a command line that acts on this home
    has_ledger: bool = False
    faults: tuple[str, ...] = ()  # why its guard would not run, although it has a ledger
    projects_left_out: tuple[str, ...] = ()  # those of the present folder that it does not guard

    @property
    def is_guarded(self) -> bool:
        return self.has_ledger and not self.faults


class Place(NamedTuple):
    """Where one copy of a unit, or one link to it, lies."""

    path: str  # on this machine, or else within `source`
    source: str = ""  # an archive or a Git URL
    agent: Agent | None = None  # that loads it from here
    is_guarded: bool = False
    standing: Standing | None = None  # in the agent's ledger, if that has this copy
    ledger_command: tuple[str, ...] = ()  # the start of a command line that acts on that ledger
    ledger_name: str = ""  # what that ledger calls it
    origin: Origin | None = None


class InnerSkill(NamedTuple):
    """A skill that is read as a part of a larger unit, such as an installed plugin."""

    path: str  # from the top of that unit
    digest: str


@dataclass(frozen=True, kw_only=True)
class Scanned(Listed):
    """One version of a unit, wherever it lies. Its digest is "" if some of it was unreadable."""

    name: str
    form: Form
    severity: Severity
    rating: Severity  # critical if anything in it was not analysed
    findings: tuple[Finding, ...]
    publisher: Publisher
    places: tuple[Place, ...]
    folder: str  # in which its files were read, as its locations spell it
    inner: tuple[InnerSkill, ...] = ()
    is_borrowed: bool = False  # a file whose doings are also listed with each skill that uses it

    @property
    def names(self) -> tuple[str, ...]:
        copies = (place.path.rpartition("/")[2] for place in self.places)
        return self.name, self.unit.path, *copies, *(skill.path for skill in self.inner)

    @property
    def digests(self) -> tuple[str, ...]:
        return self.digest, *(skill.digest for skill in self.inner)

    @property
    def is_held(self) -> bool:
        """Whether some ledger finds it unsigned, rejected or revoked."""
        return any(place.standing and not place.standing.passes for place in self.places)

    @property
    def origin(self) -> Origin | None:
        return next((place.origin for place in self.places if place.origin), None)


class Unread(NamedTuple):
    """A source, an agent or a folder that the scan says nothing about."""

    name: str
    reason: str  # whole sentences, with the cure


class Step(NamedTuple):
    """Something to do next."""

    purpose: str  # a sentence that ends in a colon
    commands: tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Scan:
    units: tuple[Scanned, ...]  # the most severe first
    sources: tuple[str, ...] = ()  # those that were read
    agents: tuple[Agent, ...] = ()
    unread: tuple[Unread, ...] = ()
    notices: tuple[str, ...] = ()
    is_of_machine: bool = False
