"""One run of the action: judge what the event is about, and say so wherever the forge shows it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Literal

from skillgate import api
from skillgate.action.annotations import annotations, command
from skillgate.core.errors import SkillgateError
from skillgate.core.model import Report
from skillgate.repo.forges.actions.event import Event, read_events
from skillgate.repo.forges.actions.runner import Runner
from skillgate.repo.forges.api import ApiError
from skillgate.repo.forges.interface import PullRequest, State
from skillgate.repo.forges.judge import Judged, judge
from skillgate.report import render, wording

Outcome = Literal["pass", "hold", "error"]
OUTCOMES: tuple[Outcome, ...] = ("pass", "hold", "error")  # from best to worst
STATUS = "skillgate"

_STATES: dict[Outcome, State] = {"pass": "success", "hold": "failure", "error": "error"}
_KEPT_FORMATS = ("html", "json", "sarif")
_FAILURE = "## skillgate could not run\n\nNothing was passed. [The log]({url}) says why.\n"


@dataclass(frozen=True)
class Step:
    runner: Runner
    log: Callable[[str], None]
    read: Callable[[Report], Report]  # adds a model's opinions, if one was chosen
    comments: bool
    status_for: Sequence[str]  # the branches whose pull requests get a commit status
    hermes_home: Path | None
    profile: str | None

    def run(self) -> Outcome:
        """Judge all that the event is about, and return the worst outcome."""
        self.runner.set_output("verdict", "error")  # This stands if the run dies.
        worst: Outcome = "error"
        with self._reporting_errors(None):
            events = sorted(read_events(self.runner, self.status_for), key=lambda e: e.head)
            if not events:
                self.runner.summarise("skillgate has nothing to check.\n")
            by_head = groupby(events, key=lambda event: event.head)
            outcomes = [
                self._judge_commit(head, list(own), len(events) > 1) for head, own in by_head
            ]
            worst = max(outcomes, key=OUTCOMES.index, default="pass")
        self.runner.set_output("verdict", worst)
        return worst

    def _judge_commit(self, head: str, events: list[Event], is_one_of_many: bool) -> Outcome:
        """Judge a commit and set its status. It passes only if each of its pull requests does."""
        results = [self._judge_event(event, is_one_of_many) for event in events]
        outcome, words = max(results, key=lambda result: OUTCOMES.index(result[0]))
        if self.status_for:
            with self._reporting_errors(None):
                link = self.runner.run_url
                self.runner.forge.keep_status(head, STATUS, _STATES[outcome], words, link)
                return outcome
            return "error"
        return outcome

    def _judge_event(self, event: Event, is_one_of_many: bool) -> tuple[Outcome, str]:
        proposal = event.pull_request
        with self._reporting_errors(proposal):
            judged = judge(
                self.runner, event, self.hermes_home, self.profile, api.advisers(), self.read
            )
            name = f"report-{proposal.number}" if proposal and is_one_of_many else "report"
            report, markdown = judged.report, self._publish(judged, name)
            self._comment(proposal, markdown, create=bool(report.changes) or not report.passed)
            return "pass" if report.passed else "hold", wording.headline(report)
        return "error", "It could not run"

    def _publish(self, judged: Judged, name: str) -> str:
        """Write the log, annotations, files and summary, and return the summary."""
        runner, report = self.runner, judged.report
        self.log(render(report, "text", width=None).rstrip("\n"))
        for line in annotations(report):
            self.log(line)
        runner.keep({f"{name}.{format}": render(report, format) for format in _KEPT_FORMATS})
        # GitHub ignores SARIF's suppressions, and would show what is signed as open alerts.
        held = tuple(judgement for judgement in report.changes if not judgement.verdict.passed)
        runner.keep({f"{name}-held.sarif": render(replace(report, changes=held), "sarif")})
        whole = f"{runner.run_url}#artifacts" if runner.forge.shows_files else runner.run_url
        markdown = render(judged.for_the_forge, "markdown", whole_report=whole)
        runner.summarise(markdown)
        return markdown

    @contextmanager
    def _reporting_errors(self, proposal: PullRequest | None) -> Iterator[None]:
        """Report any error and carry on, so that no pass stays and no other change waits."""
        try:
            yield
        except Exception as error:
            cause = str(error) if isinstance(error, SkillgateError) else repr(error)
            self.log(command("error", cause, "Could not run"))
            # The cause may quote the change, so it stays in the log.
            markdown = _FAILURE.format(url=self.runner.run_url)
            self.runner.summarise(markdown)
            self._comment(proposal, markdown, create=False)

    def _comment(self, judged: PullRequest | None, markdown: str, *, create: bool) -> None:
        """Put the report in a comment. If the token cannot write one, the verdict still stands."""
        if not (self.comments and judged and judged.is_open):
            return
        forge = self.runner.forge
        try:
            # A slow or repeated run must not put its report over that of a later commit.
            if forge.pull_request(judged.number) == judged:
                forge.keep_comment(judged.number, markdown, create=create)
        except ApiError as error:
            self.log(command("notice", f"{error} The report is in the job summary.", "No comment"))
