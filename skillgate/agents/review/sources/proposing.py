"""Pushing a held change to a trusted repository, as a branch to review there."""

import re
from dataclasses import replace
from typing import NamedTuple

from skillgate.agents.enforce.opening import opened
from skillgate.agents.ledger.ledger import Ledger
from skillgate.agents.ledger.mirrors import mirror_of
from skillgate.agents.review.desk import HeldCase
from skillgate.agents.review.sources.syncing import require_mirrors
from skillgate.analysis.analyser import ANALYSER
from skillgate.analysis.scan.secrets.detection import find_secrets
from skillgate.core.errors import UsageError
from skillgate.core.layout import is_under
from skillgate.core.model import Change, File, Snapshot, Unit
from skillgate.core.policy.trusted import Trusted
from skillgate.core.text import decode, some
from skillgate.core.tree import join
from skillgate.repo.branch import Branch
from skillgate.repo.sources.git_tree import GitTree
from skillgate.repo.trust.catalogue import files_at
from skillgate.repo.trust.mirror import BRANCHES

_LONGEST_NAME = 50  # A branch is a file, and a character can take four bytes of its name.


class Proposed(NamedTuple):
    branch: str
    source: str


def propose(case: HeldCase, branch_name: str | None, source: str | None) -> Proposed:
    """Push a held change as a new branch. `source` chooses among several trusted repositories."""
    change = case.item.change
    name = branch_name or _branch_name(change)
    with opened(case.home) as gate:
        trusted = _destination(gate.ledger, change.unit, name, source)
        gate.ledger.store.save(change.after, gate.survey.read)
        branch = _as_branch(gate.ledger, change, trusted, name)
    branch.push(branch.tip)
    with opened(case.home) as gate:
        gate.records.record("proposed", change.unit.path, case.id, note=f"as the branch {name}")
    return Proposed(name, trusted.source)


def _branch_name(change: Change) -> str:
    """Name a branch after a change. Git forbids many characters that a folder's name may have."""
    words = re.findall(r"\w+", change.unit.path.rpartition("/")[2][:_LONGEST_NAME])
    return "agent/" + "-".join([*words, change.id[:8]])


def _destination(ledger: Ledger, unit: Unit, branch_name: str, source: str | None) -> Trusted:
    """Choose the repository that was named, or else the one that the skill came from."""
    every = [mirror.trusted for mirror in require_mirrors(ledger)]
    receipt = ledger.records.receipt(unit)
    meant = [each for each in every if each.source == source] if source else every
    meant = [each for each in meant if receipt and each.gate == receipt.gate] or meant
    if len(meant) != 1 or branch_name == meant[0].branch:
        raise UsageError(
            "A proposal goes to one trusted repository, and not to its trusted branch.",
            f"Give --to with one of {', '.join(each.source for each in every)}.",
        )
    return meant[0]


def _as_branch(ledger: Ledger, change: Change, trusted: Trusted, name: str) -> Branch:
    """Commit a held change on top of the version that it was made from, ready to push."""
    mirror, receipt = mirror_of(ledger, trusted), ledger.records.receipt(change.unit)
    last = change.unit.path.rpartition("/")[2]
    branch = mirror.catalogue(ANALYSER)
    base = branch.head
    present = (path for path in branch.paths() if not branch.history(path)[-1].is_absent)
    folders = [path for path in present if is_under(path, trusted.folder)]
    home = trusted.folder or next((f.rpartition("/")[0] for f in folders), "skills")
    path = next((f for f in folders if f.rpartition("/")[2] == last), join(home, last))
    if receipt and receipt.gate != trusted.gate:
        receipt = None
    has_moved = receipt and receipt.path not in folders and path in folders
    if receipt and not has_moved:
        path = receipt.path
    with mirror.open() as repository:
        there = files_at(GitTree(repository, base), "skill", path)
        if there.digest != change.before.digest:
            base, path = (receipt.commit, receipt.path) if receipt else (mirror.floor, path)
            there = files_at(GitTree(repository, base), "skill", path)
    files = [
        replace(file, stored=b"".join(ledger.store.chunks(file)))
        for file in change.after.moved(path).files
    ]
    _require_no_new_secret(files, there)
    gone = {file.path for file in there.files} - {file.path for file in files}
    start = Branch(mirror.folder, "", base, None, trusted.source, BRANCHES + name)
    return replace(start, tip=start.commit(files, f"Propose an agent's change to {last}", gone))


def _require_no_new_secret(files: list[File], there: Snapshot) -> None:
    """Raise if the push would publish a secret.

    A push cannot be taken back. Every file that it sends is read, not only the draft's edits.
    """
    sent = [file for file in files if file not in there.files]
    published = {secret for file in there.files for secret in _secrets_in(file)}
    if any(find_secrets(file.path) for file in sent):
        where = "the name of a file"
    elif paths := [file.path for file in sent if _secrets_in(file) - published]:
        where = some(paths)
    else:
        return
    raise UsageError(
        f"Nothing was pushed, because there seems to be a secret in {where}.",
        "Have the agent take it out, and propose the new draft. If it is no secret, copy the "
        "draft out with `skillgate agent export`, and commit it yourself.",
    )


def _secrets_in(file: File) -> set[str]:
    """Return the secrets in a file.

    Binary files are searched too, since a database or a cache can hold a token as it is.
    """
    content = file.content or b""
    text = decode(content) or content.decode("latin-1")
    return {secret.value for secret in find_secrets(text)}
