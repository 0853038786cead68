"""Signals, the exit status and the terminal, as a shell and a service manager see them."""

import fcntl
import os
import select
import shlex
import signal
import struct
import subprocess
import termios

from tests.support import write_files

PROGRAM = """
import fcntl, os, select, signal, sys, termios
def say(*words): os.write(1, " ".join(map(str, [*words, "\\n"])).encode())
signal.signal(signal.SIGINT, lambda *_: say("interrupted"))
signal.signal(signal.SIGWINCH, lambda *_: say("columns", os.get_terminal_size().columns))
signal.signal(signal.SIGCONT, lambda *_: say("continued"))
try:
    fcntl.ioctl(0, termios.TIOCSTI, b" ")
except PermissionError:
    say("cannot type into", os.ttyname(0))
terminal = open("/dev/tty")
while True:
    # A read that is about to be stopped could take `fg`. The wait is short, because Python runs
    # the handler of a signal that comes just before it only once it is over.
    if not select.select([terminal], [], [], 0.1)[0]:
        continue
    if (line := terminal.readline()) == "stop\\n":
        os.kill(os.getpid(), signal.SIGSTOP)
    else:
        sys.exit(int(line))
"""


def test_the_status_the_streams_and_a_service_managers_signal_pass_through(desk):
    done = desk.run(*desk.sealed, "sh", "-c", 'echo "$PWD"; echo "$0" >&2; exit 7', "--help")
    assert (done.returncode, done.stdout) == (7, f"{desk.project}\n")
    assert done.stderr.endswith("\n--help\n")
    assert desk.run(*desk.sealed, "no-such-program").returncode == 127

    handling = "trap 'echo saved; exit 0' TERM; echo up; sleep 60 & wait"
    cases = (handling, 0, "saved\n"), ("echo up; exec sleep 60", -signal.SIGTERM, "")
    for script, status, rest in cases:
        command = [*desk.sealed, "sh", "-c", script]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as service:
            assert service.stdout.readline() == "up\n"
            service.terminate()
            assert (service.communicate(timeout=30)[0], service.returncode) == (rest, status)


def test_a_terminal_works_as_ever_and_takes_no_keystrokes_from_inside(desk):
    write_files(desk.user, {"program.py": PROGRAM})
    ours, theirs = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    command = [*desk.prefix, "setsid", "--ctty", "bash", "--norc", "--noediting", "-i"]
    run = [*map(str, desk.sealed[len(desk.prefix) :]), str(desk.user / "venv/bin/python")]

    def expect(text, typed=""):
        os.write(ours, typed.encode())
        seen = ""
        while text not in seen:
            assert select.select([ours], [], [], 60)[0], seen
            seen += os.read(ours, 4096).decode()

    with subprocess.Popen(command, **streams) as shell:
        try:
            expect("cannot type into /dev/", f"{shlex.join(run)} ../program.py\n")
            expect("interrupted", "\x03")
            fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", 30, 123, 0, 0))
            expect("columns 123")
            for keys in "\x1a", "stop\n":
                expect("Stopped", keys)
                expect("continued", "fg\n")
            expect("status 5", "5\necho status $?\n")
        finally:
            shell.send_signal(signal.SIGHUP)
            os.close(ours)
            os.close(theirs)
