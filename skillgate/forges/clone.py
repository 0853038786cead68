"""A bare copy of the commits under review. Nothing is checked out, so none of it can run."""

import base64
import os
import subprocess
from pathlib import Path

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
        done = self._git("init", "--quiet", "--bare", "--template=", f"--object-format={hashing}")
        _require(done, "make a repository", "Install Git 2.38 or later on the runner.")

    def fetch(self, *refspecs: str) -> None:
        """Fetch with all history. A fork's commits are there once a pull request offers them."""
        options = ("--quiet", "--no-tags", "--no-auto-gc", "--no-recurse-submodules")
        done = self._git("fetch", *options, "--", self._url, *refspecs, **self._fetch_environment)
        _require(done, f"fetch from {self._url}", "Give the job `contents: read`, and run again.")

    def fetch_branch(self, branch: str) -> str:
        """Fetch the present tip of a branch, and return the name that it has here."""
        self.fetch(f"+refs/heads/{branch}:refs/remotes/origin/{branch}")
        return f"origin/{branch}"

    def descends(self, commit: str, ancestor: str) -> bool:
        return self._git("merge-base", "--is-ancestor", ancestor, commit).returncode == 0

    def land_alike(self, base: str, first: str, second: str) -> bool:
        """Whether merging either commit into `base` gives the same files."""
        one, other = (self._git("merge-tree", "--write-tree", base, c) for c in (first, second))
        return one.returncode == other.returncode == 0 and one.stdout == other.stdout

    def _git(self, *arguments: str, **environment: str) -> subprocess.CompletedProcess[bytes]:
        try:
            return subprocess.run(
                ["git", f"--git-dir={self.folder}", *arguments],
                env=os.environ | environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=False,
            )
        except OSError as error:
            raise SourceError(
                f"Could not run Git: {error.strerror}.", "Install Git 2.38 or later on the runner."
            ) from error


def _require(done: subprocess.CompletedProcess[bytes], aim: str, cure: str) -> None:
    if done.returncode:
        complaint = " ".join(done.stderr.decode(errors="replace").split()).rstrip(".")
        raise SourceError(f"Git could not {aim}: {complaint}.", cure)
