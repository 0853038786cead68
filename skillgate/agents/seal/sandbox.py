"""Bubblewrap, with a program in it that has yet to start."""

import errno
import json
import os
import platform
import select
import signal
import socket
import struct
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from skillgate.agents.hook import sealed
from skillgate.agents.runtimes.coding import program
from skillgate.agents.seal import launcher, mounts
from skillgate.core.errors import UsageError

_NEEDS = (
    "It needs bubblewrap 0.8 or later, Linux 5.12 or later, and user namespaces. Allow those with "
    "`sysctl user.max_user_namespaces=15000`, on Ubuntu with an AppArmor profile for bwrap, and in "
    "a container with a seccomp profile that permits them."
)
_WITHOUT = "Or start the agent as usual, guarded by hooks alone."
# The other devices stay out, such as the user's other terminals and a hardware key.
_DEVICES = ("dri", "dxg", "kfd", "kvm", "log", "nvidia*", "snd")
# For each machine, the numbers of `ioctl` in each way that its programs can call Linux.
_IOCTL: dict[str, dict[int, tuple[int, ...]]] = {
    "x86_64": {0xC000003E: (16, 0x40000202), 0x40000003: (54,)},
    "aarch64": {0xC00000B7: (29,), 0x40000028: (54,)},
}
_TIOCSTI, _TIOCLINUX = 0x5412, 0x541C


def bubblewrap() -> str:
    """Return the path of bubblewrap. Raises UsageError if this machine cannot seal."""
    if sys.platform != "linux" or platform.machine() not in _IOCTL:
        raise UsageError(
            "A sealed run needs Linux, on x86-64 or ARM64.",
            f"Run the agent in a Linux virtual machine. {_WITHOUT}",
        )
    if sealed.is_inside():
        raise UsageError("This is a sealed run already.", "Start the program by itself.")
    if (found := program.find("bwrap")) is None:
        raise UsageError(
            "A sealed run needs bubblewrap, and `bwrap` was not found.",
            f"Install it, as with `apt install bubblewrap` or `dnf install bubblewrap`. {_WITHOUT}",
        )
    return found


def cannot_seal(reason: object) -> UsageError:
    return UsageError(f"This machine cannot seal a run: {str(reason).rstrip('.')}.", _NEEDS)


class Sandbox:
    """It has the user's files and network, and processes and devices of its own."""

    def __init__(self, bwrap: str, broker: Path) -> None:
        """Start it, with `broker` where the hook looks. Raises UsageError if that fails."""
        self._channel, theirs = socket.socketpair()
        self._channel.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        with theirs, tempfile.TemporaryFile() as rules, tempfile.TemporaryFile() as complaints:
            rules.write(_no_typing())
            rules.seek(0)
            start = [sys.executable, "-I", "-S", launcher.__file__, str(theirs.fileno())]
            self.process = subprocess.Popen(
                [bwrap, *_options(broker, rules.fileno()), "--", *start],
                pass_fds=(theirs.fileno(), rules.fileno()),
                stderr=complaints,
            )
            theirs.close()
            is_ready, senders, *_ = self._channel.recvmsg(1, socket.CMSG_SPACE(12))
            if not is_ready:
                self.process.wait()
                complaints.seek(0)
                raise cannot_seal(os.fsdecode(complaints.read()).strip() or "bubblewrap failed")
        self._pid: int = struct.unpack("3i", senders[0][2])[0]
        self._agent = os.pidfd_open(self._pid)
        self.first_process = os.pidfd_open(int(self._status()[1]))  # All others end before it.
        self.namespace = mounts.Namespace(self._pid)

    def start(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        """Start the program, in the present folder and with this process's standard error."""
        order = {
            "command": list(command),
            "environment": dict(environment),
            "folder": str(Path.cwd()),
            "ignores_sigint": signal.getsignal(signal.SIGINT) is signal.SIG_IGN,
        }
        socket.send_fds(self._channel, [b"."], [2])
        self._channel.sendall(json.dumps(order).encode())
        self._channel.shutdown(socket.SHUT_WR)

    def send(self, number: int) -> None:
        with suppress(ProcessLookupError):
            signal.pidfd_send_signal(self._agent, number)

    def is_stopped(self) -> bool:
        with suppress(OSError):
            return self._status()[0] == "T"
        return False

    def end(self) -> None:
        """End every process in it, and wait until none is left."""
        with suppress(ProcessLookupError):
            signal.pidfd_send_signal(self.first_process, signal.SIGKILL)
        select.select([self.first_process], [], [])

    def _status(self) -> list[str]:
        return os.fsdecode(Path(f"/proc/{self._pid}/stat").read_bytes()).rpartition(")")[2].split()


def _options(broker: Path, rules: int) -> list[str]:
    devices = [str(device) for pattern in _DEVICES for device in Path("/dev").glob(pattern)]
    return [
        *("--unshare-user", "--unshare-pid", "--die-with-parent", "--cap-drop", "ALL"),
        # In a namespace of its own making, a program could rename what is a mount point here.
        "--disable-userns",
        *("--bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "--chdir", "/"),
        *(word for device in devices for word in ("--dev-bind-try", device, device)),
        *("--tmpfs", "/dev/shm", "--ro-bind", str(broker), sealed.BROKER),
        *("--dir", str(mounts.VIEW), "--perms", "0", "--dir", str(mounts.BLANK_FOLDER)),
        *("--seccomp", str(rules)),
    ]


def _no_typing() -> bytes:
    """Return a seccomp program that refuses to type into the terminal, for the shell outside.

    A session of its own would do that too, but would lose Ctrl-C, job control and the window size.
    """
    load, jump_if_equal, jump, give = 0x20, 0x15, 0x05, 0x06
    call_number, architecture, second_argument = 0, 4, 24
    allow, refuse, kill = 0x7FFF0000, 0x00050000 | errno.EPERM, 0x80000000
    steps = []
    for kind, numbers in _IOCTL[platform.machine()].items():
        for_this_kind = [
            (load, 0, 0, call_number),
            *((jump_if_equal, len(numbers) - n, 0, number) for n, number in enumerate(numbers)),
            (jump, 0, 0, 3),
            (load, 0, 0, second_argument),
            (jump_if_equal, 2, 0, _TIOCSTI),
            (jump_if_equal, 1, 0, _TIOCLINUX),
            (give, 0, 0, allow),
            (give, 0, 0, refuse),
        ]
        steps += [(load, 0, 0, architecture), (jump_if_equal, 0, len(for_this_kind), kind)]
        steps += for_this_kind
    return b"".join(struct.pack("HBBI", *step) for step in (*steps, (give, 0, 0, kill)))
