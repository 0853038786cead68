"""What a workflow run is about: which commits would land, and on which branch."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self

from skillgate.core.errors import SourceError, UsageError
from skillgate.repo.forges.actions.runner import Runner
from skillgate.repo.forges.interface import Forge, PullRequest, commit_id

_OF_A_PULL_REQUEST = ("pull_request", "pull_request_target", "pull_request_review")
_QUEUED_PULL_REQUEST = re.compile(r"/pr-(\d+)-[0-9a-f]+$")
_BRANCHES = "refs/heads/"


@dataclass(frozen=True)
class Event:
    """A commit to judge. Its base is `previous_tip` if it has landed, or else `branch`'s tip."""

    branch: str
    head: str
    pull_request: PullRequest | None = None
    queued: int | None = None  # the pull request at the end of a merge group
    previous_tip: str | None = None  # where `branch` stood before this push to it

    @classmethod
    def of(cls, pull_request: PullRequest) -> Self:
        return cls(pull_request.branch, pull_request.head, pull_request)


def read_events(runner: Runner, kept_current: Collection[str]) -> list[Event]:
    """Return the commits that this run has to judge.

    If `kept_current` names branches, any event has their open pull requests judged again.
    """
    name = runner.event_name
    try:
        payload = json.loads(runner.event_path.read_bytes())
        if name == "merge_group":
            return [_merge_group(payload["merge_group"])]
        if kept_current:
            concerned = _concerned(runner.forge, name, payload)
            return [Event.of(p) for p in concerned if p.is_open and p.branch in kept_current]
        if name in _OF_A_PULL_REQUEST:
            return [Event.of(PullRequest.parse(payload["pull_request"]))]
        if name == "push":
            return _push(payload)
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise SourceError(
            f"{runner.event_path} does not describe a {name} event ({error!r}).",
            "Leave GITHUB_EVENT_PATH as the runner sets it.",
        ) from error
    raise UsageError(
        f"A {name} event proposes no change to check.",
        "Run the action on pull_request_target, pull_request, pull_request_review, merge_group "
        "or push, or give it `status-for`.",
    )


def _concerned(forge: Forge, name: str, payload: Any) -> list[PullRequest]:
    """Return the pull requests that an event concerns, as the forge has them now."""
    every = forge.open_pull_requests()
    if name in _OF_A_PULL_REQUEST:
        heads = {each.head for each in every if each.number == payload["pull_request"]["number"]}
    elif name == "workflow_run":
        heads = {payload["workflow_run"]["head_sha"]} & {each.head for each in every}
    else:
        heads = set()
    # A list of pull requests leaves out whether their forks can be pushed to.
    return [forge.pull_request(each.number) for each in every if each.head in heads or not heads]


def _merge_group(group: Any) -> Event:
    # `base_sha` can be an entry ahead in the queue, which has not passed and must not set policy.
    queued = _QUEUED_PULL_REQUEST.search(group["head_ref"])
    return Event(
        group["base_ref"].removeprefix(_BRANCHES),
        commit_id(group["head_sha"]),
        queued=int(queued[1]) if queued else None,
    )


def _push(payload: Any) -> list[Event]:
    branch = payload["repository"]["default_branch"]
    before, after = commit_id(payload["before"]), commit_id(payload["after"])
    if _is_null(after):
        return []  # It deletes a ref, and so lands nothing.
    if payload["ref"] != _BRANCHES + branch:
        # The pushed branch's own past is its author's, and so is the policy in it.
        return [Event(branch, after)]
    if _is_null(before):
        raise SourceError(
            f"This push created {branch}, so there is nothing to compare it with.",
            "Later pushes are checked against it.",
        )
    return [Event(branch, after, previous_tip=before)]


def _is_null(commit: str) -> bool:
    return not commit.strip("0")
