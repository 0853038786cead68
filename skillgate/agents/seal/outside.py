"""Keeping the processes that serve a sealed run from becoming the agent's hands.

They can write the ledger, and they look at files that the agent writes. So:

1. The worker cannot read the keys, even where a link or an import leads it to one.
2. Git runs read-only in a project, whose settings can name a program for it to run.
3. Programs come from the sealed folders of PATH, and scratch files lie where the agent cannot see.
4. The policy's notify command runs in a seal of its own. `notifier.py` does that.
"""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from skillgate.agents.disk import under_seal
from skillgate.core import atomic, scratch

_CHANGED = ("PATH", "TMPDIR")


class Outside:
    def __init__(self, bwrap: str, folder: Path, search_path: Sequence[Path]) -> None:
        """Keep the run's own `git` in `folder`."""
        self._bwrap, self._folder = bwrap, folder
        self._path = ":".join(map(str, search_path))
        self._scratch = scratch.hidden_parent()  # A sync may use it after the run has ended.
        self._hiding: list[str] = []

    def environment(self, agents: Mapping[str, str]) -> dict[str, str]:
        """Return the variables to set. `original` gives the agent's values back."""
        earlier = json.dumps({name: agents.get(name) for name in _CHANGED})
        path = f"{self._folder}:{self._path}"
        return {"PATH": path, "TMPDIR": str(self._scratch), under_seal.VARIABLE: earlier}

    def update(self, hidden: Iterable[Path], ledgers: Iterable[Path]) -> None:
        secrets = sorted(str(path) for path in hidden if path.is_file() or path.is_socket())
        self._hiding = [word for path in secrets for word in ("--ro-bind", os.devnull, path)]
        git = shutil.which("git", path=self._path) or "/usr/bin/git"
        own = "|".join(f"{shlex.quote(str(folder))}/*" for folder in (*ledgers, self._scratch))
        read_only = [self._bwrap, "--unshare-all", "--unshare-user", "--disable-userns"]
        read_only += ["--die-with-parent", "--cap-drop", "ALL", "--ro-bind", "/", "/"]
        read_only += ["--dev", "/dev", *self._hiding]
        script = (
            "#!/bin/sh\n"
            f'case "$(pwd -P)/" in {own}) exec {shlex.quote(git)} "$@" ;; esac\n'
            f'exec {shlex.join([*read_only, "--", git])} "$@"\n'
        )
        atomic.write_file(self._folder / "git", os.fsencode(script), 0o700)

    def python(self) -> list[str]:
        """Return the start of the command that runs the worker."""
        blind = [self._bwrap, "--unshare-user", "--dev-bind", "/", "/", *self._hiding]
        return [*blind, "--chdir", "/", "--", sys.executable]


def original(environment: Mapping[str, str]) -> dict[str, str]:
    """Return an environment as it was before `Outside.environment` was added to it."""
    restored = {
        **environment,
        **json.loads(environment[under_seal.VARIABLE]),
        under_seal.VARIABLE: None,
    }
    return {name: value for name, value in restored.items() if value is not None}
