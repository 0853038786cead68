"""The first program in the sandbox. It waits until the mounts are made, and becomes the agent.

Its argument is a socket's descriptor. If that closes without an order, nothing is started.
"""

import json
import os
import signal
import socket
import sys

_NOT_FOUND, _NOT_RUN = 127, 126  # as in a shell


def main(descriptor: int) -> int:
    with socket.socket(fileno=descriptor) as channel, channel.makefile("rb") as stream:
        channel.send(b".")
        passed = socket.recv_fds(channel, 1, 1)[1]
        order = json.loads(stream.read() or "null")
    if not order:
        return _NOT_RUN
    os.dup2(passed[0], 2)  # Until now, standard error has caught bubblewrap's complaints.
    os.close(passed[0])
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_IGN if order["ignores_sigint"] else signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    try:
        # Only now, since a folder that was entered before its mount would stay writable.
        os.chdir(order["folder"])
        os.execvpe(order["command"][0], order["command"], order["environment"])
    except OSError as error:
        print(f"error: {order['command'][0]} did not start: {error.strerror}.", file=sys.stderr)
        return _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_RUN


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
