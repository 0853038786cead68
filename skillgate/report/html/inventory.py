"""An inventory as one page, which filters by skill, host and command."""

from skillgate.core.model.inventory import Holding, Inventory
from skillgate.report import inventory_words as words
from skillgate.report.html.page import ASSETS, Layout

LAYOUT = Layout(
    styles=(ASSETS / "report.css", ASSETS / "inventory.css"),
    scripts=(ASSETS / "report.js", ASSETS / "inventory.js"),
)


def render(inventory: Inventory, rows: list[Holding], filtered: str) -> str:
    holdings = sorted(rows, key=lambda holding: holding.unit.path)
    return LAYOUT.render(
        "inventory.html", inventory=inventory, holdings=holdings, filtered=filtered, words=words
    )
