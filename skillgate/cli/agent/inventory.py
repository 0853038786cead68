"""skillgate agent inventory"""

import argparse
import shlex

from skillgate.agents.enforce.opening import opened
from skillgate.agents.review.inventory import entries as entries_of
from skillgate.analysis.analyser import ANALYSER
from skillgate.cli import inventory as listing
from skillgate.cli import output
from skillgate.cli.agent import choosing
from skillgate.core.inventory import Entry, holdings
from skillgate.core.model.inventory import Inventory

inventory_options = listing.add_output


def inventory(args: argparse.Namespace) -> None:
    homes, entries = choosing.guarded(args), list[Entry]()
    with output.progress("Reading the skills"):
        for home in homes:
            with opened(home, read_only=True) as gate:
                entries += entries_of(gate)
        found = holdings(ANALYSER, entries)
    command = shlex.join((*choosing.command(args), "approve", "--adopted"))
    listing.emit(Inventory(", ".join(str(home.path) for home in homes), found, command), args)
