"""A bare copy of the commits under review. Nothing is checked out, so none of it can run."""

import base64
import os
from pathlib import Path

from skillgate.errors import SourceError
from skillgate.sources.git_command import Command
from skillgate.sources.repository import Repository

_SHA_256_DIGITS = 64


class Clone(Repository):
    def __init__(self, folder: Path, url: str, token: str, *, like: str) -> None:
        """Make an empty repository whose ids have the form of the commit id `like`."""
        hashing = "sha256" if len(like) == _SHA_256_DIGITS else "sha1"
        Command(["init", "--bare", f"--object-format={hashing}"], folder, os.environ, ()).output()
        super().__init__(folder)
        self._url = url
        credential = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        # In the environment the token is neither written to disk nor shown in a process list.
        self._fetch_environment = {
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"http.{url}.extraHeader",
            "GIT_CONFIG_VALUE_0": f"Authorization: Basic {credential}",
            "GIT_TERMINAL_PROMPT": "0",
        }

    def fetch(self, refspec: str) -> None:
        """Fetch with all history. A fork's commits are there once a pull request offers them."""
        options = ("--quiet", "--no-tags", "--no-auto-gc", "--no-recurse-submodules")
        fetch = ["fetch", *options, "--", self._url, refspec]
        environment = os.environ | self._fetch_environment
        status, _, complaint = Command(fetch, self.git_dir, environment, ()).outcome()
        if status:
            raise SourceError(
                f"Git could not fetch from {self._url}: {complaint}",
                "Give the job `contents: read`, and run again.",
            )

    def descends(self, commit: str, ancestor: str) -> bool:
        return self.attempt("merge-base", "--is-ancestor", ancestor, commit)[0] == 0

    def land_alike(self, base: str, first: str, second: str) -> bool:
        """Whether merging either commit into `base` gives the same files."""
        one, other = (self.attempt("merge-tree", "--write-tree", base, c) for c in (first, second))
        return one[0] == 0 and one == other
