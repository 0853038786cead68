"""From an event to the gate's report: fetch the commits, gather the reviews, and check."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from skillgate.core import pins
from skillgate.core.approval.authority import Authority
from skillgate.core.approval.platform import Attestation, reviews_can_approve
from skillgate.core.approval.requirement import possible_self_reviews
from skillgate.core.errors import PolicyError, SourceError
from skillgate.core.model import Report
from skillgate.core.text import some
from skillgate.core.tree import Tree
from skillgate.repo.forges.actions.event import Event
from skillgate.repo.forges.actions.runner import Runner
from skillgate.repo.forges.clone import Clone
from skillgate.repo.forges.interface import PullRequest
from skillgate.repo.inspection import Advisers, Inspection, Request
from skillgate.repo.sources.git import Selector, open_base
from skillgate.repo.sources.lineage import descends
from skillgate.repo.sources.repository import Repository
from skillgate.repo.trust.sources import Sources

_SYSTEM_VARIABLES = {"PATH", "HOME", "TMPDIR", "LANG", "LC_ALL", "LD_LIBRARY_PATH"}
_GATE_VARIABLES = _SYSTEM_VARIABLES | {"HERMES_HOME", "HERMES_MANAGED_DIR"}


class Judged(NamedTuple):
    report: Report
    for_the_forge: Report  # the same, ending with what a reader of the pull request can do
    base: str  # the commit whose policy judged it
    attestation: Attestation | None  # the reviews, if the policy counts them
    lasts: bool  # whether the verdict depends on nothing outside the repository and its reviews


@dataclass
class Judge:
    """Judges the events of one run, from one clone. Close it to delete that clone."""

    runner: Runner
    events: Sequence[Event]
    hermes_home: Path | None
    profile: str | None
    advisers: Advisers
    read: Callable[[Report], Report]
    fetch: bool = False  # the content behind moved pins
    _open: ExitStack = field(default_factory=ExitStack)

    def close(self) -> None:
        self._open.close()

    def judge(self, event: Event) -> Judged:
        """Judge what an event is about, by the policy of its base."""
        forge, clone = self.runner.forge, self._clone
        base = _fetch(clone, event)
        authority = _base_authority(clone, base)
        policy, reviewers = authority.policy, authority.reviewers
        approvers = {a.reviewer for a in policy.accounts if a.approves and a.forge == forge.name}
        pull_request = event.pull_request
        if event.queued is not None:
            pull_request = forge.pull_request(event.queued)
        head, attestation = event.head, None
        if approvers and pull_request and _is_all_of(clone, base, pull_request, head):
            head, attestation = pull_request.head, forge.attestation(pull_request)
        author = pull_request.author if pull_request else None
        sources = Sources(clone, self.advisers.analyser, policy)  # while their tokens are in sight
        request = Request(
            Selector(base, head),
            author,
            self.hermes_home,
            self.profile,
            attestation,
            sources,
            fetch=self.fetch,
        )
        with ExitStack() as opened:
            with _without_secrets():
                repository = opened.enter_context(Repository(clone.git_dir))
                inspection = Inspection(repository, request, self.advisers)
            inspection.fetch_pins()  # while the tokens of private sources are in sight
            with _without_secrets():
                report = inspection.report
                shows_all = not _brings_in_old_files(report, inspection.base.tree)
        doubts = possible_self_reviews(report, policy, forge.name)
        report = self.read(replace(report, holds=(*report.holds, *doubts)))
        units = (judgement.review.change.unit for judgement in report.signable)
        if not (attestation and all(reviews_can_approve(u, policy, reviewers) for u in units)):
            approvers = set()
        for_the_forge = _with_next_step(report, pull_request, approvers, shows_all=shows_all)
        may_fetch = self.fetch and any(pins.moved(j.review.change) for j in report.changes)
        lasts = not (self.hermes_home or policy.hermes.home or policy.trusted or may_fetch)
        return Judged(report, for_the_forge, inspection.base.commit, attestation, lasts)

    @cached_property
    def _clone(self) -> Clone:
        runner = self.runner
        scratch = tempfile.TemporaryDirectory("-skillgate", dir=runner.temp)
        folder = Path(self._open.enter_context(scratch))
        url, token = runner.repository_url, runner.forge.api.token
        clone = self._open.enter_context(Clone(folder, url, token, like=self.events[0].head))
        if len(self.events) > 1:
            # If one commit is gone, each event fetches its own, and only that one fails.
            with suppress(SourceError):
                clone.fetch(*(refspec for event in self.events for refspec in _refspecs(event)))
        return clone


def _brings_in_old_files(report: Report, base: Tree) -> bool:
    """Whether a held change adds a file that the base has too, outside the gate."""
    edits = (edit for judgement in report.signable for edit in judgement.review.change.edits)
    return any(new and not old and base.node(new.path) for old, new in edits)


def _with_next_step(
    report: Report, proposal: PullRequest | None, approvers: set[str], *, shows_all: bool
) -> Report:
    """Return the report, ending with what a reviewer can do on the pull request."""
    awaited = {name for judgement in report.signable for name in judgement.verdict.awaiting}
    steps = []
    if approvers and not shows_all:
        approvers = set()
        steps.append(
            "A review of this pull request is not enough, because it brings files under review "
            "that its diff does not show whole. Sign it with a key, or delete those files in "
            "another pull request first and add them back in this one."
        )
    needs_a_key = bool(awaited - approvers)
    command = report.sign_command if needs_a_key else ()
    if command and proposal and proposal.is_locked_fork:
        command = (*command, "--ahead")
        steps.append(
            f"Reviewers cannot push to this fork. First run `git fetch origin {proposal.head}`, "
            "then sign on a new branch of your own and merge that. This check then passes."
        )
    if able := sorted(awaited & approvers):
        steps.append(
            f"{some(able)}: to accept exactly this commit, approve this pull request. "
            "To refuse it, request changes."
        )
    return replace(report, sign_command=command, next_step=" ".join(steps))


@contextmanager
def _without_secrets() -> Iterator[None]:
    """Hide the job's variables from the code that reads the change, and from what it starts."""
    hidden = {name: os.environ.pop(name) for name in set(os.environ) - _GATE_VARIABLES}
    try:
        yield
    finally:
        os.environ.update(hidden)


def _refspecs(event: Event) -> list[str]:
    if event.previous_tip:
        return [event.head]
    return [event.head, f"+refs/heads/{event.branch}:refs/remotes/origin/{event.branch}"]


def _fetch(clone: Clone, event: Event) -> str:
    """Fetch the base and the head, and return the base's name."""
    clone.fetch(*_refspecs(event))
    if event.previous_tip is None:
        return f"origin/{event.branch}"
    # The gate judges the merge of two commits, and a forced push does not land that.
    if not descends(clone, event.head, event.previous_tip):
        raise SourceError(
            f"This push rewrote the history of {event.branch}, so no signature leads to it.",
            f"Put {event.previous_tip[:12]} back, and revert instead of forcing.",
        )
    return event.previous_tip


def _base_authority(clone: Clone, base: str) -> Authority:
    try:
        return Authority.read(open_base(clone, base).tree)
    except PolicyError:
        return Authority()  # The gate reads it again, and says how to mend it.


def _is_all_of(clone: Clone, base: str, pull_request: PullRequest, head: str) -> bool:
    """Return whether `head`, which may be a merge group, lands only this pull request."""
    if pull_request.head == head:
        return True
    clone.fetch(pull_request.head)
    return clone.land_alike(base, pull_request.head, head)
