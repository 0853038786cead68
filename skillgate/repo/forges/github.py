"""GitHub."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, Literal
from urllib.parse import urlsplit

from skillgate.core.model import Decision
from skillgate.repo.forges.api import ApiError, RefusedError, expected_form
from skillgate.repo.forges.github_survey import DECISIONS, NEW_DIFF_EVENTS, Surveyed, survey
from skillgate.repo.forges.interface import Forge, PullRequest, Review, Status

_PAGE_SIZE = 100


class GitHub(Forge):
    """Listing the pull requests also reads their reviews and statuses, for the rest of the run."""

    name = "github"
    run_variable = "GITHUB_RUN_ID"
    status_scope = "statuses"
    forks_may_be_read_only = False
    newest_first = "sort=updated&direction=desc"
    page_size = f"per_page={_PAGE_SIZE}"

    def __init__(self, url: str, repository: str, token: str) -> None:
        super().__init__(url, repository, token)
        self._surveyed: dict[int, Surveyed] = {}

    @property
    def shows_files(self) -> bool:
        # Enterprise Server has its API under a path, and does not take our artifact.
        return not urlsplit(self.api.url).path

    def open_pull_requests(self) -> list[PullRequest]:
        graphql = replace(self.api, url=self.api.url.removesuffix("/v3"))
        found = []
        try:
            with expected_form():
                for each in survey(graphql, self.repository):
                    self.listed.append(each.pull_request)
                    found.append(each)
        except ApiError:
            # REST has a rate limit of its own. Its list omits whether a fork can be pushed to.
            listed = super().open_pull_requests()
            return [self.pull_request(p.number) if p.is_locked_fork else p for p in listed]
        self._surveyed = {each.pull_request.number: each for each in found}
        return [each.pull_request for each in found]

    def status(self, commit: str) -> Status:
        for each in self._surveyed.values():
            if each.pull_request.head == commit and each.status is not None:
                return each.status
        return super().status(commit)

    def _decision(self, review: Any) -> Decision | Literal["undecided"] | None:
        return DECISIONS.get(review["state"], "undecided")

    def _reviews(self, number: int) -> Iterator[Review]:
        known = self._with_all_reviews(number)
        return iter(known.reviews or ()) if known else super()._reviews(number)

    def _branch_of(self, number: int) -> str:
        known = self._with_all_reviews(number)
        return known.pull_request.branch if known else super()._branch_of(number)

    def _new_diffs(self, number: int) -> Iterable[str]:
        if known := self._with_all_reviews(number):
            return known.new_diffs
        events = self.pages(f"issues/{number}/events")
        return (event["created_at"] for event in events if event["event"] in NEW_DIFF_EVENTS)

    def _with_all_reviews(self, number: int) -> Surveyed | None:
        known = self._surveyed.get(number)
        return known if known and known.reviews is not None else None

    def _is_last(self, page: list[Any]) -> bool:
        return len(page) < _PAGE_SIZE

    def _own(self, comments: list[Any]) -> Iterator[Any]:
        try:
            return super()._own(comments)
        except RefusedError:  # A workflow's or an app's token has no user, and writes as a bot.
            return (comment for comment in comments if comment["user"]["type"] == "Bot")
