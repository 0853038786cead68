"""A bare copy of the commits under review. Nothing is checked out, so none of it can run."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import git

from skillgate.errors import SourceError

_SHA_256_DIGITS = 64


class Clone:
    def __init__(self, folder: Path, url: str, token: str, *, like: str) -> None:
        """Make an empty repository whose ids have the form of the commit id `like`."""
        self.folder = folder
        self._url = url
        credential = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        # In the environment the token is neither written to disk nor shown in a process list.
        self._fetch_environment = {
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"http.{url}.extraHeader",
            "GIT_CONFIG_VALUE_0": f"Authorization: Basic {credential}",
            "GIT_TERMINAL_PROMPT": "0",
        }
        hashing = "sha256" if len(like) == _SHA_256_DIGITS else "sha1"
        with _explained("make a repository", "Install Git 2.38 or later on the runner."):
            self._git = git.Repo.init(folder, bare=True, object_format=hashing).git

    def fetch(self, *refspecs: str) -> None:
        """Fetch with all history. A fork's commits are there once a pull request offers them."""
        options = ("--quiet", "--no-tags", "--no-auto-gc", "--no-recurse-submodules")
        with _explained(f"fetch from {self._url}", "Give the job `contents: read`, and run again."):
            self._git.fetch(*options, "--", self._url, *refspecs, env=self._fetch_environment)

    def fetch_branch(self, branch: str) -> str:
        """Fetch the present tip of a branch, and return the name that it has here."""
        self.fetch(f"+refs/heads/{branch}:refs/remotes/origin/{branch}")
        return f"origin/{branch}"

    def descends(self, commit: str, ancestor: str) -> bool:
        return self._ask("merge-base", "--is-ancestor", ancestor, commit) is not None

    def land_alike(self, base: str, first: str, second: str) -> bool:
        """Whether merging either commit into `base` gives the same files."""
        one, other = (self._ask("merge-tree", "--write-tree", base, c) for c in (first, second))
        return one is not None and one == other

    def _ask(self, verb: str, *arguments: str) -> str | None:
        with suppress(git.GitCommandError):
            return str(getattr(self._git, verb)(*arguments))
        return None


@contextmanager
def _explained(aim: str, cure: str) -> Iterator[None]:
    try:
        yield
    except git.CommandError as error:
        complaint = " ".join(error.stderr.split()).removeprefix("stderr: ").strip("'.")
        raise SourceError(f"Git could not {aim}: {complaint}.", cure) from error
