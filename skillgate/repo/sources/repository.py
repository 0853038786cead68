"""Running Git so that neither a change nor the repository's settings can alter what is seen.

GitPython is for the commands that write to a repository. Its object interface drops files with
unusual names and ignores GIT_INDEX_FILE, and importing it would be a third of a small check.
"""

import os
import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from skillgate.core.errors import SourceError
from skillgate.core.scratch import scratch_folder
from skillgate.repo.sources.git_command import Command, Objects

if TYPE_CHECKING:
    from skillgate.core.tree import Node

_SETTINGS = {
    "core.useReplaceRefs": "false",  # a replace ref shows other content under the same id
    "core.fsmonitor": "false",  # names a program to run
    "core.hooksPath": os.devnull,
    "core.splitIndex": "false",  # a scratch index must leave nothing in the repository
    "core.ignoreStat": "false",  # would mark every file as unchanged
    "core.safecrlf": "false",
    "core.looseCompression": "0",  # scratch objects last for one run
    "core.packedGitLimit": "128m",  # or Git keeps every pack that it has read in memory
    "core.packedGitWindowSize": "32m",
    "core.warnAmbiguousRefs": "true",
    "merge.renormalize": "false",
}
_ENVIRONMENT = {
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_GRAFT_FILE": "",
    "GIT_NO_LAZY_FETCH": "1",  # a partial clone would fetch what it lacks
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "LC_ALL": "C",  # some of its complaints are read
}
_DEFAULT_BASES = (
    "refs/remotes/origin/HEAD",
    "refs/heads/main",
    "refs/heads/master",
    "refs/remotes/origin/main",
    "refs/remotes/origin/master",
)
# Git gives these to hooks relative to the hook's folder, and we run Git from the top.
LOCATION_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")


class Repository(ExitStack):
    """A Git repository, open for reading. New objects go to a scratch folder until `close`."""

    def __init__(self, start: Path, *, is_own: bool = False) -> None:
        """`is_own` marks a bare repository that skillgate made, which no hook's variables mean."""
        super().__init__()
        if not start.is_dir():
            raise SourceError(f"{start} is not a folder.", "Name a folder in a Git repository.")
        # By object id, so that trees share the folders they have in common.
        self.parsed_trees: dict[str, Mapping[str, Node]] = {}
        self._folder = start
        self._settings = dict(_SETTINGS)
        self._environment = _ENVIRONMENT | {
            name: str(Path(os.environ[name]).absolute())
            for name in LOCATION_VARIABLES
            if os.environ.get(name)
        }
        if is_own:
            self._environment["GIT_DIR"] = str(start)
            self._environment["GIT_OBJECT_DIRECTORY"] = str(start / "objects")
        status, output, complaint = self.attempt(
            "rev-parse", "--is-shallow-repository", "--is-inside-work-tree",
            "--path-format=absolute", "--git-dir", "--git-path", "objects", "--git-path", "index",
            "--show-cdup",
        )  # fmt: skip
        if status:
            raise SourceError(
                f"Git cannot open a repository at {start.absolute()}: {complaint}",
                "Run skillgate inside the skills repository, or use `skillgate diff` on folders.",
            )
        shallow, inside, git_dir, objects, index, *up = os.fsdecode(output).split("\n")
        self.is_shallow = shallow == "true"
        self.git_dir = Path(git_dir)
        self.index_file = Path(index)
        self._top = (start / up[0]).resolve() if inside == "true" else None
        self._folder = self._top or start
        self.scratch = Path(self.enter_context(scratch_folder()))
        self.scratch_index = str(self.scratch / "index")
        (self.scratch / "objects" / "info").mkdir(parents=True)
        (self.scratch / "objects" / "info" / "alternates").write_bytes(os.fsencode(objects) + b"\n")
        self._environment["GIT_OBJECT_DIRECTORY"] = str(self.scratch / "objects")
        self._switch_off_drivers()

    @property
    def is_bare(self) -> bool:
        return self._top is None

    @property
    def top(self) -> Path:
        """The top of the working tree."""
        if self._top is None:
            raise SourceError(
                "This repository has no working tree.",
                "Run in a checkout, or check a commit with --head REV.",
            )
        return self._top

    def _switch_off_drivers(self) -> None:
        """Switch off filters and merge drivers: a change can choose them, and may supply them."""
        pattern = r"^(filter\..*\.(clean|process|required)|merge\..*\.driver)$"
        listed = self.attempt("config", "--name-only", "--get-regexp", pattern)[1]
        for key in os.fsdecode(listed).splitlines():
            # Git LFS is how its files are stored, and is not a file of any repository.
            if not key.startswith("filter.lfs."):
                self._settings[key] = "" if key.endswith(("clean", "process")) else "false"

    def _spawn(self, arguments: tuple[str, ...], env: Mapping[str, str]) -> Command:
        settings = [f"{key}={value}" for key, value in self._settings.items()]
        return Command(
            arguments, self._folder, {**os.environ, **self._environment, **env}, settings
        )

    def start(self, *arguments: str, **env: str) -> Command:
        """Run a Git command in the background. `close` ends it."""
        command = self._spawn(arguments, env)
        self.callback(command.stop)
        return command

    def copy_index(self) -> str:
        """Make `scratch_index` the same as the real one."""
        if self.index_file.exists():
            # Git trusts an entry's timestamps only against the index's own, so that is kept.
            shutil.copy2(self.index_file, self.scratch_index)
        return self.scratch_index

    def start_staging(self, index: str | None = None) -> Command:
        """Start adding the whole working tree to `index`, or to a new copy of the real one."""
        add = "add", "--all", "--sparse", "--", str(self.top)
        return self.start(*add, GIT_INDEX_FILE=index or self.copy_index())

    def write_tree(self, index: str, adding: bytes = b"") -> str:
        """Return the id of an index's tree, after `adding` files that are listed as for `-z`."""
        if adding:
            self.run("update-index", "--add", "-z", "--stdin", stdin=adding, GIT_INDEX_FILE=index)
        return self.line("write-tree", GIT_INDEX_FILE=index)

    def attempt(self, *arguments: str, stdin: bytes = b"", **env: str) -> tuple[int, bytes, str]:
        """Run Git, and return its exit status, its output and its complaint."""
        return self._spawn(arguments, env).outcome(stdin)

    def run(self, *arguments: str, stdin: bytes = b"", **env: str) -> bytes:
        """Run Git, and return its output. Raises SourceError if it fails."""
        return self._spawn(arguments, env).output(stdin)

    def line(self, *arguments: str, **env: str) -> str:
        """Run Git, and return its output as text without the white space around it."""
        return os.fsdecode(self.run(*arguments, stdin=b"", **env).strip())

    def setting(self, key: str) -> str | None:
        return os.fsdecode(self.attempt("config", "--get", key)[1]).strip() or None

    def commit(self, revision: str) -> str:
        """Return the id of the commit that a revision names."""
        status, output, complaint = self.attempt(
            "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}"
        )
        if status:
            raise SourceError(
                f"Git knows no commit named '{revision}'.",
                "Check the spelling, or get it with `git fetch`. In CI a branch is often there "
                "only as origin/NAME, and a new repository needs a first commit.",
            )
        if "ambiguous" in complaint:
            raise SourceError(
                f"'{revision}' names more than one ref, and a tag could stand in for the branch.",
                f"Give the full name, such as refs/heads/{revision}.",
            )
        return output.decode().strip()

    def default_base(self) -> str:
        """Return the name of the remote's default branch, or else of main or master."""
        listed = self.line(
            "for-each-ref", "--format=%(refname) %(refname:short) %(symref:short)", *_DEFAULT_BASES
        )
        names = {row[0]: row[-1] for row in map(str.split, listed.splitlines())}
        for ref in _DEFAULT_BASES:
            if ref in names:
                return names[ref]
        raise SourceError(
            "There is no origin/HEAD, main or master to compare with.",
            "Name the branch that changes land on with --base REV.",
        )

    @cached_property
    def objects(self) -> Objects:
        return Objects(lambda: self.start("cat-file", "--batch"))
