"""An inventory in each format."""

import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from skillgate.core.model import Kind, State, UnitType
from skillgate.core.model.inventory import Grant, Holding, Inventory
from skillgate.report import json
from skillgate.report.inventory_words import (
    CAVEAT,
    NO_SENDER,
    SENDERS,
    approver,
    headline,
    sends,
    skills,
    summary,
    use,
)
from skillgate.report.text.terminal import Page

_STYLES = {
    State.REVIEWED: "green",
    State.ADOPTED: "yellow",
    State.EXEMPT: "yellow",
    State.UNSIGNED: "bold red",
    State.REJECTED: "bold red",
}


class Filter(NamedTuple):
    skill: str = ""
    host: str = ""
    command: str = ""

    def apply(self, holding: Holding) -> Holding | None:
        """A unit must match every part. Of its capabilities, those that match are kept."""
        parts = {Kind.NETWORK: self.host.casefold(), Kind.COMMAND: self.command.casefold()}
        wanted = {kind: part for kind, part in parts.items() if part}
        grants = tuple(
            grant
            for grant in holding.grants
            if (part := wanted.get(grant.capability.kind))
            and part in grant.capability.value.casefold()
        )
        is_named = self.skill.casefold() in holding.unit.path.casefold()
        if not is_named or wanted.keys() != {grant.capability.kind for grant in grants}:
            return None
        return replace(holding, grants=grants) if wanted else holding


def render(
    inventory: Inventory, only: Filter, format: str, colour: bool = False, width: int | None = None
) -> str:
    shown = replace(inventory, holdings=tuple(filter(None, map(only.apply, inventory.holdings))))
    if format == "html":
        from skillgate.report.html import inventory as page

        return page.render(shown)
    if format == "json":
        return json.dumps(_as_dict(shown))
    return _text(shown, Page(colour, width), in_full=any(only))


def _as_dict(inventory: Inventory) -> json.Object:
    def unit(holding: Holding) -> json.Object:
        return {
            "unit": holding.unit.path,
            "state": holding.standing,
            "exempt": holding.exempt,
            "capabilities": list(map(capability, holding.grants)),
            "gaps": [{"path": gap.path, "reason": gap.reason} for gap in holding.gaps],
        }

    def capability(grant: Grant) -> json.Object:
        seen = grant.capability
        return {
            **{
                key: str(getattr(seen, key))
                for key in ("kind", "value", "use", "severity", "detail")
            },
            "locations": [{"path": at.path, "line": at.line} for at in seen.locations],
            "approved_by": list(grant.approved_by),
            "approved_at": grant.approved_at or None,
        }

    states = Counter(each.standing for each in skills(inventory))
    return {
        "format": json.FORMAT_VERSION,
        "of": inventory.of,
        "counts": {state: states[state] for state in _STYLES},
        "skills": list(map(unit, skills(inventory))),
        "support": [unit(h) for h in inventory.holdings if h.unit.type is not UnitType.SKILL],
    }


def _text(inventory: Inventory, page: Page, *, in_full: bool) -> str:
    page.write((headline(inventory), "bold"))
    page.gap()
    # Loose files are many, and most can do nothing.
    listed = [h for h in inventory.holdings if h.unit.type is UnitType.SKILL or h.grants]
    for holding in listed:
        lead = [(f"{holding.standing:<10}", _STYLES[holding.standing])]
        page.write(
            (holding.unit.path, "bold"), (f"  {summary(holding)}" * (not in_full), "dim"), lead=lead
        )
        for grant in holding.grants if in_full else ():
            page.write(*_spans(grant), lead=[(" " * 12, "")])
    if not in_full:
        page.gap()
        senders = [(h, list(filter(sends, h.grants))) for h in listed if any(map(sends, h.grants))]
        page.write((SENDERS if senders else NO_SENDER, "bold"))
        for holding, grants in senders:
            page.write((holding.unit.path, "bold"), lead=[("  ", "")])
            for grant in grants:
                page.write(*_spans(grant), lead=[("    ", "")])
    page.gap()
    page.write(
        (CAVEAT + " For the details, use --skill, --host or --command." * (not in_full), "dim")
    )
    if adopted := [h for h in skills(inventory) if h.standing == "adopted" and not h.exempt]:
        page.write(("To review an adopted skill:", ""))
        worst = max(
            adopted, key=lambda h: max((g.capability.severity for g in h.grants), default=0)
        )
        page.unbroken(f"{inventory.review_command} {shlex.quote(worst.unit.path)}")
    return str(page)


def _spans(grant: Grant) -> Iterator[tuple[str, str]]:
    yield from ((f"{use(grant)} ", ""), (grant.capability.value, "bold"))
    yield f"  {approver(grant)}", "dim" if grant.approved_by else "yellow"
