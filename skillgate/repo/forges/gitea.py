"""Gitea, and Forgejo, which has kept its API."""

from collections.abc import Iterable
from typing import Any, Literal

from skillgate.core.model import Decision
from skillgate.repo.forges.interface import Forge

_DECISIONS = {"APPROVED": Decision.APPROVE, "REQUEST_CHANGES": Decision.REJECT}


class Gitea(Forge):
    name = "gitea"
    run_variable = "GITHUB_RUN_NUMBER"
    status_scope = "contents: write"
    forks_may_be_read_only = True
    newest_first = "sort=recentupdate"
    page_size = "limit=50"

    def _decision(self, review: Any) -> Decision | Literal["undecided"] | None:
        if review["state"] not in _DECISIONS:
            return "undecided"
        return None if review["dismissed"] else _DECISIONS[review["state"]]

    def _review_records(self, number: int) -> Iterable[Any]:
        # Other people's draft reviews are dropped after paging, as in the timeline below.
        path = f"pulls/{number}/reviews"
        records, is_whole = self.api.counted_list(f"{self._repository}/{path}")
        if not is_whole:
            records += self.pages(path)
        by_id = {int(record["id"]): record for record in records}
        return [by_id[key] for key in sorted(by_id)]

    def _new_diffs(self, number: int) -> Iterable[str]:
        # Comments on code are dropped after paging, so an empty page may not be the last. Asked
        # for no page, the server gives every entry; the pages are for one that would not.
        path = f"issues/{number}/timeline"
        entries = (*(self.get(path) or ()), *self.pages(path))
        return (entry["created_at"] for entry in entries if entry["type"] == "change_target_branch")

    def _is_last(self, page: list[Any]) -> bool:
        return not page  # The server's own limit may be below the one asked for.


class Forgejo(Gitea):
    name = "forgejo"
