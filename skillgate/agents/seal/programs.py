"""The files that decide what the hook, the worker and the reviewer's commands run."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from skillgate.agents.runtimes.coding import checkout
from skillgate.core.errors import UsageError

_TOOLS = ("bash", "bwrap", "git", "node", "sh", "skillgate", "ssh", "ssh-keygen")
# The user's own site folder counts even before it exists, since Python would then read it.
_PRINT_FOLDERS = """
import json, site, sys
own = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
print(json.dumps([sys.prefix, sys.base_prefix, *sys.path, *own]))
"""


@cache
def python_folders(python: str) -> list[Path]:
    """List all that an interpreter imports from, when it is started as the hook starts it."""
    try:
        printed = subprocess.check_output([python, "-E", "-P", "-c", _PRINT_FOLDERS], cwd="/")
    except (OSError, subprocess.CalledProcessError) as error:
        cause = f"The guard's Python, {python}, does not start."
        raise UsageError(cause, "Run `skillgate agent install`.") from error
    return list(map(Path, json.loads(printed)))


def loaded_code() -> list[Path]:
    """List the interpreter and a file of each package in use, to show how they were installed."""
    packages = (module for name, module in list(sys.modules.items()) if "." not in name)
    files = (getattr(module, "__file__", None) for module in packages)
    return [Path(file) for file in (sys.executable, *files) if file]


def search_path(environment: Mapping[str, str], checkouts: Sequence[Path]) -> list[Path]:
    """List the folders of PATH that are sealed. The worker searches no others.

    Those of a project or an active virtual environment are left out: the agent installs there.
    """
    work = [*checkouts, checkout.top_of(Path.cwd()), environment.get("VIRTUAL_ENV")]
    tops = [Path(top).resolve() for top in work if top]
    tops = [top for top in tops if not Path.home().resolve().is_relative_to(top)]
    named = f"{environment.get('PATH', '')}:{os.defpath}".split(":")
    folders = filter(Path.is_absolute, map(Path, dict.fromkeys(named)))
    return [
        folder
        for folder in folders
        if not any(path.is_relative_to(top) for path in (folder, folder.resolve()) for top in tops)
    ]


def sealed_first(environment: Mapping[str, str]) -> str:
    """Return PATH with the folders last in which an earlier run's agent could leave a program."""
    sealed = search_path(environment, [])
    named = environment.get("PATH", os.defpath).split(":")
    return ":".join(sorted(named, key=lambda folder: Path(folder) not in sealed))


def tools(folders: Sequence[Path], agents: Iterable[str]) -> Iterator[Path]:
    """Give the programs that the guard starts. Each may be a link that leads out of its folder.

    The agents' programs are among them, since the check and `doctor` ask those about themselves.
    One that npm installed also runs the packages beside it.
    """
    for name in (*_TOOLS, *agents):
        if program := shutil.which(name, path=":".join(map(str, folders))):
            yield Path(program)
            above = Path(program).resolve().parents
            yield from (folder for folder in above if folder.name == "node_modules")


def tool_settings() -> Iterator[Path]:
    """Give the user's settings of Git and SSH, which can name a program for either to run."""
    user = Path.home()
    yield from (user / ".gitconfig", user / ".ssh/config")
    yield Path(os.environ.get("XDG_CONFIG_HOME") or user / ".config", "git/config")
    yield from (Path(name) for name in [os.environ.get("GIT_CONFIG_GLOBAL")] if name)
    yield from _included_by_git()
    yield from _included_by_ssh(user / ".ssh/config", set())


def _included_by_git() -> Iterator[Path]:
    arguments = ("config", "-z", "--show-origin", "--get-regexp", r"^include(if\..*)?\.path$")
    fields = checkout.git(Path("/"), *arguments).split("\0")
    for origin, setting in zip(fields[::2], fields[1::2], strict=False):
        included = Path(setting.partition("\n")[2]).expanduser()
        yield Path("/", origin.removeprefix("file:")).parent / included


def _included_by_ssh(file: Path, seen: set[Path]) -> Iterator[Path]:
    if file in seen or not (file.is_file() and os.access(file, os.R_OK)):
        return
    seen.add(file)
    for words in map(str.split, os.fsdecode(file.read_bytes()).replace("=", " ").splitlines()):
        for name in words[1:] if words and words[0].lower() == "include" else ():
            path = Path.home() / ".ssh" / Path(name.strip('"')).expanduser()
            if "*" in path.name and path.parent != Path.home() / ".ssh" and path.parent.is_dir():
                yield path.parent
            for included in path.parent.glob(path.name) if "*" in path.name else [path]:
                yield included
                yield from _included_by_ssh(included, seen)
