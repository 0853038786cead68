"""GitHub."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

from skillgate.core.model import Decision
from skillgate.repo.forges.api import RefusedError
from skillgate.repo.forges.interface import Forge

_PAGE_SIZE = 100
_DECISIONS = {"APPROVED": Decision.APPROVE, "CHANGES_REQUESTED": Decision.REJECT, "DISMISSED": None}
# After a forced push to the head, GitHub may report an earlier review as one of the new commit.
_NEW_DIFF = (
    "base_ref_changed",
    "base_ref_force_pushed",
    "automatic_base_change_succeeded",
    "head_ref_force_pushed",
)


class GitHub(Forge):
    name = "github"
    run_variable = "GITHUB_RUN_ID"
    shows_files = True
    page_size = f"per_page={_PAGE_SIZE}"

    def _decision(self, review: Any) -> Decision | Literal["undecided"] | None:
        return _DECISIONS.get(review["state"], "undecided")

    def _base_changes(self, number: int) -> Iterable[str]:
        events = self._pages(f"issues/{number}/events")
        return (event["created_at"] for event in events if event["event"] in _NEW_DIFF)

    def _is_last(self, page: list[Any]) -> bool:
        return len(page) < _PAGE_SIZE

    def _own(self, comments: list[Any]) -> Iterator[Any]:
        try:
            return super()._own(comments)
        except RefusedError:  # A workflow's or an app's token has no user, and writes as a bot.
            return (comment for comment in comments if comment["user"]["type"] == "Bot")
