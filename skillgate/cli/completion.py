"""skillgate completion"""

import argparse
from collections.abc import Iterator

import shtab

from skillgate.cli import COMMANDS, parser_for
from skillgate.cli.agent import Verb


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=shtab.SUPPORTED_SHELLS)


def run(args: argparse.Namespace) -> None:
    whole, *commands = every_parser(parser_for(COMMANDS))
    for action in (action for command in commands for action in command._actions):
        if complete := {"FILE": shtab.FILE, "DIR": shtab.DIRECTORY}.get(str(action.metavar)):
            vars(action)["complete"] = complete
    print(shtab.complete(whole, args.shell))


def every_parser(parser: argparse.ArgumentParser) -> Iterator[argparse.ArgumentParser]:
    """Give a parser and all those below it, each with its options loaded."""
    if isinstance(parser, Verb):
        parser.load()
    yield parser
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for below in action.choices.values():
                yield from every_parser(below)
