"""skillgate agent inventory"""

import argparse
import shlex

from skillgate.agents.enforce.gate import opened
from skillgate.agents.review import inventory as history
from skillgate.cli import inventory as listing
from skillgate.cli import output
from skillgate.cli.agent import choosing
from skillgate.core.model.history import Inventory
from skillgate.repo.history.inventory import Entry, holdings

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
