"""skillgate agent inventory"""

import argparse
import shlex

from skillgate.agents.review.inventory import holdings_of
from skillgate.cli import output
from skillgate.cli.agent import choosing
from skillgate.cli.history import inventory as listing
from skillgate.core.model.inventory import Inventory

inventory_options = listing.add_output


def inventory(args: argparse.Namespace) -> None:
    homes = choosing.guarded(args)
    with output.progress("Reading the skills"):
        found = holdings_of(homes)
    command = shlex.join((*choosing.command(args), "approve", "--adopted"))
    listing.emit(Inventory(", ".join(str(home.path) for home in homes), found, command), args)
