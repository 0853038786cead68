"""The next step that fits what a scan found."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from skillgate.agents.runtimes.coding import checkout
from skillgate.core.layout import POLICY
from skillgate.core.model import Severity, State, UnitType
from skillgate.core.model.scan import Agent, Place, Scan, Scanned, Step
from skillgate.repo.sources import remote
from skillgate.report.inventory import Filter
from skillgate.report.inventory_words import short_digest
from skillgate.report.scan.view import View
from skillgate.scanning import sources

Copies = Sequence[tuple[Scanned, Place]]

_KEY = "~/.ssh/skillgate"  # where `skillgate reviewer keygen` puts it


def closer_look(view: View, names: Sequence[str]) -> Step | None:
    """Return the step that shows the most severe unit in full, if that is worth a look."""
    if not view.rows or view.rows[0].rating < Severity.MEDIUM:
        return None
    worst = view.rows[0]
    alike = list(filter(None, map(Filter(skill=worst.name).apply, view.units)))
    if worst.digest and (len(alike) > 1 or worst.name.startswith("-")):
        choice = "--digest", short_digest(worst)
    else:
        choice = "--skill", worst.name
    unread = {each.name for each in view.scan.unread}
    readable = (name for name in map(remote.shown, names) if name not in unread)
    command = ("skillgate", "scan", *readable, *choice)
    return Step("To see all that the first one can do, and where:", (command,))


def next_step(scan: Scan, names: Sequence[str]) -> Step | None:
    """Return the most pressing step. With nothing read, the cure is in what names the fault."""
    if scan.is_of_machine:
        return next(_on_this_machine(scan))
    return next(_for_sources(scan, names)) if scan.sources else None


def _on_this_machine(scan: Scan) -> Iterator[Step]:
    loaded = [(unit, place) for unit in scan.units for place in unit.places if place.agent]
    yield from _urgent(scan.agents, loaded)
    yield from _upkeep(scan, loaded)
    purpose = "To look at a folder, an archive or a Git URL before you install it:"
    yield Step(purpose, (("skillgate", "scan", "SOURCE"),))


def _urgent(agents: Sequence[Agent], loaded: Copies) -> Iterator[Step]:
    """Give the steps that mend or extend a guard, or that deal with what it holds."""
    for agent in agents:
        if agent.faults:
            purpose = f"The guard of {agent.title} is installed and does not work. To see the fix:"
            yield Step(purpose, ((*agent.command, "doctor"),))
    for unit, place in loaded:
        if place.is_guarded and place.standing and not place.standing.passes:
            purpose = f"{unit.name} is {place.standing.state}. To see what waits for a review:"
            yield Step(purpose, ((*place.ledger_command, "pending"),))
    for _, place in loaded:
        if place.agent and not place.agent.has_ledger:
            yield _guarding(place.agent)
    for _, place in loaded:
        if place.agent and (project := _project_left_out(place.agent, place)):
            command = (*place.agent.command, "install", "--project", project, "--key", _KEY)
            yield Step(f"{place.agent.title} is guarded, and this project is not yet:", (command,))


def _upkeep(scan: Scan, loaded: Copies) -> Iterator[Step]:
    """Give the steps for a machine whose guards are in order."""
    for unit, place in loaded:
        is_adopted = place.standing and place.standing.state is State.ADOPTED
        is_worth_it = unit.unit.type is UnitType.SKILL and unit.rating >= Severity.MEDIUM
        if is_adopted and is_worth_it:
            command = (*place.ledger_command, "approve", "--adopted", place.ledger_name)
            yield Step(f"Nobody has reviewed {unit.name}. To review it:", (command,))
    if any(unit.origin and unit.origin.installer != "git" for unit in scan.units):
        yield Step(
            "To read what an update would bring, before it does:", (("skillgate", "updates"),)
        )
    for unit, place in loaded:
        if place.agent and not place.is_guarded:
            purpose = f"The guard of {place.agent.title} does not cover {unit.name}. To see why:"
            yield Step(purpose, ((*place.agent.command, "doctor"),))


def _guarding(agent: Agent) -> Step:
    commands = [(*agent.command, "install", "--reviewer", "YOUR_EMAIL", "--key", _KEY)]
    if not Path(_KEY).expanduser().exists():
        commands.insert(0, ("skillgate", "reviewer", "keygen"))
    purpose = (
        f"{agent.title} is not guarded, so a skill can change without your seeing it. Remove what "
        "you do not want, then guard the rest:"
    )
    return Step(purpose, tuple(commands))


def _project_left_out(agent: Agent, place: Place) -> str | None:
    inside = (each for each in agent.projects_left_out if Path(place.path).is_relative_to(each))
    return None if place.is_guarded else next(inside, None)


def _for_sources(scan: Scan, names: Sequence[str]) -> Iterator[Step]:
    if not scan.units:
        purpose = "A skill is a folder with a SKILL.md. To find those that your agents load:"
        yield Step(purpose, (("skillgate", "scan"),))
    here = checkout.top_of(Path.cwd())
    folders = (folder.resolve() for name in names if (folder := sources.folder_of(name)))
    if here and any(checkout.top_of(folder) == here for folder in folders):
        if (here / POLICY).exists():
            purpose = "This repository has a gate. To see who approved each capability:"
            yield Step(purpose, (("skillgate", "inventory"),))
        purpose = "If this repository is yours, hold each change to it until a reviewer signs:"
        yield Step(purpose, (("skillgate", "init"),))
    purpose = "Read a skill before you install it. When it has a new version, see what is new:"
    yield Step(purpose, (("skillgate", "diff", "OLD", "NEW"),))
