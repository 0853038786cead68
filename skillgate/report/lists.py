"""Which capabilities are so much alike that a report names them in one entry."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import NamedTuple

from skillgate.core.model import RUN_TIME, Capability, Kind, Severity, Status


class Listing(NamedTuple):
    """One way to be alike. The members of a list also share their kind, use, status and rating."""

    key: Callable[[Capability], Hashable]  # None for a capability that cannot join such a list
    shortest: int


def listings(programs: set[str]) -> tuple[Listing, ...]:
    """Return the ways to be alike, in the order to try them. The change newly runs `programs`."""
    return (
        Listing(partial(_declared_in_documents, programs=programs), shortest=2),
        Listing(partial(_packages_of_a_file, programs=programs), shortest=4),
        Listing(_actions_of_a_file, shortest=2),
        Listing(_commands_of_a_program, shortest=3),
        Listing(_alternatives_on_a_line, shortest=2),
        Listing(_only_named, shortest=2),
    )


def program_of(command: Capability) -> str:
    return command.value.partition(" ")[0]


def program_in(package: Capability) -> str:
    """Return the name that a package's program would have."""
    name = package.value.partition(":")[2]
    return name if name.startswith("@types/") else name.rpartition("/")[2]


def is_plain_package(seen: Capability, programs: set[str]) -> bool:
    """Tell whether a package may stand in a list: it is not run, and has no source of its own."""
    if seen.kind is not Kind.DEPENDENCY or seen.use not in ("import", "declare", "install"):
        return False
    has_own_source = any(mark in seen.detail for mark in (":", "/", " from "))
    is_run = program_in(seen) in programs
    return bool(seen.locations) and seen.severity > Severity.INFO and not (has_own_source or is_run)


def _declared_in_documents(seen: Capability, programs: set[str]) -> Hashable:
    is_in_documents = all(place.path.lower().endswith(".md") for place in seen.locations)
    is_declared = seen.use == "declare" and is_plain_package(seen, programs)
    return "documents" if is_declared and is_in_documents else None


def _packages_of_a_file(seen: Capability, programs: set[str]) -> Hashable:
    return seen.locations[0].path if is_plain_package(seen, programs) else None


def _actions_of_a_file(seen: Capability) -> Hashable:
    is_action = _is_new(seen, Kind.DEPENDENCY, "run") and seen.value.startswith("github:")
    return seen.locations[0].path if is_action else None


def _commands_of_a_program(seen: Capability) -> Hashable:
    return program_of(seen) if _is_new(seen, Kind.COMMAND, "run") else None


def _alternatives_on_a_line(seen: Capability) -> Hashable:
    if _is_new(seen, Kind.COMMAND, "run") or _is_new(seen, Kind.PERMISSION, "read"):
        return seen.locations[0].path, seen.locations[0].line
    return None


def _only_named(seen: Capability) -> Hashable:
    """Join what is referred to or asked for. A host that is contacted stands by itself."""
    uses = (Kind.NETWORK, "mention"), (Kind.PATH, "mention"), (Kind.PERMISSION, "require")
    is_named = any(_is_new(seen, kind, use) for kind, use in uses)
    return "named" if is_named and seen.severity <= Severity.MEDIUM else None


def _is_new(seen: Capability, kind: Kind, use: str) -> bool:
    return (seen.kind, seen.use, seen.status) == (kind, use, Status.NEW) and seen.value != RUN_TIME
