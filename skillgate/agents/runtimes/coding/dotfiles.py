"""Hook commands for a settings file that Git takes to other machines.

Such a command names the home from $HOME. The interpreter's path is in a small script in the
ledger's folder, which Git ignores and `install` writes on each machine.
"""

import shlex
from pathlib import Path

from skillgate.agents.hook import protocols
from skillgate.agents.hook.watch import STATE_FOLDER
from skillgate.agents.runtimes.coding import checkout
from skillgate.agents.runtimes.interface import Home, read_text

LAUNCHER = "python.sh"


def is_shared(settings: Path) -> bool:
    """Whether a file lies in a Git checkout that does not ignore it."""
    folder, name = (real := settings.resolve()).parent, real.name
    if not any((top / ".git").exists() for top in (folder, *folder.parents)):
        return False
    return not checkout.git(folder, "check-ignore", "--", name)


def spelled(home: Home) -> str | None:
    """Return a home as a shell word that holds for every user. None if it is outside $HOME."""
    for path in (Path(protocols.usual_home(home.runtime)), home.path):
        for user in (Path.home(), Path.home().resolve()):
            if path.resolve() == home.path and path.is_relative_to(user):
                return f'"$HOME"/{shlex.quote(str(path.relative_to(user)))}'
    return None


def interpreter(spelled_home: str) -> str:
    """Return the start of a command that runs this machine's Python."""
    script = f"{spelled_home}/{STATE_FOLDER}/{LAUNCHER}"
    return f"test -s {script} && sh {script}"  # An empty script would succeed, and allow any call.


def launcher(python: str) -> bytes:
    return f'exec {shlex.quote(python)} "$@"\n'.encode()


def launched(home: Home) -> str:
    """Return the interpreter that this machine's launcher starts."""
    words = shlex.split(read_text(home.state / LAUNCHER))
    return words[1] if len(words) > 1 else "none"
