"""Run as a step of the action. action.yml calls this; people use `check`."""

import argparse

from skillgate.action.step import Step
from skillgate.cli import options, reader
from skillgate.cli.output import show
from skillgate.cli.status import COULD_NOT_RUN, Done, Exit
from skillgate.core.policy.forge import FORGES
from skillgate.repo.forges.actions.runner import Runner


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--comment", choices=("true", "false"), default="true", help="comment on the pull request"
    )
    parser.add_argument("--forge", choices=FORGES, default="github", help="(default: github)")
    parser.add_argument(
        "--status-for",
        metavar="BRANCHES",
        default="",
        help="give each open pull request to these branches a commit status, and exit 0 on a hold",
    )
    parser.add_argument(
        "--record-for",
        metavar="BRANCH",
        default="",
        help="judge nothing, and record the reviews of what was merged into this branch",
    )
    parser.add_argument(
        "--fetch",
        choices=("true", "false"),
        nargs="?",
        const="true",
        default="false",
        help="review the content behind moved pins",
    )
    options.add_hermes(parser)
    reader.add_arguments(parser)


def run(args: argparse.Namespace) -> Done | Exit:
    if args.record_for:
        from skillgate.action.record import record

        _log(record(Runner(args.forge), args.record_for))
        return Done()
    branches, comments = args.status_for.split(), args.comment == "true"
    # Any earlier job could have written the settings in a runner's home.
    runner, read = Runner(args.forge), reader.chosen(args, uses_saved=False)
    step = Step(
        runner, _log, read, comments, branches, args.hermes_home, args.profile, args.fetch == "true"
    )
    outcome = step.run()
    if outcome == "error":
        return Exit(COULD_NOT_RUN)
    return Done(outcome == "pass" or bool(branches))  # A commit status carries the hold.


def _log(line: str) -> None:
    show(line + "\n", encoding="utf-8")
