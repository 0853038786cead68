"""skillgate agent. A verb is two functions, VERB_options and VERB, in one of these modules.

`hook` runs on every tool call, so nothing is imported or configured for the verbs not chosen.
"""

import argparse
import sys
from importlib import import_module

from skillgate.agents.hook import protocols, sealed
from skillgate.core.errors import UsageError

_VERBS = {
    "install": ("setup", "guard an agent's skills, adopting those that it has now"),
    "uninstall": ("setup", "take the guard off, keeping the ledger and every draft"),
    "doctor": ("doctor", "check the settings and the guard, with the fix for each fault"),
    "run": ("sealed_run", "start an agent under a seal, where it cannot write its skills at all"),
    "pending": ("reports", "list the changes that wait for a reviewer"),
    "show": ("reports", "give the full report of a change"),
    "approve": ("decisions", "sign changes, and write those whose quorum is met"),
    "reject": ("decisions", "refuse changes, with a note for the agent"),
    "revoke": ("revoke", "take back a signed version, and put the last good one in its place"),
    "serve": ("serve", "review drafts in a browser, and sign with a passkey"),
    "edit": ("edit", "open a skill or its draft in your editor, and sign the result"),
    "verify": ("reports", "check that the files on disk are the signed ones; changes nothing"),
    "inventory": ("inventory", "list what each skill can do, and who approved it"),
    "trust": ("trust", "count the signatures of a repository from its present commit on"),
    "sync": ("trust", "install what the trusted repositories have signed"),
    "propose": ("trust", "push a draft to a trusted repository, as a branch to review"),
    "restore": ("upkeep", "put back the signed files, keeping what they displace"),
    "state": ("state", "let a skill write a cache or its data unreviewed, and sign that policy"),
    "export": ("upkeep", "copy a held, rejected or signed version to a folder"),
    "purge": ("upkeep", "delete held content for good, leaving its hash"),
    "log": ("upkeep", "list what the ledger has recorded"),
    "hook": ("hook", "answer one hook event from standard input; the runtime calls this"),
}


class Verb(argparse.ArgumentParser):
    def parse_known_args(self, args=None, namespace=None):  # type: ignore[no-untyped-def]
        self.load()
        return super().parse_known_args(args, namespace)

    def load(self) -> None:
        name = self.prog.rpartition(" ")[2]
        if sys.platform == "win32":
            raise UsageError("`skillgate agent` needs Linux or macOS.", "Run the agent under WSL.")
        module = import_module(f"{__name__}.{_VERBS[name][0]}")
        # Given here or before the verb, these mean the same.
        _add_home(self, argparse.SUPPRESS)
        self.add_argument("-h", "--help", action="help", help="show this help message and exit")
        if add_options := getattr(module, f"{name}_options", None):
            add_options(self)
        self.set_defaults(verb=getattr(module, name))


def configure(parser: argparse.ArgumentParser) -> None:
    _add_home(parser, None)
    verbs = parser.add_subparsers(
        title="verbs", metavar="VERB", required=True, parser_class=Verb, prog=parser.prog
    )
    for name, (_, summary) in _VERBS.items():
        verbs.add_parser(
            name, help=summary, description=summary, allow_abbrev=False, add_help=False
        )


def run(args: argparse.Namespace) -> object:
    if sealed.is_inside() and args.verb.__name__ not in ("hook", "run"):
        raise UsageError(
            "This is a sealed run, in which the ledger is out of reach.",
            "A person can run this command in a terminal outside it.",
        )
    return args.verb(args)


def _add_home(parser: argparse.ArgumentParser, default: str | None) -> None:
    parser.add_argument(
        "--runtime",
        choices=protocols.NAMES,
        default=default,
        help="(default: that of --home, or the one that is present)",
    )
    parser.add_argument(
        "--home", metavar="DIR", default=default, help="the agent's folder, such as ~/.claude"
    )
    parser.add_argument("--profile", metavar="NAME", default=default, help="one Hermes profile")
