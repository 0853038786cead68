"""Run as a step of the GitHub Action. action.yml calls this; people use `check`."""

import argparse

from skillgate.cli import COULD_NOT_RUN, HOLD, PASS, options
from skillgate.cli.output import show
from skillgate.errors import SkillgateError
from skillgate.forges.actions.annotations import annotations, command
from skillgate.forges.actions.event import PullRequest, read_event
from skillgate.forges.actions.runner import Runner
from skillgate.forges.github import ApiError
from skillgate.forges.judge import judge
from skillgate.model import Report
from skillgate.report import render

_KEPT_FORMATS = ("html", "json", "sarif")
_FAILURE = "## skillgate could not run\n\nNothing was passed. [The log]({url}) says why.\n"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--comment", choices=("true", "false"), default="true", help="comment on the pull request"
    )
    options.add_hermes(parser)


def run(args: argparse.Namespace) -> int:
    runner = Runner()
    runner.set_output("verdict", "error")  # until there is another; the last line counts
    commented_on = None
    try:
        event = read_event(runner.event_name, runner.event_path)
        if event is None:
            runner.summarise("This push deletes a ref, so skillgate has nothing to check.\n")
            runner.set_output("verdict", "pass")
            return PASS
        commented_on = event.pull_request if args.comment == "true" else None
        report = judge(runner, event, args.hermes_home, args.profile)
        markdown = _publish(runner, report)
    except Exception as error:
        expected = isinstance(error, SkillgateError)
        _log(command("error", str(error) if expected else repr(error), "Could not run"))
        # The cause may quote the change, so it stays in the log. An earlier pass must not stay up.
        markdown = _FAILURE.format(url=runner.run_url)
        runner.summarise(markdown)
        _comment(runner, commented_on, markdown, create=False)
        if not expected:
            raise
        return COULD_NOT_RUN
    _comment(runner, commented_on, markdown, create=bool(report.changes) or not report.passed)
    runner.set_output("verdict", "pass" if report.passed else "hold")
    return PASS if report.passed else HOLD


def _publish(runner: Runner, report: Report) -> str:
    """Write the log, annotations, files and summary, and return the summary."""
    show(render(report, "text", width=None), encoding="utf-8")
    for line in annotations(report):
        _log(line)
    folder = runner.keep({f"report.{format}": render(report, format) for format in _KEPT_FORMATS})
    runner.set_output("reports", str(folder))
    markdown = render(report, "markdown", whole_report=f"{runner.run_url}#artifacts")
    runner.summarise(markdown)
    return markdown


def _comment(runner: Runner, judged: PullRequest | None, markdown: str, *, create: bool) -> None:
    """The comment is a courtesy: a fork's token cannot write one, and the verdict stands."""
    try:
        # A slow or repeated run must not put its report over that of a later commit.
        if judged and judged.is_open and runner.github.pull_request(judged.number) == judged:
            runner.github.keep_comment(judged.number, markdown, create=create)
    except ApiError as error:
        _log(command("notice", f"{error} The report is in the job summary.", "No comment"))


def _log(line: str) -> None:
    show(line + "\n", encoding="utf-8")
