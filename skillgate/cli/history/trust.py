"""skillgate trust"""

import argparse
from pathlib import Path

from skillgate.analysis.analyser import ANALYSER
from skillgate.cli import output
from skillgate.cli.messages import say
from skillgate.repo.sources.repository import Repository
from skillgate.repo.trust.examining import trust_in


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", help="a Git URL or a folder")
    parser.add_argument("--branch", metavar="NAME", help="(default: its default branch)")


def run(args: argparse.Namespace) -> None:
    with Repository(Path.cwd()) as repository, output.progress("Reading the repository"):
        trusted, reviewers = trust_in(repository.top, ANALYSER, args.source, args.branch)
    say(
        f"The policy now trusts {trusted.branch} of {trusted.source}, from {trusted.commit[:12]}.",
        f"Its reviewers are {', '.join(reviewers)}. What it only adopted counts for nothing here.",
        "It takes effect once a current reviewer signs it (`skillgate sign`) and it is merged.",
    )
