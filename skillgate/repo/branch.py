"""Committing approvals to the branch that they are for, and pushing them.

Only those files are committed, whatever else is staged. No hook runs: it may be a file of the
change under review.
"""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import git

from skillgate.core.errors import StorageError
from skillgate.core.files import DISK
from skillgate.core.model import File, Mode
from skillgate.core.scratch import scratch_folder
from skillgate.repo.sources.repository import Repository

_MODES = {Mode.FILE: "100644", Mode.EXECUTABLE: "100755", Mode.LINK: "120000"}
_FETCH_SECONDS = 60
_FIELDS = ("refname", "worktreepath", "upstream:remotename", "upstream:remoteref")

_NAMING_REBASED_BRANCHES = (
    "rebase-merge/head-name",
    "rebase-merge/update-refs",
    "rebase-apply/head-name",
)
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "sequencer", "rebase-apply")


@dataclass(frozen=True)
class Branch:
    """A local or remote branch, as it stood when it was reviewed."""

    folder: Path  # any folder in the repository, to run Git from
    ref: str
    tip: str  # the commit that was reviewed
    checkout: Path | None  # the working tree that has it checked out
    remote: str | None
    remote_ref: str
    is_new: bool = False  # it does not exist yet, and the first commit makes it

    @classmethod
    def of(cls, repository: Repository, revision: str, tip: str) -> Self | None:
        """Return the local or remote branch that a revision names, or None if it names none."""
        ref = repository.line(
            "rev-parse", "--symbolic-full-name", "--verify", "--end-of-options", revision
        )
        if not ref.startswith(("refs/heads/", "refs/remotes/")):
            return None
        row = repository.line(
            "for-each-ref", "--format=" + "%00".join(f"%({f})" for f in _FIELDS), ref
        )
        _, checkout, remote, remote_ref = row.split("\0")
        remotes, name = repository.line("remote").split(), ref.split("/", 2)[2]
        if ref.startswith("refs/remotes/"):
            remote = next((each for each in remotes if name.startswith(f"{each}/")), "")
            name = name.removeprefix(f"{remote}/")
        elif remote_ref != ref or remote not in remotes:
            # A branch that was started from origin/main tracks it, and must not be pushed there.
            remote = "origin" if "origin" in remotes else ""
        place = Path(checkout) if checkout and Path(checkout).is_dir() else None
        return cls(repository.git_dir, ref, tip, place, remote or None, f"refs/heads/{name}")

    @property
    def name(self) -> str:
        return self.ref.split("/", 2)[2]

    @property
    def is_local(self) -> bool:
        return self.ref.startswith("refs/heads/")

    def commit(
        self,
        files: Iterable[File],
        message: str,
        removed: Collection[str] = (),
        *,
        only_if_pushed: bool = False,
    ) -> str:
        """Add a commit of these files, and return its id. A remote branch moves only on a push."""
        if self.is_local:
            self._require_idle()
        with (
            self._git("commit") as run,
            scratch_folder() as scratch,
        ):
            entries, paths = [], []
            for number, file in enumerate(files):
                (copy := Path(scratch, str(number))).write_bytes(file.content or b"")
                blob = run.hash_object("-w", "--no-filters", copy)
                entries += ["--cacheinfo", f"{_MODES[file.mode]},{blob},{file.path}"]
                paths.append(file.path)
            with run.custom_environment(GIT_INDEX_FILE=str(Path(scratch, "index"))):
                run.read_tree(self.tip)
                if removed:
                    run.rm("--cached", "--force", "--", *(f":(literal){path}" for path in removed))
                run.update_index("--add", *entries)
                tree = run.write_tree()
            wants_signing = run.config("--type=bool", "--default=false", "commit.gpgSign")
            signing = ["-S"] if wants_signing == "true" else []
            made = str(run.commit_tree(*signing, "-p", self.tip, "-m", message, tree))
            if only_if_pushed:
                self._push_onto_tip(made)
            if self.is_local:
                # The index goes first: without the files, the next commit there would delete them.
                if self.checkout:
                    run.update_index("--add", *entries)
                    # Files that nobody has written there would read as deleted.
                    if absent := [p for p in paths if not os.path.lexists(self.checkout / p)]:
                        run.update_index("--skip-worktree", "--", *absent)
                run.update_ref("-m", "skillgate", self.ref, made, "" if self.is_new else self.tip)
            return made

    def fetch(self) -> None:
        with self._git(f"fetch from {self.remote}") as run:
            run.fetch("--quiet", "--prune", "--", self.remote, kill_after_timeout=_FETCH_SECONDS)

    def push(self, commit: str) -> None:
        with self._git(f"push to {self.remote}") as run:
            run.push("--quiet", "--", self.remote, f"{commit}:{self.remote_ref}")

    def _push_onto_tip(self, commit: str) -> None:
        """Push one commit, only if the remote's branch is still at the tip that was reviewed.

        A plain push would also publish again what an author has removed since.
        """
        lease = f"--force-with-lease={self.remote_ref}:{'' if self.is_new else self.tip}"
        with self._git(f"push to {self.remote}") as run:
            run.push("--quiet", lease, "--", self.remote, f"{commit}:{self.remote_ref}")

    def _require_idle(self) -> None:
        """Refuse a branch that Git is in the middle of: it would undo the commit, or fail on it."""
        with Repository(self.folder) as repository:
            common = Path(
                repository.line("rev-parse", "--path-format=absolute", "--git-common-dir")
            )
        ref = os.fsencode(self.ref)
        for folder in (common, *common.glob("worktrees/*")):
            is_rebased = any(ref in _words(folder / name) for name in _NAMING_REBASED_BRANCHES)
            is_here = ref in _words(folder / "HEAD")
            if is_rebased or (is_here and any((folder / name).exists() for name in _UNFINISHED)):
                raise StorageError(
                    f"A rebase, merge or the like is under way on {self.name}, so the decision "
                    "was not committed.",
                    "Finish or abort that, and decide again.",
                )

    @contextmanager
    def _git(self, aim: str) -> Iterator[git.Git]:
        run = git.Git(self.checkout or self.folder)
        run.set_persistent_git_options(c=[f"core.hooksPath={os.devnull}", "core.fsmonitor=false"])
        try:
            yield run
        except git.CommandError as error:
            complaint = " ".join(error.stderr.split()).removeprefix("stderr: ").strip("'.")
            raise StorageError(
                f"Git could not {aim}: {complaint}.",
                "Nothing is lost. If the branch has moved, update it and check again.",
            ) from error


def _words(file: Path) -> list[bytes]:
    return (DISK.read(file) or b"").split()
