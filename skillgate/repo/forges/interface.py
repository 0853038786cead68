"""What the gate asks of a forge. Their APIs are alike, so each says only where it differs."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, ClassVar, Literal, NamedTuple, Self

from skillgate.core.approval.platform import Attestation
from skillgate.core.model import Decision
from skillgate.core.policy.forge import FORGES
from skillgate.repo.forges.api import Api, ApiError, expected_form

COMMENT_MARK = "<!-- skillgate report -->\n"
STATUS = "skillgate"
State = Literal["pending", "success", "failure", "error"]

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_RUN_LINK = re.compile(r"/actions/runs/\d+")
_PAGES = 100


@dataclass(frozen=True)
class PullRequest:
    number: int
    head: str
    author: str
    branch: str  # the one that it would land on
    is_open: bool
    is_locked_fork: bool = False  # its reviewers cannot push to it
    updated: float = field(default=0, compare=False)  # in seconds since 1970

    @classmethod
    def parse(cls, record: Any) -> Self:
        """Read a pull request from an event or an API's answer, which share one form."""
        # `base.sha` is where the branch stood when the pull request last moved, so it is not used.
        base, head = record["base"], record["head"]
        source, target = ((side.get("repo") or {}).get("id") for side in (head, base))
        is_editable = record.get("maintainer_can_modify") or record.get("allow_maintainer_edit")
        updated = record.get("updated_at")
        return cls(
            number=int(record["number"]),
            head=commit_id(head["sha"]),
            author=str(record["user"]["login"]),
            branch=str(base["ref"]),
            is_open=record["state"] == "open",
            is_locked_fork=source != target and not is_editable,
            updated=datetime.fromisoformat(updated).timestamp() if updated else 0,
        )


class Merged(NamedTuple):
    pull_request: PullRequest
    commit: str  # where the merge left the branch
    fork: str  # the branch's commit that the forge last compared the pull request with
    time: datetime


class Review(NamedTuple):
    login: str
    decision: Decision | None  # None once it is dismissed
    commit: str
    time: datetime


class Status(NamedTuple):
    """Our status on a commit. Both fields are empty if it has none."""

    state: str = ""
    words: str = ""


class Forge(ABC):
    """One repository on a forge. A subclass supplies what is particular to its API."""

    name: ClassVar[str]  # its table in the policy
    run_variable: ClassVar[str]  # the variable whose value ends the address of a run's page
    status_scope: ClassVar[str]  # the permission that a workflow needs to set a status
    forks_may_be_read_only: ClassVar[bool]  # in a run of the base's workflow
    newest_first: ClassVar[str]  # the query that puts the most recently updated first
    page_size: ClassVar[str]  # the query that asks for the largest page

    def __init__(self, url: str, repository: str, token: str) -> None:
        self.api = Api(FORGES[self.name], url, token, self.status_scope)
        self.repository = repository
        self._repository = f"repos/{repository}"
        self.listed: list[PullRequest] = []  # the open ones so far, even if a later page failed

    @property
    def shows_files(self) -> bool:
        """Whether a run's page has our artifact."""
        return False

    @abstractmethod
    def _decision(self, review: Any) -> Decision | Literal["undecided"] | None:
        """Return the decision in a review's record, or None if it was dismissed."""

    @abstractmethod
    def _new_diffs(self, number: int) -> Iterable[str]:
        """Return the times, such as a change of base, before which no approval counts."""

    @abstractmethod
    def _is_last(self, page: list[Any]) -> bool:
        """Return whether no page follows this one."""

    def _own(self, comments: list[Any]) -> Iterator[Any]:
        """Return the comments that this token wrote."""
        login = self.api.call("GET", "user")["login"]
        return (comment for comment in comments if comment["user"]["login"] == login)

    @expected_form()
    def pull_request(self, number: int) -> PullRequest:
        return PullRequest.parse(self.get(f"pulls/{number}"))

    @expected_form()
    def open_pull_requests(self) -> list[PullRequest]:
        found = []
        for pull_request in map(PullRequest.parse, self.pages("pulls")):
            self.listed.append(pull_request)
            found.append(pull_request)
        return found

    @expected_form()
    def merged_since(self, seconds: float) -> list[Merged]:
        """List the merged pull requests that were last updated after a time."""
        found = []
        for record in self.pages("pulls", f"&state=closed&{self.newest_first}"):
            if (pull_request := PullRequest.parse(record)).updated < seconds:
                break
            if record["merged_at"] and record["merge_commit_sha"]:
                fork = record.get("merge_base") or record["base"]["sha"]
                time = datetime.fromisoformat(record["merged_at"]).astimezone(UTC)
                found.append(Merged(pull_request, record["merge_commit_sha"], fork, time))
        return found

    @expected_form()
    def attestation(self, pull_request: PullRequest, until: datetime | None = None) -> Attestation:
        """Return each person's latest decision, if it stands and is on the head commit."""
        reviews = sorted(self._reviews(pull_request.number), key=lambda review: review.time)
        reviews = [review for review in reviews if until is None or review.time <= until]
        latest = {review.login: review for review in reviews}.values()
        standing = [review for review in latest if review.commit == pull_request.head]
        approvals = [review for review in standing if review.decision is Decision.APPROVE]
        return Attestation(
            pull_request.head,
            approved=self._on_this_base(pull_request, approvals) if approvals else (),
            rejected=tuple(r.login for r in standing if r.decision is Decision.REJECT),
            forge=self.name,
        )

    def _review_records(self, number: int) -> Iterable[Any]:
        return self.pages(f"pulls/{number}/reviews")

    def _reviews(self, number: int) -> Iterator[Review]:
        for record in self._review_records(number):
            # A deleted account has no user, and nor has a request to a team.
            if record["user"] and (decision := self._decision(record)) != "undecided":
                time = datetime.fromisoformat(record["submitted_at"])
                yield Review(record["user"]["login"], decision, record["commit_id"], time)

    def _on_this_base(self, pull_request: PullRequest, approvals: list[Review]) -> tuple[str, ...]:
        """Return who approved against this base. Another base shows another diff."""
        if self._branch_of(pull_request.number) != pull_request.branch:
            return ()
        changes = list(map(datetime.fromisoformat, self._new_diffs(pull_request.number)))
        return tuple(a.login for a in approvals if all(a.time > change for change in changes))

    def _branch_of(self, number: int) -> str:
        return self.pull_request(number).branch

    @expected_form()
    def keep_comment(self, number: int, text: str, *, create: bool) -> None:
        """Rewrite our comment on a pull request. If it has none, `create` adds one."""
        body = COMMENT_MARK + text
        comments = self.pages(f"issues/{number}/comments")
        marked = [c for c in comments if c["user"] and c["body"].startswith(COMMENT_MARK)]
        # Anyone can post the mark, and could then rewrite a report that was put under it.
        own = next(self._own(marked), None) if marked else None
        if own and _RUN_LINK.sub("", own["body"]).strip() != _RUN_LINK.sub("", body).strip():
            path = f"{self._repository}/issues/comments/{int(own['id'])}"
            self.api.call("PATCH", path, {"body": body})
        elif create and not own:
            path = f"{self._repository}/issues/{number}/comments"
            self.api.call("POST", path, {"body": body}, once=True)

    @expected_form()
    def status(self, commit: str) -> Status:
        for status in self.get(f"commits/{commit}/status")["statuses"] or ():
            if status["context"] == STATUS:
                return Status(status.get("state") or status["status"], status["description"] or "")
        return Status()

    @expected_form()
    def set_status(self, commit: str, state: State, words: str, link: str) -> None:
        body = {"context": STATUS, "state": state, "description": words, "target_url": link}
        self.api.call("POST", f"{self._repository}/statuses/{commit}", body)

    def get(self, path: str) -> Any:
        """Read a document, by its path below the repository."""
        return self.api.call("GET", f"{self._repository}/{path}")

    def pages(self, path: str, query: str = "") -> Iterator[Any]:
        """Give every entry of a list. A query starts with `&`."""
        previous = None
        for number in range(1, _PAGES + 1):
            page = self.get(f"{path}?{self.page_size}&page={number}{query}")
            # Some of Gitea's lists are null when empty, and some come whole on every page.
            if page is None or page == previous:
                return
            if not isinstance(page, list):
                raise TypeError("not a list")
            yield from page
            if self._is_last(previous := page):
                return
        raise ApiError(f"The list of {path} has over {_PAGES} pages.", "Open a new pull request.")


def commit_id(value: str) -> str:
    if not _COMMIT.fullmatch(value):
        raise ValueError(f"not a commit id: {value}")
    return value
