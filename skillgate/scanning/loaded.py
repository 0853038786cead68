"""The units that one home loads, divided as its guard divides them, so that the digests agree."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from skillgate.agents.disk.survey import BYTECODE, Survey
from skillgate.agents.ledger.store import Store
from skillgate.agents.ledger.units import root_of
from skillgate.agents.runtimes.interface import Home
from skillgate.core.errors import SkillgateError
from skillgate.core.files import real
from skillgate.core.model import Change, Gap, Mode, Snapshot, Unit, UnitType
from skillgate.core.model.scan import Agent, Form, Place, Unread
from skillgate.core.policy.agent import AgentPolicy
from skillgate.core.tree import ancestors
from skillgate.scanning.collection import Candidate, Collection, form_of
from skillgate.scanning.ledgers import Kept, Ledgers
from skillgate.scope.spool import Spool


class Loaded:
    def __init__(self, home: Home, agent: Agent | None, ledgers: Ledgers) -> None:
        self._home, self._agent, self._ledgers = home, agent, ledgers
        gate = ledgers.gates.get(home.path)
        policy = gate.ledger.authority.policy.agent if gate else AgentPolicy()
        self._roots = gate.ledger.authority.rules.publisher_roots if gate else ()
        self._survey = Survey(home, policy, None, home.places)
        self._spool = Spool()
        self._links = dict(self._links_to_units())

    def read(self) -> Collection:
        home = self._home
        collection = Collection(home.title, lambda path: str(home.place(path)), roots=self._roots)
        for unit, state in sorted(self._survey.present.items()):
            place = home.place(unit.path)
            if place in self._links:
                continue
            if _is_link(unit, state) and not real(place).exists():
                collection.notices.append(f"{place} is a link that leads nowhere.")
                continue
            try:
                collection.candidates.append(self._candidate(unit, state))
            except SkillgateError as error:
                collection.unread.append(Unread(str(place), str(error)))
        self._note_what_was_not_read(collection)
        return collection

    def _links_to_units(self) -> Iterator[tuple[Path, Path]]:
        """Give each link that the survey has followed, with where it leads."""
        for unit, state in self._survey.present.items():
            if _is_link(unit, state):
                link = self._home.place(unit.path)
                if real(link).exists() and self._survey.root(self._home.name(real(link))):
                    yield link, real(link)

    def _candidate(self, unit: Unit, state: Snapshot) -> Candidate:
        place = self._home.place(unit.path)
        kept = self._ledgers.kept(self._home, place)
        if kept:
            # A standing is true only of the very files that the ledger was asked about.
            state = kept.gate.ledger.store.filled(kept.state, kept.gate.survey.read)
            state = state.moved(root_of(unit))
        else:
            state = Store(self._home.state).filled(state, self._survey.read)
        state = replace(state, files=tuple(map(self._spool.keep, state.files)))
        whole = Change(unit, Snapshot(state.root), state)
        # A plugin's folder is named for its version, and its name in the ledger is not.
        name = unit.path.rpartition("/")[2]
        return Candidate(whole, name, form_of(whole), list(self._places(place, kept)))

    def _places(self, place: Path, kept: Kept | None) -> Iterator[Place]:
        """Give each path by which the agent reaches a unit."""
        leads = self._survey.leads.items()
        direct = [way / place.relative_to(to) for way, to in leads if place.is_relative_to(to)]
        links = [link for link, target in self._links.items() if place.is_relative_to(target)]
        for path in dict.fromkeys(direct if direct or links else [place]):
            yield self._place(path, kept)
        for link in links:
            # The guard does not follow a link that nobody signed, and holds the link itself.
            kept_link = self._ledgers.kept(self._home, link)
            is_held = kept_link and kept_link.standing and not kept_link.standing.passes
            path = link / place.relative_to(self._links[link])
            yield self._place(path, kept_link if is_held else kept)

    def _place(self, path: Path, kept: Kept | None) -> Place:
        if not (kept and self._agent):
            return Place(str(path), agent=self._agent)
        return Place(
            str(path),
            agent=self._agent,
            is_guarded=self._agent.is_guarded,
            standing=kept.standing,
            ledger_command=kept.gate.home.command,
            ledger_name=kept.unit.path,
        )

    def _note_what_was_not_read(self, collection: Collection) -> None:
        home, survey = self._home, self._survey
        folders = {each.whole.unit.path: each for each in collection.candidates}

        def owner(path: str) -> Candidate | None:
            found = next((folders[up] for up in ancestors(path) if up in folders), None)
            return found if found and found.form is not Form.FILE else None

        for path, problem in sorted(survey.problems.items()):
            if candidate := owner(path):
                candidate.gaps.append(Gap(path, problem[0].lower() + problem[1:].rstrip(".")))
                candidate.is_partial = True
            else:
                place = str(home.place(path))
                collection.unread.append(Unread(place, f"{place} was left out. {problem}"))
        gaps = [Gap(path, "installed packages are not read") for path in survey.installed]
        for litter in survey.litter:
            if BYTECODE in litter.parts:
                gaps.append(Gap(home.name(litter), "Python's bytecode is not read", inert=True))
            else:
                gaps.append(Gap(home.name(litter), "it is a FIFO, socket or device"))
        for gap in gaps:
            if candidate := owner(gap.path):
                candidate.gaps.append(gap)
            elif not gap.inert:
                collection.notices.append(f"{home.place(gap.path)} was left out: {gap.reason}.")


def _is_link(unit: Unit, state: Snapshot) -> bool:
    return unit.type is UnitType.SUPPORT and state.files[0].mode is Mode.LINK
