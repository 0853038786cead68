"""One question to a model behind an OpenAI-compatible address."""

import json
import os
from collections.abc import Mapping
from typing import NamedTuple

from skillgate.analysis.reader.address import is_plain_loopback, require_safe_for_key
from skillgate.core import limits, rulebook
from skillgate.core.errors import UsageError

_ASKED = rulebook.builtin("reader")
KINDS: dict[str, str] = _ASKED["kinds"]
PROMPT: str = _ASKED["prompt"].format(kinds="\n".join(f"- {k}: {v}" for k, v in KINDS.items()))
_TEXT = {"type": "string"}
_CLAIM = {"kind": {**_TEXT, "enum": list(KINDS)}, "sentence": _TEXT, "quote": _TEXT}


class ReaderError(Exception):
    """Why an excerpt went unread, in our own words: a server's may quote the key."""

    def __init__(self, why: str, *, is_lasting: bool = False) -> None:
        super().__init__(why)
        self.is_lasting = is_lasting  # so that asking again would only make the reviewer wait


class Claim(NamedTuple):
    kind: str
    sentence: str
    quote: str


def claims(reply: str) -> list[Claim]:
    try:
        listed = json.loads(reply[reply.index("{") : reply.rindex("}") + 1])["findings"]
        found = [Claim(*(each[key].strip() for key in Claim._fields)) for each in listed]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise ReaderError("its reply was malformed") from None
    return found


class Endpoint:
    def __init__(self, url: str, model: str, key: str) -> None:
        if key:
            require_safe_for_key(url)
        try:
            import openai
        except ImportError:
            raise UsageError(
                "A reader needs the openai package.",
                "Install it with: pip install 'skillgate-review[reader]'",
            ) from None
        # These are for another service, and the client would send them to this one.
        hidden = {n: os.environ.pop(n) for n in list(os.environ) if n.startswith("OPENAI_")}
        try:
            # A redirect could lead anywhere, and a proxy would read what is meant for loopback.
            connection = openai.DefaultHttpxClient(
                follow_redirects=False, trust_env=not is_plain_loopback(url)
            )
            self._client = openai.OpenAI(
                base_url=url,
                api_key=key or "none",
                timeout=limits.READER_SECONDS,
                max_retries=1,
                http_client=connection,
            )
        finally:
            os.environ.update(hidden)
        self._model = model

    def ask(self, text: str) -> str:
        import openai

        findings = {"type": "array", "items": _object(_CLAIM), "maxItems": 5}
        try:
            (choice, *_) = self._client.chat.completions.create(
                model=self._model,
                messages=[{"role": "system", "content": PROMPT}, {"role": "user", "content": text}],
                max_completion_tokens=limits.READER_REPLY_TOKENS,
                response_format={
                    "type": "json_schema",
                    "json_schema": {
                        "name": "findings",
                        "strict": True,
                        "schema": _object({"findings": findings}),
                    },
                },
            ).choices
            reply, refusal, ending = (
                choice.message.content,
                choice.message.refusal,
                choice.finish_reason,
            )
        except openai.APITimeoutError:
            raise ReaderError("it timed out", is_lasting=True) from None
        except openai.APIConnectionError:
            raise ReaderError("it could not be reached", is_lasting=True) from None
        except openai.RateLimitError:
            raise ReaderError("its rate limit was reached", is_lasting=True) from None
        except openai.APIStatusError as error:
            if error.response.is_redirect:
                why = "it answered with a redirect, which is never followed: give the final address"
                raise ReaderError(why, is_lasting=True) from None
            cure = {401: "SKILLGATE_READER_KEY", 404: "the address and the model's name"}
            hint = f": check {cure[error.status_code]}" if error.status_code in cure else ""
            why = f"it answered with status {error.status_code}{hint}"
            raise ReaderError(why, is_lasting=bool(hint)) from None
        except (openai.OpenAIError, ValueError, TypeError, AttributeError):
            raise ReaderError("its reply was malformed") from None
        if refusal or ending == "content_filter":
            raise ReaderError("it refused")
        if ending == "length":
            raise ReaderError("its reply was too long")
        return str(reply)


def _object(properties: Mapping[str, object]) -> dict[str, object]:
    fixed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **fixed}
