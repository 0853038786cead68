"""Renders an inventory as text, JSON or HTML."""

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
    listed,
    sending,
    skills,
    summary,
    use,
)
from skillgate.report.text.terminal import Page

# An inventory reads what landed, so a skill that landed over a rejection is unsigned.
_STYLES = {
    State.REVIEWED: "green",
    State.ADOPTED: "yellow",
    State.EXEMPT: "yellow",
    State.VOUCHED: "green",
    State.UNSIGNED: "bold red",
    State.REVOKED: "bold red",
}


class Filter(NamedTuple):
    """The texts that a unit's path, hosts and commands must contain. An empty one matches all."""

    skill: str = ""
    host: str = ""
    command: str = ""

    def apply(self, holding: Holding) -> Holding | None:
        """Return the holding with only its matching capabilities, or None if it does not match."""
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

    counts = Counter(dict.fromkeys(_STYLES, 0))
    counts.update(each.standing for each in skills(inventory))
    return {
        "format": json.FORMAT_VERSION,
        "of": inventory.of,
        "counts": dict(counts),
        "skills": list(map(unit, skills(inventory))),
        "support": [unit(h) for h in inventory.holdings if h.unit.type is not UnitType.SKILL],
    }


def _text(inventory: Inventory, page: Page, *, in_full: bool) -> str:
    page.write((headline(inventory), "bold"))
    page.gap()
    for holding in listed(inventory):
        name = holding.unit.path, "bold"
        lead = [(f"{holding.standing:<10}", _STYLES.get(holding.standing, "bold red"))]
        if in_full:
            page.write(name, lead=lead)
            for grant in holding.grants:
                page.write(*_spans(grant), lead=[(" " * 12, "")])
        else:
            page.write(name, (f"  {summary(holding)}", "dim"), lead=lead)
    page.gap()
    if in_full:
        page.write((CAVEAT, "dim"))
    else:
        _senders(inventory, page)
        page.gap()
        page.write((f"{CAVEAT} For the details, use --skill, --host or --command.", "dim"))
    _how_to_review(inventory, page)
    return str(page)


def _senders(inventory: Inventory, page: Page) -> None:
    senders = [holding for holding in inventory.holdings if sending(holding)]
    page.write((SENDERS if senders else NO_SENDER, "bold"))
    for holding in senders:
        page.write((holding.unit.path, "bold"), lead=[("  ", "")])
        for grant in sending(holding):
            page.write(*_spans(grant), lead=[("    ", "")])


def _how_to_review(inventory: Inventory, page: Page) -> None:
    """Give the command that reviews the adopted skill with the most severe capability."""

    def severity(holding: Holding) -> int:
        return max((grant.capability.severity for grant in holding.grants), default=0)

    adopted = [
        skill for skill in skills(inventory) if skill.standing is State.ADOPTED and not skill.exempt
    ]
    if adopted:
        worst = max(adopted, key=severity)
        page.write(("To review an adopted skill:", ""))
        page.unbroken(f"{inventory.review_command} {shlex.quote(worst.unit.path)}")


def _spans(grant: Grant) -> Iterator[tuple[str, str]]:
    yield from ((f"{use(grant)} ", ""), (grant.capability.value, "bold"))
    yield f"  {approver(grant)}", "dim" if grant.approved_by else "yellow"
