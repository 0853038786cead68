"""The workflow that `skillgate init --ci github` writes."""

import json
import re
from pathlib import Path

from skillgate.atomic import write_file
from skillgate.errors import SourceError, UsageError
from skillgate.sources.repository import Repository

PATH = ".github/workflows/skillgate.yml"
# GitHub refuses a new account name with two hyphens in a row, so nobody can claim this one.
PLACEHOLDER = "REPLACE--OWNER/skillgate@REPLACE--COMMIT"

_PINNED = re.compile(r"[\w.-]+/[\w./-]+@[0-9a-f]{40}", re.ASCII)
_FILTER_SYNTAX = re.compile(r"[+!]")  # Git allows no other pattern character in a branch name
_REMINDER = """\
      # Replace the placeholder with the repository that holds your copy of skillgate, and the
      # full id of the commit to run. Until then this job fails.
"""
_TEMPLATE = """\
name: skillgate

on:
  # With this trigger the workflow comes from the default branch, not from the pull request.
  # Its token can write, so add no step that checks out or runs the pull request's files.
  pull_request_target:
    branches: [{branch}]
    types: [opened, synchronize, reopened, edited]
  merge_group:
    branches: [{branch}]

permissions: {{}}

concurrency:
  group: skillgate-${{{{ github.event.pull_request.number || github.ref }}}}

jobs:
  skillgate:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read
      pull-requests: write # for the comment
    steps:
{reminder}      - uses: {action}
"""


def write_github(top: Path, action: str = PLACEHOLDER) -> Path:
    """Write the workflow in a working tree, for `action` as OWNER/NAME@COMMIT. Never overwrites."""
    if action != PLACEHOLDER and not _PINNED.fullmatch(action):
        raise UsageError(
            f"'{action}' does not pin an action to a commit.",
            "Give OWNER/NAME@COMMIT, with all 40 digits of the commit's id.",
        )
    path = top / PATH
    content = _TEMPLATE.format(
        branch=json.dumps(_FILTER_SYNTAX.sub(r"\\\g<0>", _gated_branch(top))),
        reminder=_REMINDER if action == PLACEHOLDER else "",
        action=action,
    ).encode()
    if path.exists() and not (path.is_file() and path.read_bytes() == content):
        raise UsageError(f"{path} already exists.", "Edit it, or remove it and run again.")
    write_file(path, content)
    return path


def _gated_branch(top: Path) -> str:
    """A pass belongs to a commit. One earned against another branch's policy must not exist."""
    with Repository(top) as repository:
        try:
            return repository.default_base().removeprefix("origin/")
        except SourceError:
            return repository.line("branch", "--show-current") or "main"
