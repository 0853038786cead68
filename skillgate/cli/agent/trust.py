"""skillgate agent trust, sync, propose"""

import argparse
import shlex

from skillgate.agents.review.sources import proposing, syncing, trusting
from skillgate.analysis.analyser import ANALYSER
from skillgate.cli import options, output
from skillgate.cli.agent import choosing
from skillgate.cli.messages import say, warn
from skillgate.cli.status import COULD_NOT_RUN, Done, Exit
from skillgate.core.approval.desk import told
from skillgate.core.errors import UsageError
from skillgate.core.model import UnitType
from skillgate.repo.trust.examining import examine


def trust_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", help="a Git URL or a folder")
    parser.add_argument("--branch", metavar="NAME", help="(default: its default branch)")
    parser.add_argument("--folder", metavar="PATH", default="", help="sync only the skills here")
    parser.add_argument(
        "--forge-reviews",
        action="store_true",
        help="also count its recorded reviews on a forge, which no reviewer signed",
    )
    options.add_key(parser)


def trust(args: argparse.Namespace) -> trusting.Trust:
    home, key = choosing.active(args), choosing.key(args)
    with output.progress("Reading the repository"):
        trusted, _ = examine(
            ANALYSER,
            args.source,
            args.branch,
            args.folder,
            for_agent=True,
            forge_reviews=args.forge_reviews,
        )
    done = trusting.trust(home, trusted, key)
    say(f"Trusting {trusted.branch} of {trusted.source}, as it is at {trusted.commit[:12]}.")
    say(*told(done.outcomes))
    say(*(f"{each.name or trusted.source}. {each.words}" for each in done.revoked))
    if done.passed:
        say(f"Next: {shlex.join(home.command)} sync")
    return done


def sync(args: argparse.Namespace) -> Done | Exit:
    with output.progress("Syncing"):
        synced = syncing.sync(choosing.active(args))
    for source, results, failure in synced:
        if failure:
            warn(f"error: {failure.cause}", failure.cure, "The agent keeps what was last accepted.")
        elif not results:
            say(f"Up to date with {source}.")
        for name, words, is_held in results:
            say(f"{'Held ' if is_held else ''}{name or source}. {words}")
    if any(each.failure for each in synced):
        return Exit(COULD_NOT_RUN)
    return Done(all(each.passed for each in synced))


def propose_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="SKILL_OR_ID", help="a held change to a skill")
    parser.add_argument("--branch", metavar="NAME", help="(default: agent/SKILL-ID)")
    parser.add_argument("--to", metavar="SOURCE", help="which repository, if several are trusted")


def propose(args: argparse.Namespace) -> None:
    cases = choosing.cases(args, [args.name])
    if len(cases) > 1 or cases[0].change.unit.type is not UnitType.SKILL:
        raise UsageError(f"'{args.name}' is not one change to a skill.", "Give the id of one.")
    proposed = proposing.propose(cases[0], args.branch, args.to)
    say(
        f"Pushed {proposed.branch} to {proposed.source}. Open a pull request from it.",
        "The draft waits here meanwhile, and ends once the signed version arrives.",
    )
