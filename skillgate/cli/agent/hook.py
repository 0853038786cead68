"""skillgate agent hook"""

import argparse
import os

from skillgate.agents.hook import command, protocols
from skillgate.cli.status import Exit


def hook(args: argparse.Namespace) -> Exit:
    runtime = args.runtime
    if runtime is None:
        from skillgate.cli.agent import choosing

        runtime, _ = choosing.selection(args).meant()
    home = os.path.expanduser(args.home or protocols.usual_home(runtime))
    if args.profile not in (None, "default"):
        home = f"{home}/profiles/{args.profile}"
    return Exit(command.answer(runtime, home))
