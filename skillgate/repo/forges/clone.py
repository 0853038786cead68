"""A bare copy of the commits under review. Nothing is checked out, so none of it can run."""

import base64
from collections.abc import Mapping
from pathlib import Path

from skillgate.core.errors import SourceError
from skillgate.repo.sources import remote
from skillgate.repo.sources.repository import Repository

_AUTHOR = {
    "GIT_AUTHOR_NAME": "skillgate",
    "GIT_AUTHOR_EMAIL": "recorder@skillgate.invalid",
    "GIT_COMMITTER_NAME": "skillgate",
    "GIT_COMMITTER_EMAIL": "recorder@skillgate.invalid",
}


def origin(url: str, token: str) -> remote.Remote:
    """Return a repository on a forge, to which Git will offer the token."""
    credential = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    # In the environment the token is neither written to disk nor shown in a process list.
    environment = {
        "GIT_CONFIG_COUNT": "2",
        "GIT_CONFIG_KEY_0": f"http.{url}.extraHeader",
        "GIT_CONFIG_VALUE_0": f"Authorization: Basic {credential}",
        # After a redirect, Git would send that header to the new host too.
        "GIT_CONFIG_KEY_1": "http.followRedirects",
        "GIT_CONFIG_VALUE_1": "false",
        "GIT_TERMINAL_PROMPT": "0",
    }
    return remote.Remote(url, environment, "Give the job `contents: read`, and run again.")


class Clone(Repository):
    def __init__(self, folder: Path, url: str, token: str, *, like: str) -> None:
        """Make an empty repository whose ids have the form of the commit id `like`."""
        remote.create(folder, like=like)
        super().__init__(folder)
        self._origin = origin(url, token)
        self._fetched: set[str] = set()

    def fetch(self, *refspecs: str) -> None:
        """Fetch whatever was not fetched before, with all its history.

        A fork's commits are there once a pull request offers them.
        """
        if wanted := sorted(set(refspecs) - self._fetched):
            self._origin.fetch(self.git_dir, *wanted)
            self._fetched.update(wanted)

    def add_to_branch(self, branch: str, files: Mapping[str, bytes], message: str) -> None:
        """Commit files to a branch of the forge that was fetched as origin's, or that is new."""
        index = {"GIT_INDEX_FILE": self.scratch_index}
        tip = self.line("for-each-ref", "--format=%(objectname)", f"refs/remotes/origin/{branch}")
        self.run("read-tree", tip or "--empty", stdin=b"", **index)
        for path, content in files.items():
            blob = self.run("hash-object", "-w", "--stdin", stdin=content).decode().strip()
            self.line("update-index", "--add", "--cacheinfo", f"100644,{blob},{path}", **index)
        tree, parents = self.write_tree(self.scratch_index), ("-p", tip) if tip else ()
        commit = self.line("commit-tree", "--no-gpg-sign", *parents, "-m", message, tree, **_AUTHOR)
        push = "push", "--quiet", "--", self._origin.url, f"{commit}:refs/heads/{branch}"
        online = {**self._origin.environment, "GIT_ALLOW_PROTOCOL": "https:http:file"}
        status, _, complaint = self.attempt(*push, stdin=b"", **online)
        if status:
            raise SourceError(
                f"Git could not push to {branch}: {complaint}",
                "Let the token write to that branch (`contents: write`), and run again.",
            )

    def land_alike(self, base: str, first: str, second: str) -> bool:
        """Return whether merging either commit into `base` gives the same files."""
        one, other = (self.attempt("merge-tree", "--write-tree", base, c) for c in (first, second))
        return one[0] == 0 and one == other
