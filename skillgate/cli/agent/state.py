"""skillgate agent state"""

import argparse

from skillgate.agents.review import state as skill_state
from skillgate.cli import deciding, options
from skillgate.cli.agent import choosing
from skillgate.cli.messages import agrees, on_terminal, say
from skillgate.core.approval.desk import Choice
from skillgate.core.model import Decision
from skillgate.core.text import some


def state_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="such as skills/brief/cache")
    options.add_key(parser)
    parser.add_argument("--note", metavar="TEXT", default="", help="kept with the approval")
    parser.add_argument("--yes", action="store_true", help="do not ask first")


def state(args: argparse.Namespace) -> None:
    home, key = choosing.active(args), choosing.key(args)
    question = f"Nobody will review what the agent writes to {some(args.paths)}. Go on?"
    if on_terminal() and not args.yes and not agrees(question):
        say("Nothing was changed.")
        return
    if cases := skill_state.propose(home, args.paths, key.public):
        deciding.sign([Choice(case, Decision.APPROVE) for case in cases], key, args.note)
    else:
        say("The policy lists that as state already.")
    if written := skill_state.give_back(home):
        say(f"Put back what was held: {some(written)}.")
