"""The workflows that `skillgate init --ci` writes."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import distributions
from pathlib import Path
from string import Template

from skillgate.core.atomic import write_file
from skillgate.core.errors import SourceError, UsageError
from skillgate.repo.sources.remote import shown
from skillgate.repo.sources.repository import Repository

# GitHub refuses a new account name with two hyphens in a row, so nobody can claim this one.
PLACEHOLDER = "REPLACE--OWNER/skillgate@REPLACE--COMMIT"
RECORD_FILE = "skillgate-record.yml"

_TEMPLATES = Path(__file__).with_name("templates")
_FILES = {
    "github": {"skillgate.yml": "github.yml", "skillgate-news.yml": "github-news.yml"},
    "gitea": {"skillgate.yml": "gitea.yml"},
    "forgejo": {"skillgate.yml": "gitea.yml"},
}
# A forge reads the first of its folders that exists, and ignores the others.
_FOLDERS = {
    "github": (".github/workflows",),
    "gitea": (".gitea/workflows", ".github/workflows"),
    "forgejo": (".forgejo/workflows", ".gitea/workflows", ".github/workflows"),
}
_ADDRESS = re.compile(
    r"(?:https?://(?P<web>[\w.:-]+)|ssh://[\w.-]+@(?P<ssh>[\w.-]+)(?::\d+)?)"
    r"/(?P<path>[\w.-]+/[\w.-]+?)(?:\.git)?/?",
    re.ASCII,
)
_FILTER_SYNTAX = re.compile(r"[+!]")  # Git allows no other pattern character in a branch name


def installed_action(forge: str) -> str:
    """Return the repository and commit that pip installed skillgate from, as in `uses:`."""
    for installed in distributions(name="skillgate-review"):
        origin = json.loads(installed.read_text("direct_url.json") or "{}")
        commit = origin.get("vcs_info", {}).get("commit_id")
        if commit and (found := _ADDRESS.fullmatch(shown(origin["url"]))):
            host, action = found["web"] or found["ssh"], f"{found['path']}@{commit}"
            if forge != "github":
                return f"https://{host}/{action}"
            # The same name on another host is somebody else's repository.
            return action if host == "github.com" else PLACEHOLDER
    return PLACEHOLDER


def write(top: Path, forge: str, action: str) -> list[Path]:
    """Write the workflows of the check in a working tree. It never overwrites."""
    return _write(top, forge, action, _FILES[forge])


def write_recorder(top: Path, action: str) -> list[Path]:
    """Write GitHub's workflow that records reviews. The other forges could not hide its key."""
    return _write(top, "github", action, {RECORD_FILE: "github-record.yml"})


def action_in_use(top: Path) -> str | None:
    """Return what the GitHub workflow of the check names in `uses:`, if there is one."""
    with suppress(OSError, UnicodeDecodeError):
        text = (top / _FOLDERS["github"][0] / "skillgate.yml").read_text("utf-8-sig")
        if found := re.search(r"\buses: *(\S+)", text):
            return found[1]
    return None


def _write(top: Path, forge: str, action: str, sources: Mapping[str, str]) -> list[Path]:
    with Repository(top) as repository:
        branch, folder = gated_branch(repository), _folder_in_use(repository, forge)
    values = {"forge": forge, "action": action, "branch": json.dumps(branch)}
    values["pattern"] = json.dumps(_FILTER_SYNTAX.sub(r"\\\g<0>", branch))
    files = {
        top / folder / name: Template((_TEMPLATES / source).read_text("utf-8"))
        .safe_substitute(values)
        .encode()
        for name, source in sources.items()
    }
    for path, content in files.items():
        if path.exists() and not (path.is_file() and path.read_bytes() == content):
            raise UsageError(f"{path} already exists.", "Edit it, or remove it and run again.")
    for path, content in files.items():
        write_file(path, content)
    return list(files)


def gated_branch(repository: Repository) -> str:
    """Return the one branch whose pull requests get a status.

    A status belongs to a commit, so none may be earned against another branch's policy.
    """
    try:
        return repository.default_base().removeprefix("origin/")
    except SourceError:
        return repository.line("branch", "--show-current") or "main"


def _folder_in_use(repository: Repository, forge: str) -> str:
    """Return the folder from which the forge reads workflows. A new one would hide that one."""
    files = {folder: _files_in(repository, folder) for folder in _FOLDERS[forge]}
    first, *hidden = [folder for folder in files if files[folder]] or [_FOLDERS[forge][0]]
    if hidden and files[first] == [f"{first}/skillgate.yml"]:
        raise UsageError(
            f"{first} holds only skillgate's workflow, and so switches off those in {hidden[0]}.",
            f"Run `git rm {first}/skillgate.yml`, and then this command again.",
        )
    return first


def _files_in(repository: Repository, folder: str) -> list[str]:
    """List what a commit of the working tree would hold in a folder, sparse or not."""
    listed = repository.run("ls-files", "-z", "-co", "--exclude-standard", "--", folder)
    return [os.fsdecode(name) for name in listed.split(b"\0") if name]
