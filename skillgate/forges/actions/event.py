"""What a workflow run is about: which commit would land, and on which branch."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skillgate.errors import SourceError, UsageError

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_QUEUED_PULL_REQUEST = re.compile(r"/pr-(\d+)-[0-9a-f]+$")
_BRANCHES = "refs/heads/"


@dataclass(frozen=True)
class PullRequest:
    number: int
    head: str
    author: str
    branch: str  # the one that it would land on
    is_open: bool


@dataclass(frozen=True)
class Event:
    """The base is the present tip of `branch`, unless the change has landed and moved it."""

    branch: str
    head: str
    pull_request: PullRequest | None = None
    queued: int | None = None  # the pull request at the end of a merge group
    previous_tip: str | None = None  # where `branch` stood before this push to it


def read_event(name: str, path: Path) -> Event | None:
    """The event in a runner's event file, or None if it deletes a ref and so lands nothing."""
    try:
        payload = json.loads(path.read_bytes())
        if name in ("pull_request", "pull_request_target", "pull_request_review"):
            pull_request = parse_pull_request(payload["pull_request"])
            return Event(pull_request.branch, pull_request.head, pull_request)
        if name == "merge_group":
            return _merge_group(payload["merge_group"])
        if name == "push":
            return _push(payload)
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise SourceError(
            f"{path} does not describe a {name} event ({error!r}).",
            "Leave GITHUB_EVENT_PATH as the runner sets it.",
        ) from error
    raise UsageError(
        f"A {name} event proposes no change to check.",
        "Run the action on pull_request_target, pull_request, pull_request_review, merge_group "
        "or push.",
    )


def parse_pull_request(record: Any) -> PullRequest:
    """Events and the API describe a pull request in the same form."""
    # `base.sha` is where the branch stood when the pull request last moved, so it is not used.
    return PullRequest(
        number=int(record["number"]),
        head=_commit(record["head"]["sha"]),
        author=str(record["user"]["login"]),
        branch=str(record["base"]["ref"]),
        is_open=record["state"] == "open",
    )


def _merge_group(group: Any) -> Event:
    # `base_sha` can be an entry ahead in the queue, which has not passed and must not set policy.
    queued = _QUEUED_PULL_REQUEST.search(group["head_ref"])
    return Event(
        group["base_ref"].removeprefix(_BRANCHES),
        _commit(group["head_sha"]),
        queued=int(queued[1]) if queued else None,
    )


def _push(payload: Any) -> Event | None:
    branch = payload["repository"]["default_branch"]
    before, after = _commit(payload["before"]), _commit(payload["after"])
    if _is_null(after):
        return None
    if payload["ref"] != _BRANCHES + branch:
        # The pushed branch's own past is its author's, and so is the policy in it.
        return Event(branch, after)
    if _is_null(before):
        raise SourceError(
            f"This push created {branch}, so there is nothing to compare it with.",
            "Later pushes are checked against it.",
        )
    return Event(branch, after, previous_tip=before)


def _commit(value: str) -> str:
    if not _COMMIT.fullmatch(value):
        raise ValueError(f"not a commit id: {value}")
    return value


def _is_null(commit: str) -> bool:
    return not commit.strip("0")
