"""An ordinary user, who owns one folder and runs skillgate there.

Under root that is `nobody`, who may not be able to reach Python or the checkout. So each command
gets mounts of its own, which show those and give it an empty /tmp. No permission is changed outside
the folder.
"""

import compileall
import os
import shlex
import shutil
import stat
import subprocess
import sys
from functools import cache
from pathlib import Path

import skillgate
from tests.support import require

PROGRAMS = ("SKILLGATE_TEST_AGENTS", "SKILLGATE_TEST_HERMES")


def as_ordinary_user(folder):
    """Give the words that start a command as the owner of a folder."""
    require(shutil.which("bwrap"), "bubblewrap")
    require(not _why_no_namespaces(), f"The right to make namespaces ({_why_no_namespaces()})")
    if os.geteuid() != 0:
        return []
    _compile()
    needed = [folder, sys.prefix, sys.base_prefix, Path(skillgate.__file__).parents[1]]
    needed += filter(os.path.isdir, sys.path)
    for programs in filter(None, map(os.environ.get, PROGRAMS)):
        needed += (programs, Path(programs, "bin/python").resolve().parents[1])
    needed += (Path(node).resolve().parent for node in [shutil.which("node")] if node)
    paths = {Path(path).resolve() for path in needed}
    outermost = sorted(path for path in paths if paths.isdisjoint(path.parents))
    barred = {path: above for path in outermost if (above := _first_barrier(path))}
    quoted = [shlex.quote(str(path)) for path in barred]
    lines = [
        f"find {shlex.quote(str(folder))} ! -user nobody -exec chown -h nobody: {{}} +",
        *(f"exec {number}< {path}" for number, path in enumerate(quoted, 3)),
        *(f"mount -t tmpfs -o mode=755 none {above}" for above in set(barred.values())),
        *(
            f"mkdir -p {path}; mount -c --bind /proc/self/fd/{number} {path}; exec {number}<&-"
            for number, path in enumerate(quoted, 3)
        ),
        'chmod 1777 /tmp; cd "$PWD"' if Path("/tmp") in barred.values() else 'cd "$PWD"',
        'exec setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups -- "$@"',
    ]
    return ["unshare", "--mount", "bash", "--norc", "-ec", "\n".join(lines), "bash"]


@cache
def _why_no_namespaces():
    """Give the complaint of the first program here that cannot make its namespace, if any."""
    command = ["bwrap", "--unshare-user", "--unshare-pid", "--bind", "/", "/", "--proc", "/proc"]
    if os.geteuid() == 0:
        command = ["unshare", "--mount", "setpriv", "--reuid", "nobody", "--", *command]
    done = subprocess.run([*command, "true"], capture_output=True, text=True, cwd="/", timeout=60)
    return (done.stderr.strip() or "bubblewrap failed") if done.returncode else ""


@cache
def _compile():
    """The other user cannot write bytecode, and would compile skillgate at every start."""
    compileall.compile_dir(Path(skillgate.__file__).parent, quiet=1)


def _first_barrier(path):
    for above in reversed(path.parents):
        if above == Path("/tmp") or not above.stat().st_mode & stat.S_IXOTH:
            return above
    return None


class Account:
    def __init__(self, folder, user, monkeypatch, python=sys.executable):
        """`user` is the home folder, at or below `folder`."""
        self.user, self.prefix = user, as_ordinary_user(folder)
        self.skillgate = [*self.prefix, python, "-m", "skillgate", "agent"]
        self.sealed = [*self.skillgate, "run", "--"]
        monkeypatch.setenv("HOME", str(user))
        # The test's own Git goes on working in checkouts that are now the other user's.
        for name, value in {"COUNT": "1", "KEY_0": "safe.directory", "VALUE_0": "*"}.items():
            monkeypatch.setenv(f"GIT_CONFIG_{name}", value)

    def run(self, *command, **options):
        options = {"capture_output": True, "text": True, "timeout": 300, **options}
        return subprocess.run(list(map(str, command)), stdin=subprocess.DEVNULL, **options)

    def ok(self, *arguments):
        done = self.run(*self.skillgate, *arguments)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout
