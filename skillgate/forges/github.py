"""The few calls that the action makes to GitHub's REST API."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http import HTTPStatus
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import HTTPRedirectHandler, Request, build_opener

from skillgate import __version__
from skillgate.approval.platform import Attestation
from skillgate.errors import SkillgateError
from skillgate.forges.actions.event import PullRequest, parse_pull_request

COMMENT_MARK = "<!-- skillgate report -->\n"

_PAGE_SIZE = 100
_PAGES = 100
_TIMEOUT_SECONDS = 30
_RETRY_PAUSES_SECONDS = (1, 3)
_DECISIONS = ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")
_NEW_BASE = ("base_ref_changed", "base_ref_force_pushed", "automatic_base_change_succeeded")


class ApiError(SkillgateError):
    """GitHub could not be reached, refused a request, or gave an answer of the wrong form."""


class _RefusedError(ApiError):
    """Asking again would not help."""


@dataclass(frozen=True)
class GitHub:
    url: str
    repository: str  # OWNER/NAME
    token: str = field(repr=False)

    def pull_request(self, number: int) -> PullRequest:
        with _expected_form():
            return parse_pull_request(self._get(f"repos/{self.repository}/pulls/{number}"))

    def attestation(self, pull_request: PullRequest) -> Attestation:
        """Each person's latest decision, if it stands and was made on the head commit itself."""
        path = f"repos/{self.repository}/pulls/{pull_request.number}/reviews"
        with _expected_form():
            # A deleted account has no user. The list is in the order that reviews were begun.
            reviews = [r for r in self._pages(path) if r["user"] and r["state"] in _DECISIONS]
            reviews.sort(key=lambda review: review["submitted_at"])
            latest = {review["user"]["login"]: review for review in reviews}
            on_head = {who: r for who, r in latest.items() if r["commit_id"] == pull_request.head}
            approved = {
                w: r["submitted_at"] for w, r in on_head.items() if r["state"] == "APPROVED"
            }
            return Attestation(
                pull_request.head,
                approved=self._on_this_base(pull_request, approved) if approved else (),
                rejected=tuple(w for w, r in on_head.items() if r["state"] == "CHANGES_REQUESTED"),
            )

    def _on_this_base(self, pull_request: PullRequest, times: dict[str, str]) -> tuple[str, ...]:
        """Who approved against this base. Against another, the same commit shows another diff."""
        if self.pull_request(pull_request.number).branch != pull_request.branch:
            return ()
        events = self._pages(f"repos/{self.repository}/issues/{pull_request.number}/events")
        since = max((e["created_at"] for e in events if e["event"] in _NEW_BASE), default="")
        return tuple(who for who in times if times[who] > since)

    def keep_comment(self, number: int, text: str, *, create: bool) -> None:
        """Rewrite the action's comment on a pull request. If it has none, `create` adds one."""
        issues = f"repos/{self.repository}/issues"
        body = {"body": COMMENT_MARK + text}
        with _expected_form():
            comments = self._pages(f"{issues}/{number}/comments")
            marked = [c for c in comments if c["user"] and c["body"].startswith(COMMENT_MARK)]
            own = marked and self._first_own(marked)
            if own and own["body"] != body["body"]:
                self._request("PATCH", f"{issues}/comments/{int(own['id'])}", body)
            elif create and not own:
                self._request("POST", f"{issues}/{number}/comments", body)

    def _first_own(self, comments: list[Any]) -> Any:
        """Anyone can post the mark, and could then rewrite a report that was put under it."""
        try:
            login = self._get("user")["login"]
        except _RefusedError:  # A workflow's or an app's token has no user, and writes as a bot.
            return next((c for c in comments if c["user"]["type"] == "Bot"), None)
        return next((c for c in comments if c["user"]["login"] == login), None)

    def _pages(self, path: str) -> Iterator[Any]:
        for page in range(1, _PAGES + 1):
            items = self._get(f"{path}?per_page={_PAGE_SIZE}&page={page}")
            if not isinstance(items, list):
                raise TypeError("not a list")
            yield from items
            if len(items) < _PAGE_SIZE:
                return
        raise ApiError(
            f"{path} has {_PAGES * _PAGE_SIZE:,} entries or more.", "Open a new pull request."
        )

    def _get(self, path: str) -> Any:
        for pause in _RETRY_PAUSES_SECONDS:
            try:
                return self._request("GET", path)
            except _RefusedError:
                raise
            except ApiError:
                time.sleep(pause)
        return self._request("GET", path)

    def _request(self, method: str, path: str, body: dict[str, str] | None = None) -> Any:
        headers = {
            "Accept": "application/vnd.github+json",
            "Authorization": f"Bearer {self.token}",
            "Content-Type": "application/json",
            "User-Agent": f"skillgate/{__version__}",
        }
        content = None if body is None else json.dumps(body).encode()
        request = Request(f"{self.url}/{path}", content, headers, method=method)
        try:
            with build_opener(_NoRedirects).open(request, timeout=_TIMEOUT_SECONDS) as response:
                return json.load(response)
        except HTTPError as error:
            error.close()
            cause = f"GitHub answered {error.code} to {method} /{path}."
            if error.code >= HTTPStatus.INTERNAL_SERVER_ERROR:
                raise ApiError(cause, "Run the job again.") from error
            raise _RefusedError(cause, "Check the job's `pull-requests` permission.") from error
        except (OSError, HTTPException) as error:
            raise ApiError(f"Could not reach {self.url}: {error}.", "Run the job again.") from error


class _NoRedirects(HTTPRedirectHandler):
    """urllib would send the token on to wherever a redirect points."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


@contextmanager
def _expected_form() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise ApiError(
            f"GitHub's answer was not in the expected form ({type(error).__name__}).",
            "Check GITHUB_API_URL, and run the job again.",
        ) from error
