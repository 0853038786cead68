"""Reading the body of a request, and writing the body of an answer."""

import base64
import json
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import parse_qsl

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from skillgate.core import limits
from skillgate.core.approval.passkey import Assertion
from skillgate.core.policy.schema import convert
from skillgate.web.challenges import Answer, Challenge

_T = TypeVar("_T")


@dataclass(frozen=True)
class Signed:
    ticket: str
    assertion: tuple[str, ...]

    def answer(self, request: Request) -> Answer:
        if len(self.assertion) != len(Assertion._fields):
            raise _MalformedError
        assertion = Assertion(*map(from_base64, self.assertion))
        return Answer(self.ticket, request.headers["origin"], assertion)


@dataclass(frozen=True)
class Secret:
    secret: str


@dataclass(frozen=True)
class Enrolled:
    secret: str
    key: str
    trial: Signed


@dataclass(frozen=True)
class Named:
    entry: str
    change: str = ""


class _MalformedError(HTTPException):
    def __init__(self) -> None:
        super().__init__(400, "That request is malformed. Reload the page.")


async def body(request: Request, expected: type[_T]) -> _T:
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


def parameter(request: Request, key: str) -> str:
    """Return a value of the query with no byte lost, since a branch's name need not be UTF-8."""
    return dict(parse_qsl(request.url.query, errors="surrogateescape")).get(key, "")


def from_base64(text: str) -> bytes:
    try:
        return base64.b64decode(text, validate=True)
    except ValueError:
        raise _MalformedError from None


def reply(status: int = 200, /, **fields: object) -> Response:
    # Starlette's own JSON response cannot hold a name that is not UTF-8.
    return Response(json.dumps(fields), status, media_type="application/json")


def challenge_reply(challenge: Challenge, **fields: object) -> Response:
    content = base64.b64encode(challenge.content).decode()
    return reply(ticket=challenge.ticket, challenge=content, **fields)
