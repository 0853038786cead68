"""Renders an inventory as text, JSON or HTML."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple, TypeVar

from skillgate.core.model import Kind, State, UnitType
from skillgate.core.model.inventory import Grant, Holding, Inventory, Listed
from skillgate.report import json
from skillgate.report.inventory_words import (
    CAVEAT,
    DENIED,
    DENIED_MARK,
    SENDERS,
    approver,
    denied,
    explanation,
    filter_note,
    headline,
    listed,
    sending,
    short_digest,
    skills,
    summary,
    use,
    without_senders,
)
from skillgate.report.text.terminal import Page

_Row = TypeVar("_Row", bound=Listed)

# An inventory reads what landed, so a skill that landed over a rejection is unsigned.
_STYLES = {
    State.REVIEWED: "green",
    State.ATTESTED: "cyan",
    State.NOT_SEEN: "yellow",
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
    digest: str = ""  # the start of one

    def __str__(self) -> str:
        flags = ((f"--{name}", text) for name, text in self._asdict().items() if text)
        return " ".join(map(shlex.join, flags))

    def apply(self, holding: _Row) -> _Row | None:
        """Return the holding with only its matching capabilities, or None if it does not match."""
        parts = {Kind.NETWORK: self.host.casefold(), Kind.COMMAND: self.command.casefold()}
        wanted = {kind: part for kind, part in parts.items() if part}
        grants = tuple(
            grant
            for grant in holding.grants
            if (part := wanted.get(grant.capability.kind))
            and part in grant.capability.value.casefold()
        )
        is_named = any(self.skill.casefold() in name.casefold() for name in holding.names)
        is_named = is_named and any(each.startswith(self.digest) for each in holding.digests)
        if not is_named or wanted.keys() != {grant.capability.kind for grant in grants}:
            return None
        return replace(holding, grants=grants) if wanted else holding


def render(
    inventory: Inventory, only: Filter, format: str, colour: bool = False, width: int | None = None
) -> str:
    shown = replace(inventory, holdings=tuple(filter(None, map(only.apply, inventory.holdings))))
    # A file with no capability is listed only for someone who looks for its digest.
    rows = list(shown.holdings) if only.digest else listed(shown)
    left_out = len(skills(inventory)) - len(skills(shown))
    filtered = filter_note(str(only), left_out) if any(only) else ""
    if format == "html":
        from skillgate.report.html import inventory as page

        return page.render(shown, rows, filtered)
    if format == "json":
        return json.dumps(_as_dict(shown, only, left_out))
    return _text(shown, rows, filtered, Page(colour, width))


def capability_object(grant: Grant) -> json.Object:
    """Return the fields of a capability that need no history."""
    seen = grant.capability
    return {
        **{key: str(getattr(seen, key)) for key in ("kind", "value", "use", "severity", "detail")},
        "locations": [{"path": at.path, "line": at.line} for at in seen.locations],
        "through": grant.through or None,
    }


def _as_dict(inventory: Inventory, only: Filter, left_out: int) -> json.Object:
    def unit(holding: Holding) -> json.Object:
        grounds = holding.grounds
        fall = grounds.fall if grounds else None
        vouched = grounds if grounds and grounds.source else None
        return {
            "unit": holding.unit.path,
            "digest": holding.digest,
            "state": holding.standing,
            "reason": grounds.reason if grounds else "",
            "revoked_by": fall and {"reviewer": fall.by, "note": fall.note, "id": fall.id},
            "vouched_by": vouched
            and json.vouched_by(vouched.source, vouched.commit, vouched.reviewers),
            "exempt": holding.exempt,
            "bad_files": [{"path": path, "state": state} for path, state in holding.bad_files],
            "pins": [
                {"path": path, "pin": pin, "reviewed_digest": digest or None}
                for path, pin, digest in holding.pins
            ],
            "capabilities": list(map(capability, holding.grants)),
            "gaps": [{"path": gap.path, "reason": gap.reason} for gap in holding.gaps],
        }

    def capability(grant: Grant) -> json.Object:
        return {
            **capability_object(grant),
            "approved_by": list(grant.approved_by),
            "approved_at": grant.approved_at or None,
            "approved_in": grant.approved_in or None,
            "denied": grant.denied,
        }

    counts = Counter(dict.fromkeys(_STYLES, 0))
    counts.update(each.standing for each in skills(inventory))
    return {
        "format": json.FORMAT_VERSION,
        "of": inventory.of,
        "filter": {name: text for name, text in only._asdict().items() if text},
        "notices": list(inventory.notices),
        "left_out": left_out,
        "counts": dict(counts),
        "skills": list(map(unit, skills(inventory))),
        "support": [unit(h) for h in inventory.holdings if h.unit.type is not UnitType.SKILL],
    }


def _text(inventory: Inventory, rows: list[Holding], filtered: str, page: Page) -> str:
    in_full = bool(filtered)
    page.write((headline(inventory), "bold"))
    for notice in filter(None, (filtered, *inventory.notices)):
        page.write((notice, "yellow"))
    page.gap()
    for holding in rows:
        name = holding.unit.path, "bold"
        lead = [(f"{holding.standing:<10}", _STYLES.get(holding.standing, "bold red"))]
        if in_full:
            page.write(name, lead=lead)
            page.unbroken(holding.digest)
            for grant in holding.grants:
                page.write(*_spans(grant), lead=[(" " * 12, "")])
        else:
            page.write(name, (f"  {summary(holding)}  {short_digest(holding)}", "dim"), lead=lead)
        if said := explanation(holding):
            page.write((said, ""), lead=[(" " * 10, "")])
    page.gap()
    if in_full:
        page.write((CAVEAT, "dim"))
    else:
        _section(inventory, page, SENDERS, sending, without_senders(inventory))
        _section(inventory, page, DENIED, denied)
        page.gap()
        page.write(
            (f"{CAVEAT} For the details, use --skill, --host, --command or --digest.", "dim")
        )
    _how_to_review(inventory, page)
    return str(page)


def _section(
    inventory: Inventory,
    page: Page,
    title: str,
    pick: Callable[[Holding], list[Grant]],
    if_none: str = "",
) -> None:
    picked = [holding for holding in inventory.holdings if pick(holding)]
    if picked or if_none:
        page.gap()
        page.write((title if picked else if_none, "bold"))
    for holding in picked:
        page.write((holding.unit.path, "bold"), lead=[("  ", "")])
        for grant in pick(holding):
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
    if grant.capability.kind is Kind.NETWORK and grant.capability.detail:
        yield f" ({grant.capability.detail})", ""
    if grant.through:
        yield f" through {grant.through}", ""
    if grant.denied:
        yield f"  {DENIED_MARK}", "bold red"
    yield f"  {approver(grant)}", "dim" if grant.approved_by else "yellow"
