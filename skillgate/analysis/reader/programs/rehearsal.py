"""A trial question to a stand-in on loopback, which shows what a program would offer a model."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from skillgate.analysis.reader.question import PROMPT, ReaderError

_QUESTION = "Purpose: none. This is a trial, with no diff."
# A rehearsal has no use for a proxy, which could not reach this machine's loopback.
WITHOUT_PROXY = {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}


def require_no_tools(title: str, ask: Callable[[str, str], object]) -> None:
    """Raise ReaderError unless a program is seen to ask our question with no tool on offer.

    `ask` takes the stand-in's address and a text. It must not lend the program the user's login.
    """
    bodies: list[bytes] = []

    class Recorder(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            bodies.append(self.rfile.read(int(self.headers.get("Content-Length", 0))))
            self.send_error(HTTPStatus.BAD_REQUEST)

        def log_message(self, *_: object) -> None:
            """Keep the requests off the terminal."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            ask(f"http://127.0.0.1:{server.server_port}", _QUESTION)
        except ReaderError as error:
            if error.is_lasting and not bodies:
                raise
        finally:
            server.shutdown()
    if not _are_bare(bodies):
        raise ReaderError(
            f"{title} did not show in a trial that it offers its model no tool, so nothing was "
            "sent: update skillgate, or choose another reader",
            is_lasting=True,
        )


def _are_bare(bodies: list[bytes]) -> bool:
    with suppress(ValueError):
        requests = [json.loads(body) for body in bodies]
        opening = PROMPT.strip().splitlines()[0]
        is_asked = any(opening in text and _QUESTION in text for text in map(json.dumps, requests))
        return is_asked and not any(map(offers_tools, requests))
    return False


def offers_tools(part: object) -> bool:
    """Say whether a request lists a tool at any depth: Codex puts some among the messages."""
    if isinstance(part, list):
        return any(map(offers_tools, part))
    if isinstance(part, dict):
        # Gemini CLI always sends one group of functions, even when it is empty.
        listed = part.get("tools") or []
        if listed not in ([], [{"functionDeclarations": []}]):
            return True
        return any(map(offers_tools, part.values()))
    return False
