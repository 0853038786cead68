"""Gathers what a review observed into acts, so that a reviewer reads each act once.

`npm install left-pad` is a command and a package, and `curl … | sh` is a command, a host and a
finding. The most severe of these heads the act, and the rest are its details. Nothing is dropped or
rated again here, so the severity of a change does not depend on this module.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from skillgate.core import rulebook
from skillgate.core.model import Capability, Finding, Kind, Location, Review, Severity
from skillgate.report.lists import Listing, is_plain_package, listings, program_in, program_of

Observation = Capability | Finding

# At equal severity, what a skill reaches tells a reviewer more than the program that reaches it.
_KIND_ORDER = (Kind.HOOK, Kind.NETWORK, Kind.PERMISSION, Kind.PATH, Kind.DEPENDENCY, Kind.COMMAND)
# Besides the rules for code, these describe what a line does, and not how it is written.
_RULES_ABOUT_ACTS = ("outward-action", "destructive-action", "link-leaves-unit", "submodule")


class Act(NamedTuple):
    """One entry of a report. No detail is more severe than the head."""

    head: Observation
    peers: tuple[Capability, ...] = ()  # the rest of the list, if the head starts one
    details: tuple[Observation, ...] = ()

    @property
    def members(self) -> tuple[Observation, ...]:
        return self.head, *self.peers, *self.details

    @property
    def findings(self) -> list[Finding]:
        return [seen for seen in self.members if isinstance(seen, Finding)]

    @property
    def capabilities(self) -> list[Capability]:
        """The peers and the details that are capabilities."""
        return [seen for seen in self.members[1:] if isinstance(seen, Capability)]


def acts(review: Review, *, findings_apart: bool = False) -> list[Act]:
    """Return acts that hold each gained capability and each finding of a review exactly once.

    With `findings_apart`, each finding heads an act, for a format whose readers filter by rule.
    """
    programs = {program_of(seen) for seen in review.gained if seen.kind is Kind.COMMAND}
    rank = partial(_rank, programs=programs)
    heads: list[Observation] = []
    details: dict[int, list[Capability]] = defaultdict(list)  # by the position of their head
    on_line: dict[tuple[str, int], list[int]] = defaultdict(list)
    installing: dict[str, int] = {}  # the head that supplies each program
    observed: list[Observation] = [*review.findings, *review.gained]
    for seen in sorted(observed, key=rank):
        if isinstance(seen, Capability) and _may_be_detail(seen):
            nearby = [index for line in _telling_lines(seen) for index in on_line.get(line, ())]
            if seen.kind is Kind.COMMAND and program_of(seen) in installing:
                nearby.insert(0, installing[program_of(seen)])
            above = (index for index in nearby if rank(heads[index]) < rank(seen))
            if (index := next(above, None)) is not None:
                details[index].append(seen)
                continue
        if _may_have_details(seen):
            for line in _lines(seen.locations):
                on_line[line].append(len(heads))
            if isinstance(seen, Capability) and seen.kind is Kind.DEPENDENCY:
                installing.setdefault(program_in(seen), len(heads))
        heads.append(seen)
    found = [Act(head, (), tuple(details[index])) for index, head in enumerate(heads)]
    if not findings_apart:
        found = _with_findings(found)
    for listing in listings(programs):
        found = list(_with_lists(found, listing))
    return found


def _rank(seen: Observation, programs: set[str]) -> tuple[int, int, bool]:
    """Order observations by how much they tell, the most first."""
    if isinstance(seen, Finding):
        return -seen.severity, -1, False
    return -seen.severity, _KIND_ORDER.index(seen.kind), is_plain_package(seen, programs)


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


def _with_findings(found: Sequence[Act]) -> list[Act]:
    """Make a finding a detail of a graver capability, if they are about the same lines."""
    kept: list[Act] = []
    on_line: dict[tuple[str, int], list[int]] = defaultdict(list)
    for act in found:
        if isinstance(act.head, Capability):
            for line in _lines_of(act) if _may_have_details(act.head) else ():
                on_line[line].append(len(kept))
        elif _may_have_details(act.head) and (lines := _lines(act.head.locations)):
            nearby = on_line.get(lines[0], ())
            graver = (index for index in nearby if _retells(act.head, kept[index]))
            if (index := next(graver, None)) is not None:
                kept[index] = kept[index]._replace(details=(*kept[index].details, *act.members))
                continue
        kept.append(act)
    return kept


def _retells(finding: Finding, act: Act) -> bool:
    is_within = _lines_of(act).issuperset(_lines(finding.locations))
    return is_within and Severity.INFO < finding.severity < act.head.severity


def _lines_of(act: Act) -> set[tuple[str, int]]:
    return {line for seen in act.members for line in _lines(seen.locations)}


def _with_lists(found: Sequence[Act], listing: Listing) -> Iterator[Act]:
    """Make one act of those whose heads are alike in one way."""
    alike: dict[Hashable, list[Act]] = defaultdict(list)
    for index, act in enumerate(found):
        key = _list_key(act, listing)
        alike[index if key is None else key].append(act)
    for listed in alike.values():
        if len(listed) < listing.shortest:
            yield from listed
            continue
        peers = (act.head for act in listed[1:] if isinstance(act.head, Capability))
        details = (detail for act in listed for detail in act.details)
        yield Act(listed[0].head, tuple(peers), tuple(details))


def _list_key(act: Act, listing: Listing) -> Hashable:
    head = act.head
    if isinstance(head, Finding) or act.peers or not head.locations:
        return None
    if head.severity is Severity.INFO or (key := listing.key(head)) is None:
        return None
    return key, head.kind, head.use, head.status, head.severity, head.note
