"""Requests to a forge's REST API. The token is sent to that API's own address, and nowhere else."""

import base64
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any, Self
from urllib.parse import unquote_to_bytes, urljoin
from urllib.request import getproxies, proxy_bypass

from urllib3 import BaseHTTPResponse, PoolManager, ProxyManager, Retry
from urllib3.exceptions import HTTPError, MaxRetryError
from urllib3.util import parse_url

from skillgate import __version__
from skillgate.core.errors import SkillgateError

_TIMEOUT_SECONDS = 30
_RETRY_PAUSES_SECONDS = (1, 3)
_DEFAULT_WAIT_SECONDS = 60  # what GitHub asks for when a rate limit names no time
_LONGEST_WAIT_SECONDS = 120
_MOST_REDIRECTS = 2
_RATE_LIMIT_STATUSES = (HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS)


class ApiError(SkillgateError):
    """The forge could not be reached, refused a request, or gave an answer of the wrong form."""


class RefusedError(ApiError):
    """The forge refused a request, and asking again would not help."""

    def __init__(self, cause: str, cure: str, status: int) -> None:
        super().__init__(cause, cure)
        self.is_forbidden = status == HTTPStatus.FORBIDDEN
        self.is_missing = status == HTTPStatus.NOT_FOUND


@dataclass(frozen=True)
class Api:
    """The API of one forge, and the token that it takes."""

    title: str  # the forge's name, for messages
    url: str
    token: str = field(repr=False)
    status_scope: str = "statuses"  # the permission that a workflow needs to set a status

    def call(self, method: str, path: str, body: object = None, *, once: bool = False) -> Any:
        """Send a request, and return the JSON of its answer. Raises ApiError if it fails.

        A request that may succeed later is sent again, unless `once` forbids that.
        """
        return json.loads(self._answer(method, path, body, once=once).data)

    def counted_list(self, path: str) -> tuple[list[Any], bool]:
        """Read a list, and return it with whether Gitea's own count shows that it is whole."""
        response = self._answer("GET", path, None, once=False)
        entries = list(json.loads(response.data) or ())
        return entries, response.headers.get("X-Total-Count") == str(len(entries))

    def _answer(self, method: str, path: str, body: object, *, once: bool) -> BaseHTTPResponse:
        url = f"{self.url}/{path}"
        for _ in range(1 + _MOST_REDIRECTS):
            response = self._send(method, url, body, once=once)
            if not (location := response.get_redirect_location()):
                break
            url = urljoin(url, location)
            if not url.startswith(f"{self.url}/"):
                break
        if response.status < HTTPStatus.MULTIPLE_CHOICES:
            return response

        cause = f"{self.title} answered {response.status} to {method} /{path}."
        if (wait := _rate_limit_wait(response)) is not None:
            cure = f"That is its rate limit. Run the job again in {wait:.0f} seconds."
            raise ApiError(cause, cure)
        if response.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            raise ApiError(cause, "Run the job again.")
        if response.status >= HTTPStatus.BAD_REQUEST:
            raise RefusedError(cause, self._permission_advice(path), response.status)
        raise ApiError(cause, f"It redirects to {url}. Check the address of its API.")

    def _permission_advice(self, path: str) -> str:
        scope = self.status_scope if "/status" in path else "pull-requests"
        return f"Check that the job's token has the `{scope}` permission."

    def _send(self, method: str, url: str, body: object, *, once: bool) -> BaseHTTPResponse:
        headers = {
            "Accept": "application/json",
            **({"Authorization": f"Bearer {self.token}"} if self.token else {}),
            "Content-Type": "application/json",
            "User-Agent": f"skillgate/{__version__}",
        }
        retries = _ForgeRetry(
            total=0 if once else len(_RETRY_PAUSES_SECONDS),
            allowed_methods=None,  # Any method may be repeated: `once` marks the exceptions.
            status_forcelist={*_RATE_LIMIT_STATUSES, *range(500, 600)},
            raise_on_status=False,
        )
        try:
            with connections_to(url) as connections:
                return connections.request(
                    method,
                    url,
                    body=None if body is None else json.dumps(body).encode(),
                    headers=headers,
                    retries=retries,
                    redirect=False,  # `call` follows only those that stay within the API.
                    timeout=_TIMEOUT_SECONDS,
                )
        except HTTPError as error:
            reason = error.reason if isinstance(error, MaxRetryError) else error
            cause = f"Could not reach {self.url}: {reason}."
            raise ApiError(cause, "Run the job again.") from error


class _ForgeRetry(Retry):
    """urllib3's retries, taught that a 403 is worth repeating only if it is a rate limit."""

    def increment(self, *args: Any, **kwargs: Any) -> Self:
        response = kwargs.get("response")
        if response is not None and response.status in _RATE_LIMIT_STATUSES:
            wait = _rate_limit_wait(response)
            if wait is None or wait > _LONGEST_WAIT_SECONDS:
                # With no tries left, urllib3 hands this response to the caller.
                return Retry.increment(self.new(total=0), *args, **kwargs)
        return super().increment(*args, **kwargs)

    def get_retry_after(self, response: BaseHTTPResponse) -> float | None:
        return _rate_limit_wait(response)

    def get_backoff_time(self) -> float:
        return _RETRY_PAUSES_SECONDS[len(self.history) - 1]


def connections_to(url: str) -> PoolManager:
    """Return a pool that reaches a URL, through the environment's proxy if it names one.

    urllib3 reads no proxy variable itself. It does honour SSL_CERT_FILE and SSL_CERT_DIR.
    """
    target = parse_url(url)
    address = getproxies().get(target.scheme or "")
    if not address or proxy_bypass(target.netloc or ""):
        return PoolManager()
    scheme, _, rest = address.rpartition("://")
    # The login is split off first, so that no error can quote its password.
    login, _, host = rest.rpartition("@")
    headers = {}
    if login:
        credential = base64.b64encode(unquote_to_bytes(login)).decode()
        headers["Proxy-Authorization"] = f"Basic {credential}"
    return ProxyManager(f"{scheme or 'http'}://{host}", proxy_headers=headers)


def _rate_limit_wait(response: BaseHTTPResponse) -> float | None:
    """Return the seconds that a rate limit asks us to wait, or None for any other answer."""
    if response.status not in _RATE_LIMIT_STATUSES:
        return None
    if (seconds := response.headers.get("Retry-After", "")).isdecimal():
        return int(seconds)
    if response.headers.get("X-RateLimit-Remaining") == "0":
        reset = response.headers.get("X-RateLimit-Reset", "")
        return max(0, int(reset) - time.time()) if reset.isdecimal() else _DEFAULT_WAIT_SECONDS
    if response.status == HTTPStatus.TOO_MANY_REQUESTS or b"rate limit" in response.data:
        return _DEFAULT_WAIT_SECONDS
    return None


@contextmanager
def expected_form() -> Iterator[None]:
    """Turn the errors that come of reading a malformed answer into an ApiError."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise ApiError(
            f"The forge's answer was not in the expected form ({type(error).__name__}).",
            "Check GITHUB_API_URL, and run the job again.",
        ) from error
