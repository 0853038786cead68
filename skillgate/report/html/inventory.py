"""An inventory as one page, which filters by skill, host and command."""

from markupsafe import Markup

from skillgate.core.model import Severity, UnitType
from skillgate.core.model.inventory import Grant, Holding, Inventory
from skillgate.core.text import visible
from skillgate.report import inventory_words as words
from skillgate.report.html.page import asset, badge, code, document, escape

_PAGE = Markup("""<main class="inventory">
<h1>What the skills can do</h1><p class="quiet">{headline}</p>
<search class="card" hidden>
<label>Skill <input type="search" name="skill"></label>
<label>Host <input type="search" name="network"></label>
<label>Command <input type="search" name="command"></label>
<label class="switch"><input type="checkbox" name="sends"> {senders}</label>
<output></output>
</search>
{holdings}
<footer>{caveat} To review an adopted skill, run {command}.</footer></main>""")
_HOLDING = Markup("""<details class="card holding" data-skill="{name}">
<summary>{state} <b>{path}</b> <span class="quiet">{summary}</span>{sends}</summary>
<table>{rows}</table></details>""")
_ROW = Markup("""<tr data-kind="{kind}" data-use="{use}"><td>{severity}</td>
<td>{verb} {value} <span class="aside">{detail}</span><div class="place">{place}</div></td>
<td class="{tone}">{approver}</td></tr>""")


def render(inventory: Inventory) -> str:
    listed = (h for h in inventory.holdings if h.unit.type is UnitType.SKILL or h.grants)
    body = _PAGE.format(
        headline=escape(words.headline(inventory)),
        senders=words.SENDERS,
        holdings=Markup("\n").join(map(_holding, sorted(listed, key=lambda h: h.unit.path))),
        caveat=words.CAVEAT,
        command=code(f"{inventory.review_command} SKILL"),
    )
    style, script = asset("inventory.css"), asset("inventory.js")
    return document("skillgate inventory", body, scripted=True, style=style, script=script)


def _holding(holding: Holding) -> Markup:
    hosts = [code(grant.capability.value) for grant in holding.grants if words.sends(grant)]
    sends = Markup('<span class="sends">Sends data to {}</span>').format(Markup(", ").join(hosts))
    return _HOLDING.format(
        name=visible(holding.unit.path),
        state=badge(holding.standing),
        path=escape(holding.unit.path),
        summary=words.summary(holding),
        sends=sends if hosts else "",
        rows=Markup().join(map(_row, holding.grants)),
    )


def _row(grant: Grant) -> Markup:
    seen = grant.capability
    return _ROW.format(
        kind=seen.kind,
        use=seen.use,
        severity=badge(str(seen.severity)) if seen.severity > Severity.INFO else "",
        verb=words.use(grant),
        value=code(seen.value),
        detail=escape(seen.detail),
        place=escape(", ".join(f"{at.path}:{at.line}" for at in seen.locations[:1])),
        tone="quiet" if grant.approved_by else "remark warn",
        approver=escape(words.approver(grant)),
    )
