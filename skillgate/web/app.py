"""The server's routes. Every request is first checked for host, secret, origin, rate and size."""

import asyncio
import base64
import json
import secrets
import time
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import TypeVar
from urllib.parse import urlsplit

from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from skillgate.core import limits
from skillgate.core.approval.passkey import Assertion
from skillgate.core.errors import SkillgateError
from skillgate.core.model import Decision, Report
from skillgate.core.policy.schema import convert
from skillgate.web import pages
from skillgate.web.inbox import Inbox
from skillgate.web.ratings import Ratings
from skillgate.web.signing import MovedError, Signing

_T = TypeVar("_T")
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",  # the page itself has the rest
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "strict-origin",  # the path is the secret
    "X-Content-Type-Options": "nosniff",
}
_WRONG_HOST = (
    "This server does not answer to that name. Open the address that it printed, "
    "or start it with --url and this address."
)
_WRONG_ORIGIN = (
    "That request came from another page than this server's. Open the address that the server "
    "printed, and try again there."
)
_WRONG_ADDRESS = (
    "Nothing is at this address. The server prints a new one each time that it starts, "
    "and a link for enrolling works once."
)


@dataclass(frozen=True)
class _Decisions:
    view: str
    reviewer: str
    decisions: Mapping[str, Decision]
    note: str = ""


@dataclass(frozen=True)
class _Signed:
    ticket: str
    assertion: tuple[str, ...]


@dataclass(frozen=True)
class _Enrolled:
    key: str


class Server:
    def __init__(self, inbox: Inbox, origins: list[str], read: Callable[[Report], Report]) -> None:
        self.secret, self.signing = secrets.token_urlsafe(24), Signing(inbox)
        self._inbox, self._origins, self._read = inbox, origins, read
        # A proxy may pass its own host on, or name the address that it connects to.
        hosts = {urlsplit(origin).netloc for origin in origins}
        self._hosts = hosts | {host.replace("localhost:", "127.0.0.1:") for host in hosts}
        self.worker = ThreadPoolExecutor(1)
        self._ratings = Ratings(inbox, self.worker)
        self._recent_with_secret = deque[float](maxlen=limits.REQUESTS_A_MINUTE)
        self._recent_without_secret = deque[float](maxlen=limits.WRONG_ADDRESSES_A_MINUTE)
        self.app = Starlette(routes=[Route("/{path:path}", self._answer, methods=["GET", "POST"])])

    async def _answer(self, request: Request) -> Response:
        try:
            response = await self._route(request)(request)
        except HTTPException as error:
            response = _refusal(request, error.status_code, error.detail)
        except SkillgateError as error:
            response = _refusal(request, 409 if isinstance(error, MovedError) else 400, str(error))
        except Exception as error:
            response = _refusal(request, 500, f"Stopped by an unexpected {error!r}. Report this.")
        response.headers.update(_HEADERS)
        return response

    def _route(self, request: Request) -> Callable[[Request], Awaitable[Response]]:
        """Return the handler for a request, or raise the HTTP error that refuses it."""
        secret, _, rest = request.path_params["path"].partition("/")
        routes: dict[str, Callable[[Request], Awaitable[Response]]] = {}
        if secrets.compare_digest(secret.encode(errors="replace"), self.secret.encode()):
            routes = {"GET ": self._list, "GET review": self._review}
            routes |= {"POST prepare": self._prepare, "POST accept": self._accept}
        elif name := self.signing.invitations.peek(secret):
            routes = {
                "GET ": partial(self._invite, name),
                "POST enrol": partial(self._enrol, secret),
            }
        recent = self._recent_with_secret if routes else self._recent_without_secret
        if len(recent) == recent.maxlen and time.monotonic() - recent[0] < 60:
            raise HTTPException(
                429, f"The server takes {recent.maxlen} requests a minute. Wait a minute."
            )
        recent.append(time.monotonic())
        if request.headers.get("host") not in self._hosts:
            raise HTTPException(403, _WRONG_HOST)
        origin = request.headers.get("origin")
        if (origin or request.method == "POST") and origin not in self._origins:
            raise HTTPException(403, _WRONG_ORIGIN)
        if route := routes.get(f"{request.method} {rest}"):
            return route
        raise HTTPException(404, _WRONG_ADDRESS)

    async def _in_turn(self, work: Callable[[], _T]) -> _T:
        return await asyncio.wrap_future(self.worker.submit(work))

    async def _list(self, request: Request) -> Response:
        rows = await asyncio.to_thread(self._ratings.rows)
        page = pages.inbox(self._inbox.title, rows, self._ratings.fault)
        return HTMLResponse(page, background=BackgroundTask(self._ratings.start))

    async def _review(self, request: Request) -> Response:
        name, since = (request.query_params.get(key, "") for key in ("name", "since"))
        shown, view = await self._in_turn(partial(self.signing.show, name, since))
        shown = shown._replace(report=await asyncio.to_thread(self._read, shown.report))
        return HTMLResponse(await self._in_turn(partial(pages.proposal, shown, view, bool(since))))

    async def _prepare(self, request: Request) -> Response:
        asked = await _body(request, _Decisions)
        prepare = partial(self.signing.prepare, asked.view, asked.reviewer, asked.decisions)
        ticket, challenge = await self._in_turn(partial(prepare, asked.note))
        return JSONResponse({"ticket": ticket, "challenge": base64.b64encode(challenge).decode()})

    async def _accept(self, request: Request) -> Response:
        signed = await _body(request, _Signed)
        if len(signed.assertion) != len(Assertion._fields):
            raise _MalformedError
        assertion = Assertion(*map(_bytes, signed.assertion))
        accept = partial(self.signing.accept, signed.ticket, request.headers["origin"], assertion)
        return JSONResponse({"said": await self._in_turn(accept)})

    async def _invite(self, name: str, request: Request) -> Response:
        return HTMLResponse(pages.enrolment(self._inbox.title, name))

    async def _enrol(self, invitation: str, request: Request) -> Response:
        key = _bytes((await _body(request, _Enrolled)).key)
        enrol = partial(self.signing.enrol, invitation, request.headers["origin"], key)
        code, said = await self._in_turn(enrol)
        return JSONResponse({"code": code, "said": said})


class _MalformedError(HTTPException):
    def __init__(self) -> None:
        super().__init__(400, "That request is malformed. Reload the page.")


async def _body(request: Request, expected: type[_T]) -> _T:
    content = b""
    async for chunk in request.stream():
        if len(content := content + chunk) > limits.REQUEST_BYTES:
            raise HTTPException(
                413, f"The request is over {limits.REQUEST_BYTES:,} bytes. Shorten the note."
            )
    try:
        return convert(expected, json.loads(content))
    except (ValueError, RecursionError):
        raise _MalformedError from None


def _bytes(text: str) -> bytes:
    try:
        return base64.b64decode(text, validate=True)
    except ValueError:
        raise _MalformedError from None


def _refusal(request: Request, status: int, text: str) -> Response:
    if request.method == "POST":
        return JSONResponse({"error": text}, status)
    return HTMLResponse(pages.refusal(text), status)
