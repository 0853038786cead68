"""Requests to a forge's REST API."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http import HTTPStatus
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urljoin
from urllib.request import HTTPRedirectHandler, Request, build_opener

from skillgate import __version__
from skillgate.core.errors import SkillgateError

_TIMEOUT_SECONDS = 30
_RETRY_PAUSES_SECONDS = (1, 3)
_UNTOLD_LIMIT_SECONDS = 60  # what GitHub asks for when it names no time
_LONGEST_WAIT_SECONDS = 120


class ApiError(SkillgateError):
    """The forge could not be reached, refused a request, or gave an answer of the wrong form."""


class RefusedError(ApiError):
    """Asking again would not help."""


@dataclass(frozen=True)
class Api:
    title: str  # of the forge
    url: str
    token: str = field(repr=False)

    def call(self, method: str, path: str, body: object = None, *, once: bool = False) -> Any:
        """`once` is for a request that must not be repeated if it may have been carried out."""
        url, pauses = f"{self.url}/{path}", list(_RETRY_PAUSES_SECONDS)
        while True:
            wait: float = 0
            try:
                return self._request(method, url, body)
            except HTTPError as error:
                with error:
                    cause = f"{self.title} answered {error.code} to {method} /{path}."
                    cure, may_repeat = "Run the job again.", True
                    if (limited := _rate_limit(error)) is not None:
                        wait, may_repeat = limited, limited <= _LONGEST_WAIT_SECONDS
                        cure = f"That is its rate limit. Run the job again in {wait:.0f} seconds."
                    elif error.code >= HTTPStatus.INTERNAL_SERVER_ERROR:
                        may_repeat = not once
                    elif error.code >= HTTPStatus.BAD_REQUEST:
                        raise RefusedError(cause, _permission(path)) from error
                    else:
                        url = urljoin(url, error.headers.get("Location", ""))
                        may_repeat = url.startswith(f"{self.url}/")
                        cure = f"It redirects to {url}. Check the address of its API."
            except (OSError, HTTPException) as error:
                cause, cure = f"Could not reach {self.url}: {error}.", "Run the job again."
                may_repeat = not once
            if not (may_repeat and pauses):
                raise ApiError(cause, cure)
            time.sleep(max(wait, pauses.pop(0)))

    def _request(self, method: str, url: str, body: object) -> Any:
        headers = {
            "Accept": "application/json",
            "Authorization": f"Bearer {self.token}",
            "Content-Type": "application/json",
            "User-Agent": f"skillgate/{__version__}",
        }
        content = None if body is None else json.dumps(body).encode()
        request = Request(url, content, headers, method=method)
        with build_opener(_NoRedirects).open(request, timeout=_TIMEOUT_SECONDS) as response:
            return json.load(response)


class _NoRedirects(HTTPRedirectHandler):
    """urllib would send the token on to wherever a redirect points."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def _rate_limit(error: HTTPError) -> float | None:
    """How long to wait, if the answer is a rate limit. GitHub gives some of those as 403."""
    if error.code not in (HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS):
        return None
    if (seconds := error.headers.get("Retry-After", "")).isdigit():
        return int(seconds)
    if error.headers.get("X-RateLimit-Remaining") == "0":
        return max(0, int(error.headers["X-RateLimit-Reset"]) - time.time())
    if error.code == HTTPStatus.TOO_MANY_REQUESTS or b"rate limit" in error.read():
        return _UNTOLD_LIMIT_SECONDS
    return None


def _permission(path: str) -> str:
    scope = "statuses" if "/status" in path else "pull-requests"
    return f"Check that the job's token has the `{scope}` permission."


@contextmanager
def expected_form() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise ApiError(
            f"The forge's answer was not in the expected form ({type(error).__name__}).",
            "Check GITHUB_API_URL, and run the job again.",
        ) from error
