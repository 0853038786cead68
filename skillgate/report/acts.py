"""Gathers what a review observed into acts, so that a reviewer reads each act once.

`npm install left-pad` is a command and a package, and `curl … | sh` is a command, a host and a
finding. The most severe of these heads the act, and the rest are its details. Nothing is dropped or
rated again here, so the severity of a change does not depend on this module.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from skillgate.core import rulebook
from skillgate.core.model import Capability, Finding, Kind, Location, Review, Severity

Observation = Capability | Finding

# At equal severity, what a skill reaches tells a reviewer more than the program that reaches it.
_KIND_ORDER = (Kind.HOOK, Kind.NETWORK, Kind.PERMISSION, Kind.PATH, Kind.DEPENDENCY, Kind.COMMAND)
# Besides the rules for code, these describe what a line does, and not how it is written.
_RULES_ABOUT_ACTS = ("outward-action", "destructive-action", "link-leaves-unit", "submodule")
_SHORTEST_LIST = 4


class Act(NamedTuple):
    """One entry of a report. No detail is more severe than the head."""

    head: Observation
    peers: tuple[Capability, ...] = ()  # the other packages, if the head starts a list of them
    details: tuple[Capability, ...] = ()

    @property
    def members(self) -> tuple[Observation, ...]:
        return self.head, *self.peers, *self.details


def acts(review: Review) -> list[Act]:
    """Return acts that hold each gained capability and each finding of a review exactly once."""
    programs = {_program(seen) for seen in review.gained if seen.kind is Kind.COMMAND}
    rank = partial(_rank, programs=programs)
    heads: list[Observation] = []
    details: dict[int, list[Capability]] = defaultdict(list)  # by the position of their head
    on_line: dict[tuple[str, int], list[int]] = defaultdict(list)
    installing: dict[str, int] = {}  # the head that supplies each program
    observed: list[Observation] = [*review.findings, *review.gained]
    for seen in sorted(observed, key=rank):
        if isinstance(seen, Capability) and _may_be_detail(seen):
            nearby = [index for line in _telling_lines(seen) for index in on_line.get(line, ())]
            if seen.kind is Kind.COMMAND and _program(seen) in installing:
                nearby.insert(0, installing[_program(seen)])
            above = (index for index in nearby if rank(heads[index]) < rank(seen))
            if (index := next(above, None)) is not None:
                details[index].append(seen)
                continue
        if _may_have_details(seen):
            for line in _lines(seen.locations):
                on_line[line].append(len(heads))
            if isinstance(seen, Capability) and seen.kind is Kind.DEPENDENCY:
                installing.setdefault(_package(seen), len(heads))
        heads.append(seen)
    found = [Act(head, (), tuple(details[index])) for index, head in enumerate(heads)]
    return list(_with_lists(found, programs))


def _rank(seen: Observation, programs: set[str]) -> tuple[int, int, bool]:
    """Order observations by how much they tell, the most first."""
    if isinstance(seen, Finding):
        return -seen.severity, -1, False
    return -seen.severity, _KIND_ORDER.index(seen.kind), _is_plain_package(seen, programs)


def _may_be_detail(seen: Capability) -> bool:
    """Tell whether a capability can be a means to another. A hook or a grant stands by itself."""
    stands_alone = seen.kind is Kind.HOOK or seen.use in ("grant", "inherit", "restrict")
    return seen.severity > Severity.INFO and not stands_alone


def _may_have_details(seen: Observation) -> bool:
    if isinstance(seen, Capability):
        return seen.use not in ("grant", "inherit", "restrict", "execute", "lock")
    rule = rulebook.builtin("findings")["rules"].get(seen.rule.partition(".")[0], {})
    return rule.get("group") == "Code" or seen.rule in _RULES_ABOUT_ACTS


def _lines(locations: Sequence[Location]) -> list[tuple[str, int]]:
    return [(place.path, place.line) for place in locations if place.side == "after"]


def _telling_lines(seen: Capability) -> list[tuple[str, int]]:
    """List the lines that can tie a capability to an act. Its first place is its strongest use."""
    return _lines(seen.locations if seen.kind is Kind.COMMAND else seen.locations[:1])


def _program(command: Capability) -> str:
    return command.value.partition(" ")[0]


def _package(dependency: Capability) -> str:
    """Return the name that a package's program would have."""
    name = dependency.value.partition(":")[2]
    return name if name.startswith("@") else name.rpartition("/")[2]


def _with_lists(found: Sequence[Act], programs: set[str]) -> Iterator[Act]:
    """Make one act of the packages that one file brings in, in one way."""
    alike: dict[object, list[Act]] = defaultdict(list)
    for index, act in enumerate(found):
        head = act.head
        if isinstance(head, Capability) and _is_plain_package(head, programs):
            alike[head.locations[0].path, head.use, head.status, head.severity].append(act)
        else:
            alike[index].append(act)
    for listed in alike.values():
        if len(listed) < _SHORTEST_LIST:
            yield from listed
            continue
        peers = (act.head for act in listed[1:] if isinstance(act.head, Capability))
        details = (detail for act in listed for detail in act.details)
        yield Act(listed[0].head, tuple(peers), tuple(details))


def _is_plain_package(seen: Capability, programs: set[str]) -> bool:
    """Tell whether a package may stand in a list: it is not run, and has no source of its own."""
    if seen.kind is not Kind.DEPENDENCY or seen.use not in ("import", "declare", "install"):
        return False
    has_own_source = any(mark in seen.detail for mark in (":", "/", " from "))
    is_run = _package(seen) in programs
    return bool(seen.locations) and seen.severity > Severity.INFO and not (has_own_source or is_run)
