"""Fetching from a repository that the user names. Nothing is checked out, so none of it can run."""

import base64
import os
import re
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import unquote

from skillgate.core.errors import SourceError, UsageError
from skillgate.core.regex import regex
from skillgate.core.scratch import scratch_folder
from skillgate.core.text import count
from skillgate.repo.sources.git_command import Command
from skillgate.repo.sources.git_tree import GitTree
from skillgate.repo.sources.repository import LOCATION_VARIABLES, Repository

TOKENS_VARIABLE = "SKILLGATE_SOURCE_TOKENS"
_SHA_256_DIGITS = 64
_URL = regex(r"(?:https?|ssh|git|file)://|[\w.-]+@[\w.-]+:")
_CREDENTIALS = regex(r"(?:(?<=http://)|(?<=https://))[^/@\s]+@")
# The address of a folder's page on GitHub, GitLab, Gitea or Forgejo.
_PAGE = regex(r"(https?://[^/]+/[^/]+/.+?)(?:/-)?/(?:tree|src/(?:branch|tag|commit))/([^?#]+)")
_CURE = "Check the address, and that `git ls-remote` can read it."


def is_url(name: str) -> bool:
    return bool(_URL.match(name))


def shown(url: str) -> str:
    """Return an address, or a message that quotes one, without its user name and password."""
    return _CREDENTIALS.sub("", url)


def credentials_for(url: str) -> dict[str, str]:
    """Return the variables that make Git send a source its token, if it has been given one.

    Each token is given with its address, and goes only there: Git may follow no redirect.
    """
    words = os.environ.get(TOKENS_VARIABLE, "").split()
    tokens = {address: token for address, _, token in (word.partition("=") for word in words)}
    if not all(token and at.startswith(("https://", "http://")) for at, token in tokens.items()):
        raise UsageError(
            f"{TOKENS_VARIABLE} has an entry that is not ADDRESS=TOKEN.",
            "Give the address as the policy has it under [[trusted]], and check the secret's name.",
        )
    if url not in tokens:
        return {}
    credential = base64.b64encode(f"x-access-token:{tokens[url]}".encode()).decode()
    return {
        "GIT_CONFIG_COUNT": "2",
        "GIT_CONFIG_KEY_0": f"http.{url}.extraHeader",
        "GIT_CONFIG_VALUE_0": f"Authorization: Basic {credential}",
        "GIT_CONFIG_KEY_1": f"http.{url}.followRedirects",
        "GIT_CONFIG_VALUE_1": "false",
        "GIT_TERMINAL_PROMPT": "0",
    }


class Remote(NamedTuple):
    url: str
    environment: Mapping[str, str] = {}
    cure: str = _CURE
    seconds: float | None = None  # how long Git may take

    def refs(self) -> dict[str, str]:
        """Return each branch and tag with its commit, and HEAD with the branch that it names."""
        listed = self._git(Path.cwd(), "ls-remote", "--symref", "--", self.url)
        rows = [row.removeprefix("ref: ").split("\t") for row in listed.splitlines()]
        return {ref: target for target, ref in reversed(rows)}

    def fetch(self, folder: Path, *refspecs: str, depth: int | None = None) -> None:
        options = ["--quiet", "--no-tags", "--no-auto-gc", "--no-recurse-submodules"]
        if depth:
            options.append(f"--depth={depth}")
        self._git(folder, "fetch", *options, "--", self.url, *refspecs)

    def _git(self, folder: Path, *arguments: str) -> str:
        command = Command(arguments, folder, {**_environment(), **self.environment}, ())
        status, output, complaint = command.outcome(seconds=self.seconds)
        if status:
            raise SourceError(shown(f"Git could not fetch from {self.url}: {complaint}"), self.cure)
        return os.fsdecode(output)


def create(folder: Path, *, like: str) -> None:
    """Make an empty bare repository, whose ids have the form of the id `like`."""
    hashing = "sha256" if len(like) == _SHA_256_DIGITS else "sha1"
    init = ["init", "--bare", "--template=", f"--object-format={hashing}"]
    Command(init, folder, _environment(), ()).output()


class Address(NamedTuple):
    """A folder at a revision: URL#REVISION:FOLDER, or the address of its page on a forge."""

    url: str
    revision: str
    folder: str

    @classmethod
    def parse(cls, name: str) -> tuple[Self, dict[str, str]]:
        page = None if "#" in name else _PAGE.match(name)
        url, _, fragment = name.partition("#")
        if page:
            url = page[1]
        refs = Remote(url).refs()
        revision, _, folder = fragment.partition(":")
        if page:
            # A branch's name may have slashes too, so only the refs can say where it ends.
            rest = unquote(page[2])
            names = (ref.split("/", 2)[-1] for ref in refs)
            starts = (name for name in names if f"{rest}/".startswith(f"{name}/"))
            revision = max(starts, key=len, default=rest.partition("/")[0])
            folder = rest.removeprefix(revision)
        return cls(url, revision or "HEAD", folder.strip("/")), refs


def open_folder(name: str, stack: ExitStack) -> tuple[str, GitTree]:
    """Fetch the folder at an address, and return what to call it and its files."""
    (url, revision, folder), refs = Address.parse(name)
    scratch = Path(stack.enter_context(scratch_folder()))
    create(scratch, like=next((id for id in refs.values() if "/" not in id), ""))
    known = [ref for ref in refs if revision in (ref, ref.split("/", 2)[-1])]
    if len(known) == 1:
        Remote(url).fetch(scratch, known[0], depth=1)
    elif not known and re.fullmatch(r"[0-9a-f]{7,64}", revision):
        Remote(url).fetch(scratch, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
    else:
        raise SourceError(
            f"{shown(url)} has {count(len(known), 'ref')} named {revision}.",
            "Write URL#REVISION:FOLDER, with a commit or a full name such as refs/tags/v1.",
        )
    repository = stack.enter_context(Repository(scratch))
    commit = repository.commit("FETCH_HEAD" if known else revision)
    label, tree = f"{shown(url)}#{commit[:12]}:{folder}".rstrip(":"), GitTree(repository, commit)
    if not folder:
        return label, tree
    if not ((node := tree.node(folder)) and node.mode is None):
        raise SourceError(f"There is no folder at {label}.", "Check its path in that revision.")
    return label, GitTree(repository, node.key)


def _environment() -> dict[str, str]:
    """Return the environment without the variables that point Git at a hook's repository."""
    return {name: value for name, value in os.environ.items() if name not in LOCATION_VARIABLES}
