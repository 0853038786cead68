"""One question to a model behind an OpenAI-compatible address."""

import json
from collections.abc import Mapping
from http import HTTPStatus
from urllib.parse import urlsplit

from urllib3 import PoolManager, Retry
from urllib3.exceptions import HTTPError, ReadTimeoutError

from skillgate.analysis.reader.address import is_plain_loopback, require_safe_for_key
from skillgate.analysis.reader.question import KINDS, PROMPT, ReaderError
from skillgate.core import limits
from skillgate.repo.forges.api import connections_to

_BAD_REQUEST = (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY)
_CURES = {
    400: "check that the model takes chat completions, and can reply in JSON",
    401: "check SKILLGATE_READER_KEY",
    404: "check the address and the model's name",
}
_LONGEST_PAUSE_SECONDS = 20


class _ShortRetry(Retry):
    def parse_retry_after(self, retry_after: str) -> float:
        return min(super().parse_retry_after(retry_after), _LONGEST_PAUSE_SECONDS)


# A fault that may pass is tried once more. A request that timed out is not.
_RETRY = _ShortRetry(
    total=1,
    read=False,
    allowed_methods=None,
    status_forcelist=(408, 409, 429, 500, 502, 503, 504),
    raise_on_status=False,
)


class Endpoint:
    def __init__(self, url: str, model: str, key: str) -> None:
        if key:
            require_safe_for_key(url)
        address = urlsplit(url)
        self.destination = f"the model {model} at {address.netloc}"
        self._url = address._replace(path=f"{address.path.rstrip('/')}/chat/completions").geturl()
        self._headers = {"Authorization": f"Bearer {key or 'none'}"}
        self._model = model
        self._dialects = _dialects()

    def ask(self, text: str) -> str:
        messages = [{"role": "system", "content": PROMPT}, {"role": "user", "content": text}]
        dialects = self._dialects
        for position, dialect in enumerate(dialects):
            status, body = self._post({"model": self._model, "messages": messages, **dialect})
            if status == HTTPStatus.OK:
                self._dialects = dialects[position:]
                return _content(body)
            if status not in _BAD_REQUEST:
                break
        raise _failure(status)

    def stop(self) -> None:
        """Do nothing: a request ends by itself, and leaves nothing running."""

    def _post(self, request: Mapping[str, object]) -> tuple[int, bytes]:
        try:
            # A proxy would read what is meant for loopback, and a redirect could lead anywhere.
            pool = PoolManager() if is_plain_loopback(self._url) else connections_to(self._url)
            with pool:
                response = pool.request(
                    "POST",
                    self._url,
                    json=request,
                    headers=self._headers,
                    timeout=limits.READER_SECONDS,
                    retries=_RETRY,
                    redirect=False,
                    preload_content=False,
                )
                with response:
                    return response.status, response.read(limits.READER_REPLY_BYTES)
        except ReadTimeoutError:
            raise ReaderError("it timed out", is_lasting=True) from None
        except HTTPError:
            raise ReaderError("it could not be reached", is_lasting=True) from None
        except ValueError:
            why = "SKILLGATE_READER_KEY holds a character that no key has: set it again"
            raise ReaderError(why, is_lasting=True) from None


def _dialects() -> list[dict[str, object]]:
    """List the ways to limit and shape a reply, in the order in which they are tried.

    Ollama ignores `max_completion_tokens`, OpenAI's newer models refuse `max_tokens`, and
    DeepSeek refuses a schema.
    """
    text = {"type": "string"}
    claim = _object({"kind": {**text, "enum": list(KINDS)}, "sentence": text, "quote": text})
    schema = _object({"findings": {"type": "array", "items": claim, "maxItems": 5}})
    named = {"name": "findings", "strict": True, "schema": schema}
    formats = ({"type": "json_schema", "json_schema": named}, {"type": "json_object"})
    new, old = "max_completion_tokens", "max_tokens"
    return [
        {"response_format": form, **dict.fromkeys(names, limits.READER_REPLY_TOKENS)}
        for form in formats
        for names in ((new, old), (new,), (old,))
    ]


def _object(properties: Mapping[str, object]) -> dict[str, object]:
    fixed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **fixed}


def _content(body: bytes) -> str:
    try:
        choice = json.loads(body)["choices"][0]
        message, ending = choice["message"], choice.get("finish_reason")
        if message.get("refusal") or ending == "content_filter":
            raise ReaderError("it refused")
        if ending == "length":
            raise ReaderError("its reply was too long")
        return str(message["content"])
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ReaderError("its reply was malformed") from None


def _failure(status: int) -> ReaderError:
    if status == HTTPStatus.TOO_MANY_REQUESTS:
        return ReaderError("its rate limit was reached", is_lasting=True)
    if HTTPStatus.MULTIPLE_CHOICES <= status < HTTPStatus.BAD_REQUEST:
        why = "it answered with a redirect, which is never followed: give the final address"
        return ReaderError(why, is_lasting=True)
    cure = f": {_CURES[status]}" if status in _CURES else ""
    # A bad request may be the fault of one excerpt, which must not silence the others.
    is_lasting = status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.NOT_FOUND)
    return ReaderError(f"it answered with status {status}{cure}", is_lasting=is_lasting)
