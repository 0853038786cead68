"""Runs the server, on loopback alone."""

import errno
import socket
from contextlib import suppress

import uvicorn

from skillgate.core.errors import UsageError
from skillgate.web.app import Server

_CONNECTIONS = 200


def listen(port: int) -> list[socket.socket]:
    """Listen on both addresses of localhost.

    A program that held the other address could show a page of its own under this origin.
    """
    sockets: list[socket.socket] = []
    try:
        sockets.append(socket.create_server(("127.0.0.1", port)))
        port = sockets[0].getsockname()[1]
        sockets.append(socket.create_server(("::1", port), family=socket.AF_INET6))
    except (OSError, OverflowError) as error:
        if not sockets or getattr(error, "errno", None) == errno.EADDRINUSE:
            raise UsageError(
                f"Port {port} is in use, or is not yours to use.",
                "Stop what listens there, or give --port. A passkey counts only on a port that "
                "the policy lists.",
            ) from None
    return sockets


def run(server: Server, sockets: list[socket.socket]) -> None:
    """Serve until interrupted."""
    config = uvicorn.Config(
        server.app,
        access_log=False,
        log_level="error",
        proxy_headers=False,
        server_header=False,
        lifespan="off",
        ws="none",
        limit_concurrency=_CONNECTIONS,
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run(sockets)
    server.reviewing.worker.shutdown(cancel_futures=True)
