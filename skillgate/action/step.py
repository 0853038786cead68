"""One run of the action: judge what the event is about, and say so wherever the forge shows it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from skillgate import api
from skillgate.action.annotations import annotations, command
from skillgate.core.errors import SkillgateError
from skillgate.core.model import Report
from skillgate.repo.forges.actions.event import Event, is_read_only_fork, named_commit, read_events
from skillgate.repo.forges.actions.runner import Runner
from skillgate.repo.forges.api import ApiError, RefusedError
from skillgate.repo.forges.interface import PullRequest, State
from skillgate.repo.forges.judge import Judge, Judged
from skillgate.repo.forges.statuses import Statuses
from skillgate.report import render, wording

Outcome = Literal["pass", "hold", "error"]
OUTCOMES: tuple[Outcome, ...] = ("pass", "hold", "error")  # from best to worst

_STATES: dict[Outcome, State] = {"pass": "success", "hold": "failure", "error": "error"}
_COULD_NOT_RUN = "It could not run"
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
    fetch: bool = False  # the content behind moved pins

    def run(self) -> Outcome:
        """Judge all that the event is about, and return the worst outcome."""
        self.runner.set_output("verdict", "error")  # This stands if the run dies.
        worst: Outcome = "error"
        with self._reporting_errors(None):
            due = self._due()
            if not due:
                self.runner.summarise("skillgate has nothing to check.\n")
            events = [event for own in due.values() for event in own]
            advisers = api.advisers()
            judge = Judge(
                self.runner, events, self.hermes_home, self.profile, advisers, self.read, self.fetch
            )
            with closing(judge):
                outcomes = [self._judge_commit(judge, head, own) for head, own in due.items()]
            worst = max(outcomes, key=OUTCOMES.index, default="pass")
        self.runner.set_output("verdict", worst)
        return worst

    @cached_property
    def _statuses(self) -> Statuses:
        return Statuses(self.runner)

    def _due(self) -> dict[str, list[Event]]:
        """Return the commits to judge, each with its events. None of them has a pass any more."""
        by_head = defaultdict(list)
        for event in self._read_events():
            by_head[event.head].append(event)
        if not self.status_for:
            return by_head
        due = {}
        for head, events in by_head.items():
            if self._statuses.is_due(head, events):
                due[head] = events
                with suppress(ApiError):  # Setting the verdict tries again, and reports a failure.
                    self._statuses.withdraw_pass(head)
        return due

    def _read_events(self) -> list[Event]:
        try:
            return read_events(self.runner, self.status_for)
        except ApiError:
            with suppress(ApiError):  # The forge no longer answers.
                self._fail_known_commits()
            raise

    def _fail_known_commits(self) -> None:
        """Take the pass from each commit that is known, although the listing broke off."""
        listed = (each.head for each in self.runner.forge.listed if each.branch in self.status_for)
        for head in dict.fromkeys(filter(None, (named_commit(self.runner), *listed))):
            with suppress(RefusedError):
                self._statuses.set(head, "error", _COULD_NOT_RUN)

    def _judge_commit(self, judge: Judge, head: str, events: list[Event]) -> Outcome:
        """Judge a commit and set its status. It passes only if each of its pull requests does."""
        judged = list(filter(None, (self._judge_event(judge, event) for event in events)))
        outcome: Outcome = "error"
        words = _COULD_NOT_RUN
        if len(judged) == len(events):
            worst = min((each.report for each in judged), key=lambda report: report.passed)
            outcome, words = "pass" if worst.passed else "hold", wording.headline(worst)
        if not self.status_for:
            return outcome
        with self._reporting_errors(None):
            if outcome != "error":
                words = self._statuses.describe(words, events, judged)
            self._set_status(head, outcome, words)
            return outcome
        return "error"

    def _set_status(self, head: str, outcome: Outcome, words: str) -> None:
        try:
            self._statuses.set(head, _STATES[outcome], words)
        except RefusedError as error:
            is_expected = error.is_forbidden and is_read_only_fork(self.runner)
            had_passed = self._statuses.found(head).state == "success"
            if not is_expected or (had_passed and outcome != "pass"):
                raise
            why = "A fork's run may not set the status. The next scheduled run will."
            self.log(command("notice", why, "No status yet"))

    def _judge_event(self, judge: Judge, event: Event) -> Judged | None:
        proposal = event.pull_request
        with self._reporting_errors(proposal):
            judged = judge.judge(event)
            name = f"report-{proposal.number}" if proposal and len(judge.events) > 1 else "report"
            report, markdown = judged.report, self._publish(judged, name)
            if event.is_named or not self._statuses.says_the_same(event.head, report):
                self._comment(proposal, markdown, create=bool(report.changes) or not report.passed)
            return judged
        return None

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
