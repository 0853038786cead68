"""A scan as JSON. Fields may be added, never changed."""

from dataclasses import asdict

from skillgate import __version__
from skillgate.core.model import Severity, UnitType
from skillgate.core.model.scan import Agent, Origin, Place, Scanned
from skillgate.report.inventory import capability_object
from skillgate.report.json import FORMAT_VERSION, Object, dumps, finding_object, publisher_object
from skillgate.report.scan import words
from skillgate.report.scan.view import View


def render(view: View) -> str:
    scan = view.scan
    skills = [unit for unit in view.units if unit.unit.type is UnitType.SKILL]
    severities = [skill.severity for skill in skills]
    document = {
        "format": FORMAT_VERSION,
        "tool": {"name": "skillgate", "version": __version__},
        "sources": list(scan.sources),
        "agents": list(map(_agent, scan.agents)),
        "filter": {name: text for name, text in view.only._asdict().items() if text},
        "left_out": len(scan.units) - len(view.units),
        "counts": {str(severity): severities.count(severity) for severity in reversed(Severity)},
        "skills": list(map(_unit, skills)),
        "support": [_unit(unit) for unit in view.units if unit.unit.type is not UnitType.SKILL],
        "unread": [unread._asdict() for unread in scan.unread],
        "notices": list(scan.notices),
        "next_steps": [
            {"purpose": step.purpose, "commands": list(map(words.command_line, step.commands))}
            for step in view.steps
        ],
    }
    return dumps(document)


def _agent(agent: Agent) -> Object:
    return {
        "runtime": agent.runtime,
        "home": agent.home,
        "guarded": agent.is_guarded,
        "faults": list(agent.faults),
    }


def _unit(unit: Scanned) -> Object:
    return {
        "unit": unit.unit.path,
        "name": unit.name,
        "kind": unit.form,
        "digest": unit.digest or None,
        "severity": str(unit.severity),
        "analysed": all(gap.inert for gap in unit.gaps),
        "guarded": all(place.is_guarded for place in unit.places),
        "places": list(map(_place, unit.places)),
        "origin": _origin(unit.origin),
        "publisher": publisher_object(unit.publisher),
        "capabilities": list(map(capability_object, unit.grants)),
        "findings": list(map(finding_object, unit.findings)),
        "gaps": list(map(asdict, unit.gaps)),
        "holds": [inner._asdict() for inner in unit.inner],
    }


def _place(place: Place) -> Object:
    return {
        "path": place.path,
        "source": place.source or None,
        "agent": place.agent.runtime if place.agent else None,
        "home": place.agent.home if place.agent else None,
        "guarded": place.is_guarded,
        "state": place.standing.state if place.standing else None,
        "origin": _origin(place.origin),
    }


def _origin(origin: Origin | None) -> Object | None:
    if origin is None:
        return None
    return {"installer": origin.installer, "source": origin.source, "ref": origin.ref or None}
