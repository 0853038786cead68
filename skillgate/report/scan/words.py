"""The words that every format of a scan shares. Nothing here is escaped."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from skillgate.core.model import (
    Capability,
    Change,
    Finding,
    Location,
    PublisherState,
    Review,
    Severity,
    Snapshot,
)
from skillgate.core.model.inventory import Grant
from skillgate.core.model.scan import Agent, Form, Origin, Place, Scanned
from skillgate.core.regex import regex
from skillgate.core.text import count, some
from skillgate.report import inventory_words, safe, wording
from skillgate.report.acts import Act, acts
from skillgate.report.scan.view import View
from skillgate.report.sentences import Sentence

UNREAD = "Could not be read"
NEXT = "Next"
CAVEAT = (
    "A rating says where to read first, and a low one clears nothing. " + inventory_words.CAVEAT
)
_NOUNS = {Form.SKILL: "skill", Form.PLUGIN: "plugin", Form.FILE: "other file"}
_COMMIT = regex(r"[0-9a-f]{40,64}")
_PUBLISHER = {
    PublisherState.UNVERIFIED: "publisher not verified",
    PublisherState.VERIFIED: "publisher verified",
    PublisherState.CHANGED: "changed since its publisher signed it",
    PublisherState.OTHER_SIGNER: "publisher is under no root that you gave",
}


class Item(NamedTuple):
    """One thing that a unit does: a capability, a list of them or a finding."""

    severity: Severity
    sentence: Sentence
    aside: str
    locations: tuple[Location, ...]
    rule: str  # of a finding, or the kind of a capability
    least_places: int = 1  # so many of its first locations each show another member of a list


def headline(view: View) -> str:
    scan, forms = view.scan, Counter(unit.form for unit in view.rows)
    found = _joined([count(forms[form], noun) for form, noun in _NOUNS.items() if forms[form]])
    if scan.is_of_machine:
        where = "on this machine"
    elif scan.sources:
        where = f"in {some([short(source) for source in scan.sources])}"
    else:
        return "Nothing was scanned."
    if not found:
        return f"Nothing {where} matches." if view.is_filtered else f"No skill was found {where}."
    severities = Counter(unit.severity for unit in view.rows)
    return f"{found} {where}: {_counted(severities)}."


def _counted(severities: Counter[Severity]) -> str:
    worst_first = sorted(severities, reverse=True)
    return ", ".join(f"{severities[severity]} {severity}" for severity in worst_first)


def context(view: View) -> Iterator[str]:
    """Give the lines under the headline: the agents, and the filter."""
    scan = view.scan
    yield from map(_agent, scan.agents)
    if scan.is_of_machine and not (scan.agents or scan.unread):
        yield "No agent that skillgate can guard has a folder here."
    if view.is_filtered:
        left_out = f"{len(scan.units) - len(view.units)} of {len(scan.units)}"
        yield f"This list is filtered by {view.only}, which leaves out {left_out}."


def notices(view: View) -> Iterator[str]:
    """Give the lines under the list, which say what it leaves out."""
    if unlisted := view.unlisted:
        severities = Counter(unit.severity for unit in unlisted)
        yield (
            f"Agents load or may reach {count(len(unlisted), 'more file')} "
            f"({_counted(severities)}), which --format json lists."
        )
    yield from view.scan.notices


def failure(view: View) -> str:
    if not view.failing:
        return ""
    names = some([unit.name for unit in view.failing])
    return f"This fails --fail-on {view.fail_on}, by its rating or by a gap in analysis: {names}."


def _agent(agent: Agent) -> str:
    state = "guarded" if agent.is_guarded else "not guarded"
    return " ".join((f"{agent.title}, at {short(agent.home)}, is {state}.", *agent.faults))


def items(view: View, unit: Scanned) -> list[Item]:
    """List what a unit does, the most severe first, with each act told once."""
    capabilities = tuple(grant.capability for grant in unit.grants)
    if view.is_about_capabilities:
        found = [Act(capability) for capability in capabilities]
    else:
        nothing = Change(unit.unit, Snapshot(), Snapshot())
        found = acts(Review(nothing, (), capabilities, unit.findings), findings_apart=True)
    return sorted(map(_item, found), key=lambda item: -item.severity)


def _item(act: Act) -> Item:
    head = act.head
    details = [str(_deed(detail)).strip() for detail in act.capabilities[len(act.peers) :]]
    if isinstance(head, Finding):
        aside = "; ".join(details)
        return Item(head.severity, Sentence(head.message), aside, head.locations, head.rule)
    sentence = _deed(head, act.peers)
    sentence = sentence._replace(start=sentence.start.capitalize())
    aside = "; ".join(filter(None, ("" if act.peers else head.detail, head.note, *details)))
    entry, rule = wording.told(act), f"capability/{head.kind}"
    return Item(head.severity, sentence, aside, entry.locations, rule, entry.least_places)


def _deed(capability: Capability, peers: Sequence[Capability] = ()) -> Sentence:
    values = ", ".join(each.value for each in (capability, *peers))
    return Sentence(f"{inventory_words.use(Grant(capability))} ", values)


def tally(unit: Scanned) -> str:
    return inventory_words.tally(unit, len(unit.findings))


def facts(view: View, unit: Scanned) -> list[str]:
    """List in a few words each what a unit is, whether it is guarded, and where it came from."""
    found = []
    if unit.form is Form.PLUGIN:
        found.append(f"plugin with {count(len(unit.inner), 'skill')}" if unit.inner else "plugin")
    if view.scan.is_of_machine:
        found.append(guarding(unit.places))
    origins = (place.origin for place in unit.places if place.origin and not place.source)
    if view.scan.is_of_machine or view.is_in_full:
        found += dict.fromkeys(map(origin, origins))
    else:  # All that a clone holds has one origin, which the user has just named.
        found += dict.fromkeys(origin(each) for each in origins if each.installer != "git")
    if words := _PUBLISHER.get(unit.publisher.state):
        is_proved = unit.publisher.state is PublisherState.VERIFIED
        found.append(f"{words}: {unit.publisher.name}" if is_proved else words)
    return found


def guarding(places: Sequence[Place]) -> str:
    """Say whether a unit is guarded, and name the agents if they differ in that."""
    agents: dict[str, dict[str, None]] = {}
    for place in places:
        agents.setdefault(_guard(place), {})[place.agent.title if place.agent else "other"] = None
    if len(agents) == 1:
        return next(iter(agents))
    return ", ".join(f"{state} ({', '.join(titles)})" for state, titles in agents.items())


def _guard(place: Place) -> str:
    guard = "guarded" if place.is_guarded else "not guarded"
    if place.standing is None:
        return guard
    return f"{guard}, {inventory_words.state_words(place.standing.state)}"


def remarks(unit: Scanned) -> list[str]:
    """Explain a unit's publisher, and each standing that does not pass."""
    standings = (place.standing for place in unit.places if place.standing)
    bad = (f"It is {each.state}, because {each.reason}." for each in standings if not each.passes)
    signature = wording.untold_reason(unit.publisher, unit.findings)
    return list(filter(None, (signature, *dict.fromkeys(bad))))


def is_alarming(unit: Scanned) -> bool:
    """Whether a unit's facts hold something that its rating does not show."""
    return unit.is_held or unit.publisher.state is PublisherState.CHANGED


def origin(found: Origin) -> str:
    ref = found.ref[:12] if _COMMIT.fullmatch(found.ref) else found.ref
    source = found.source or "an unnamed source"
    return f"from {source}{f' at {ref}' if ref else ''}, via {found.installer}"


def places(unit: Scanned) -> list[str]:
    """List where a unit lies, each path once, with the agents that load it from there."""
    agents: dict[str, dict[str, None]] = {}
    for place in unit.places:
        titles = agents.setdefault(path_of(place), {})
        if place.agent:
            titles[place.agent.title] = None
    return [f"{path} ({', '.join(who)})" if who else path for path, who in agents.items()]


def path_of(place: Place) -> str:
    if not place.source:
        return short(place.path)
    return place.source if place.path == "." else f"{place.path} in {short(place.source)}"


def within(unit: Scanned, path: str) -> str:
    """Return a file's path from its unit's folder, if it lies there."""
    start = f"{unit.folder}/"
    return path.removeprefix(start) if path.startswith(start) else short(path)


def spot(unit: Scanned, location: Location) -> str:
    return f"{within(unit, location.path)}:{location.line}"


def short(path: str) -> str:
    """Return a path with ~ for the user's home."""
    home = f"{Path.home()}{os.sep}"
    return f"~/{path.removeprefix(home)}" if path.startswith(home) else path


def command_line(command: Iterable[str]) -> str:
    """Return a command for a shell, which is left to expand a ~ at the start of a word."""
    return " ".join(
        f"~/{safe.shell_command([word[2:]])}"
        if word.startswith("~/")
        else safe.shell_command([word])
        for word in map(short, command)
    )


def _joined(parts: Sequence[str]) -> str:
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if len(parts) > 1 else "".join(parts)
