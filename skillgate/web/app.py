"""The server's door. Each request is checked for host, origin, session and rate, in that order."""

import asyncio
import hashlib
import time
from collections import deque
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from urllib.parse import urlsplit

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from skillgate.core import limits
from skillgate.core.errors import SkillgateError
from skillgate.core.model import Report
from skillgate.web import messages, pages
from skillgate.web.access import Access
from skillgate.web.enrolment import Enrolment
from skillgate.web.inbox import Inbox
from skillgate.web.reviewing import Reviewing
from skillgate.web.signing import MovedError

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",  # the page itself has the rest
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "strict-origin",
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


class Server:
    def __init__(self, inbox: Inbox, origins: list[str], read: Callable[[Report], Report]) -> None:
        self._access, self._enrolment = Access(inbox), Enrolment(inbox)
        self.reviewing, self._origins = Reviewing(inbox, read), origins
        # A proxy may pass its own host on, or name the address that it connects to.
        hosts = {urlsplit(origin).netloc for origin in origins}
        self._hosts = hosts | {host.replace("localhost:", "127.0.0.1:") for host in hosts}
        # A browser shares cookies between the ports of a host, so each server names its own.
        self._cookie = f"skillgate-{hashlib.sha256(origins[0].encode()).hexdigest()[:8]}"
        # Strangers are counted apart, so that they cannot lock out those who are signed in.
        self._readers = _Rate(limits.REQUESTS_A_MINUTE)
        self._strangers = _Rate(limits.STRANGERS_REQUESTS_A_MINUTE)
        self._open_routes = {
            "GET /enrol": self._enrolment_page,
            "POST /challenge": self._challenge,
            "POST /sign-in": self._sign_in,
            "POST /sign-out": self._sign_out,
            "POST /link": self._follow_link,
            "POST /invitation": self._invitation,
            "POST /enrol": self._enrol,
        }
        self.app = Starlette(routes=[Route("/{path:path}", self._answer, methods=["GET", "POST"])])

    async def _answer(self, request: Request) -> Response:
        try:
            response = await self._route(request)
        except HTTPException as error:
            response = _refusal(request, error.status_code, error.detail)
        except SkillgateError as error:
            response = _refusal(request, 409 if isinstance(error, MovedError) else 400, str(error))
        except Exception as error:
            response = _refusal(request, 500, f"Stopped by an unexpected {error!r}. Report this.")
        response.headers.update(_HEADERS)
        return response

    async def _route(self, request: Request) -> Response:
        if request.headers.get("host") not in self._hosts:
            raise HTTPException(403, _WRONG_HOST)
        origin = request.headers.get("origin")
        if (origin or request.method == "POST") and origin not in self._origins:
            raise HTTPException(403, _WRONG_ORIGIN)
        reader = await asyncio.to_thread(self._access.reader, self._token(request))
        if reader:
            self._readers.count()
            if request.method == "GET" and request.url.path != "/":  # The inbox never waits.
                # The remote may have a branch that a link leads to, or have removed this reader.
                await self.reviewing.in_turn(self.reviewing.ratings.refresh_if_due)
                reader = await asyncio.to_thread(self._access.reader, self._token(request))
        elif request.method == "POST":
            self._strangers.count()
        if route := self._open_routes.get(f"{request.method} /{request.path_params['path']}"):
            return await route(request)
        if reader:
            return await self.reviewing.answer(request, reader)
        if request.method == "POST":
            raise HTTPException(
                401, "You are not signed in. Reload the page: your choices are kept."
            )
        # Every address gives this same page, so a stranger does not learn which ones exist.
        return HTMLResponse(pages.for_strangers("sign_in.html"))

    def _token(self, request: Request) -> str:
        return request.cookies.get(self._cookie, "")

    def _with_session(self, request: Request, token: str) -> Response:
        """End the browser's present session, and give it this one."""
        self._access.sign_out(self._token(request))
        response = messages.reply()
        is_https = request.headers["origin"].startswith("https:")
        # With "lax", the link in a notice opens its change at once.
        response.set_cookie(
            self._cookie,
            token,
            max_age=limits.SESSION_SECONDS if token else 0,
            secure=is_https,
            httponly=True,
            samesite="lax",
        )
        return response

    async def _challenge(self, request: Request) -> Response:
        return messages.challenge_reply(self._access.challenge())

    async def _sign_in(self, request: Request) -> Response:
        answer = (await messages.body(request, messages.Signed)).answer(request)
        self.reviewing.ratings.start()  # A passkey may have been admitted on the remote.
        return self._with_session(request, await asyncio.to_thread(self._access.sign_in, answer))

    async def _sign_out(self, request: Request) -> Response:
        return self._with_session(request, "")

    async def _follow_link(self, request: Request) -> Response:
        link = await messages.body(request, messages.Secret)
        token = await asyncio.to_thread(self._access.follow_link, link.secret)
        return self._with_session(request, token)

    async def _enrolment_page(self, request: Request) -> Response:
        return HTMLResponse(pages.for_strangers("enrolment.html"))

    async def _invitation(self, request: Request) -> Response:
        link = await messages.body(request, messages.Secret)
        invitation = self._enrolment.invitation(link.secret)
        self.reviewing.ratings.start()  # It may have been admitted on the remote.
        counts = await asyncio.to_thread(self._enrolment.counts, invitation)
        return messages.reply(**asdict(invitation), counts=counts)

    async def _enrol(self, request: Request) -> Response:
        made = await messages.body(request, messages.Enrolled)
        key, answer = messages.from_base64(made.key), made.trial.answer(request)
        trial = self._access.message(answer.ticket)
        await self.reviewing.in_turn(
            partial(self._enrolment.enrol, made.secret, key, trial, answer)
        )
        return messages.reply()


class _Rate:
    def __init__(self, most: int) -> None:
        self._times = deque[float](maxlen=most)

    def count(self) -> None:
        """Count a request, or refuse it if the last minute has had too many."""
        most = self._times.maxlen
        if len(self._times) == most and time.monotonic() - self._times[0] < 60:
            raise HTTPException(429, f"The server takes {most} requests a minute. Wait a minute.")
        self._times.append(time.monotonic())


def _refusal(request: Request, status: int, text: str) -> Response:
    if request.method == "POST":
        return messages.reply(status, error=text)
    return HTMLResponse(pages.for_strangers("refusal.html", text=text), status)
