"""skillgate agent inventory"""

import argparse
import shlex

from skillgate.agents.ledger.guarded import opened
from skillgate.agents.review import history
from skillgate.cli import inventory as listing
from skillgate.cli import output
from skillgate.cli.agent import choosing
from skillgate.gate.inventory import Entry, holdings
from skillgate.model.history import Inventory

inventory_options = listing.add_output


def inventory(args: argparse.Namespace) -> int:
    homes, entries = choosing.guarded(args), list[Entry]()
    with output.progress("Reading the skills"):
        for home in homes:
            with opened(home, read_only=True) as gate:
                entries += history.entries(gate)
        found = holdings(entries)
    command = shlex.join((*choosing.command(args), "approve", "--adopted"))
    return listing.emit(
        Inventory(", ".join(str(home.path) for home in homes), found, command), args
    )
