"""GitHub's open pull requests with their reviews and statuses, fifty to a request.

The REST API takes several requests for each pull request, and a workflow gets 1,000 an hour.
"""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from skillgate.core.model import Decision
from skillgate.repo.forges.api import Api, ApiError
from skillgate.repo.forges.interface import STATUS, PullRequest, Review, Status, commit_id

DECISIONS = {"APPROVED": Decision.APPROVE, "CHANGES_REQUESTED": Decision.REJECT, "DISMISSED": None}
# After a forced push to the head, GitHub may report an earlier review as one of the new commit.
NEW_DIFF_EVENTS = (
    "base_ref_changed",
    "base_ref_force_pushed",
    "automatic_base_change_succeeded",
    "head_ref_force_pushed",
)

_PAGES = 100
QUERY = """
query($owner: String!, $name: String!, $context: String!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequests(states: OPEN, first: 50, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes {
        number updatedAt headRefOid baseRefName isCrossRepository maintainerCanModify
        author { __typename login }
        commits(last: 1) {
          nodes { commit { oid status { context(name: $context) { state description } } } }
        }
        reviews(first: 100, states: [APPROVED, CHANGES_REQUESTED, DISMISSED]) {
          pageInfo { hasNextPage }
          nodes { state submittedAt commit { oid } author { __typename login } }
        }
        timelineItems(last: 1, itemTypes: [
          BASE_REF_CHANGED_EVENT, BASE_REF_FORCE_PUSHED_EVENT,
          AUTOMATIC_BASE_CHANGE_SUCCEEDED_EVENT, HEAD_REF_FORCE_PUSHED_EVENT
        ]) {
          nodes {
            ... on BaseRefChangedEvent { createdAt }
            ... on BaseRefForcePushedEvent { createdAt }
            ... on AutomaticBaseChangeSucceededEvent { createdAt }
            ... on HeadRefForcePushedEvent { createdAt }
          }
        }
      }
    }
  }
}
"""


class Surveyed(NamedTuple):
    """A pull request at one moment. What is None has to be asked for separately."""

    pull_request: PullRequest
    status: Status | None
    reviews: list[Review] | None
    new_diffs: list[str]  # the last time at which its diff was replaced, if it ever was


def survey(api: Api, repository: str) -> Iterator[Surveyed]:
    """Give each open pull request of OWNER/NAME. `api` is the address above /graphql."""
    owner, _, name = repository.partition("/")
    variables = {"owner": owner, "name": name, "context": STATUS, "after": None}
    for _ in range(_PAGES):
        answer = api.call("POST", "graphql", {"query": QUERY, "variables": variables})
        if answer.get("errors"):  # The data beside an error is incomplete.
            raise ApiError("GitHub refused the query for pull requests.", "Run the job again.")
        page = answer["data"]["repository"]["pullRequests"]
        yield from map(_surveyed, page["nodes"])
        if not page["pageInfo"]["hasNextPage"]:
            return
        variables["after"] = page["pageInfo"]["endCursor"]
    raise ApiError(f"The list of pull requests has over {_PAGES} pages.", "Close some.")


def _surveyed(node: Any) -> Surveyed:
    pull_request = PullRequest(
        number=int(node["number"]),
        head=commit_id(node["headRefOid"]),
        author=_login(node["author"]) if node["author"] else "ghost",
        branch=str(node["baseRefName"]),
        is_open=True,
        is_locked_fork=node["isCrossRepository"] and not node["maintainerCanModify"],
        updated=datetime.fromisoformat(node["updatedAt"]).timestamp(),
    )
    reviews = [_review(review) for review in node["reviews"]["nodes"] if review["author"]]
    return Surveyed(
        pull_request,
        _status(node["commits"]["nodes"], pull_request.head),
        None if node["reviews"]["pageInfo"]["hasNextPage"] else reviews,
        [item["createdAt"] for item in node["timelineItems"]["nodes"]],
    )


def _status(nodes: list[Any], head: str) -> Status | None:
    for commit in (node["commit"] for node in nodes):
        if commit["oid"] == head:
            ours = (commit["status"] or {}).get("context")
            return Status(ours["state"].lower(), ours["description"] or "") if ours else Status()
    return None


def _review(node: Any) -> Review:
    commit = node["commit"]["oid"] if node["commit"] else ""
    time = datetime.fromisoformat(node["submittedAt"])
    return Review(_login(node["author"]), DECISIONS[node["state"]], commit, time)


def _login(actor: Any) -> str:
    """Spell a login as the REST API does. Here an app can have the same name as a person."""
    login = str(actor["login"])
    return login if actor["__typename"] == "User" else f"{login}[bot]"
