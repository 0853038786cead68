"""What a workflow run is about: which commits would land, and on which branch."""

import json
import re
from collections.abc import Collection
from contextlib import suppress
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
    is_asked_for: bool = True  # if not, it is judged only if its status is out of date
    is_named: bool = True  # whether the run is about this commit in particular

    @classmethod
    def of(cls, proposal: PullRequest, *, asked: bool = True, named: bool = True) -> Self:
        return cls(proposal.branch, proposal.head, proposal, is_asked_for=asked, is_named=named)


def read_events(runner: Runner, kept_current: Collection[str]) -> list[Event]:
    """Return the commits that this run has to judge.

    If `kept_current` names branches, they are those of its open pull requests, newest first.
    """
    name = runner.event_name
    try:
        payload = json.loads(runner.event_path.read_bytes())
        if name == "merge_group":
            return [_merge_group(payload["merge_group"])]
        if kept_current:
            return _concerned(runner.forge, name, payload, kept_current)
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


def named_commit(runner: Runner) -> str | None:
    """Return the head of the pull request that started the run, without asking the forge."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        return _named_commit(runner.event_name, json.loads(runner.event_path.read_bytes()))
    return None


def is_read_only_fork(runner: Runner) -> bool:
    """Return whether a fork started the run, on a forge that then gives a read-only token."""
    if not (runner.forge.forks_may_be_read_only and runner.event_name in _OF_A_PULL_REQUEST):
        return False
    record = json.loads(runner.event_path.read_bytes())["pull_request"]
    source, target = ((record[side].get("repo") or {}).get("id") for side in ("head", "base"))
    return bool(source != target)


def _named_commit(name: str, payload: Any) -> str | None:
    if name in _OF_A_PULL_REQUEST:
        return commit_id(payload["pull_request"]["head"]["sha"])
    if name == "workflow_run":
        return commit_id(payload["workflow_run"]["head_sha"])
    return None


def _concerned(forge: Forge, name: str, payload: Any, branches: Collection[str]) -> list[Event]:
    """Return the pull requests that an event concerns, as the forge has them now."""
    every = [each for each in forge.open_pull_requests() if each.branch in branches]
    every.sort(key=lambda each: -each.updated)
    if name in _OF_A_PULL_REQUEST:
        heads = {each.head for each in every if each.number == payload["pull_request"]["number"]}
        return [Event.of(each) for each in every if each.head in heads]
    named = _named_commit(name, payload)
    asks_for_all = name not in ("workflow_run", "schedule")
    return [
        Event.of(each, asked=asks_for_all or each.head == named, named=each.head == named)
        for each in every
    ]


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
