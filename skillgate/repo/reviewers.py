"""Editing who may review, in a working tree. An edit counts once it is signed and merged."""

from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import NamedTuple

from skillgate.core import limits
from skillgate.core.approval import setup, ssh, store
from skillgate.core.approval.authority import Authority
from skillgate.core.approval.reviewers import PublicKey, Reviewers, Signer
from skillgate.core.errors import UsageError
from skillgate.core.layout import POLICY, REVIEWERS
from skillgate.core.model import File
from skillgate.core.policy import Policy
from skillgate.core.policy.encoding import migrate_to_utf_8
from skillgate.core.policy.forge import FORGES, Account
from skillgate.core.tree import MemoryTree
from skillgate.repo.sources.folder import read_bounded


class Entries(NamedTuple):
    """Keys from the reviewer list, and accounts from the policy."""

    signers: tuple[Signer, ...]
    accounts: tuple[Account, ...]


def list_reviewers(top: Path) -> Entries:
    """Return every key and account that the working tree lists."""
    return Entries(_reviewers(top).signers, _accounts(top))


def add_key(top: Path, name: str, key_file: str, expires: date | None = None) -> Signer:
    """List a reviewer, or another key of theirs, and return the new entry."""
    reviewers = _reviewers(top)
    signer = Signer(name, ssh.read_public_key(key_file))
    if expires:
        signer = replace(signer, options=f'{signer.options},valid-before="{expires:%Y%m%d}"')
    if reviewers.holder(signer.key) == name:
        raise UsageError(
            f"{name} is already listed with this key.",
            "To change its expiry, remove it and add it again.",
        )
    store.write(top, REVIEWERS, setup.with_signer(read_gate_file(top, REVIEWERS), signer))
    return signer


def add_login(top: Path, forge: str, login: str) -> None:
    """List a reviewer who has no key, and approves on a forge."""
    store.write(top, POLICY, setup.with_login(read_gate_file(top, POLICY), forge, login))


def list_recorder(top: Path, forge: str, key: PublicKey) -> None:
    """List the key that records a forge's reviews, if the gate can work with one."""
    policy = setup.with_recorder(read_gate_file(top, POLICY), forge, key)
    files = File.of(POLICY, policy), File.of(REVIEWERS, read_gate_file(top, REVIEWERS))
    authority = Authority.read(MemoryTree(files))
    if not any(account.forge == forge for account in authority.policy.accounts):
        raise UsageError(
            f"No reviewer has a login on {FORGES[forge]}, so there is no review to record.",
            f"Add one with `skillgate reviewer add --login NAME --forge {forge}`.",
        )
    if problem := next(authority.dead_ends(), None):
        raise UsageError(
            f"The recorder was not listed: {problem}.",
            "Give the recorder a key of its own. If any reviewer has a key, a quorum must.",
        )
    store.write(top, POLICY, policy)


def remove_reviewer(top: Path, name: str, key: str | None = None) -> Entries:
    """Remove a reviewer, or only one of their keys, and return what was removed.

    `key` is a key's file, fingerprint or code. A reviewer's accounts go with their last key.
    """
    reviewers, all_accounts = _reviewers(top), _accounts(top)
    signers = reviewers.of(name)
    accounts = tuple(account for account in all_accounts if account.reviewer == name)
    if key:
        fingerprint = _fingerprint(key, reviewers)
        signers = tuple(signer for signer in signers if signer.key.fingerprint == fingerprint)
        if not signers or signers != reviewers.of(name):
            accounts = ()
    if not (signers or accounts):
        raise UsageError(
            f"{name} is not listed with that key." if key else f"{name} is not listed.",
            "`skillgate reviewer list` shows who is.",
        )
    others_approve = any(other.approves and other.reviewer != name for other in all_accounts)
    if signers == reviewers.signers and not others_approve:
        raise UsageError("That would leave nobody able to sign.", "Add the replacement first.")

    if signers:
        store.write(top, REVIEWERS, setup.without_signers(read_gate_file(top, REVIEWERS), signers))
    for account in accounts:
        store.write(top, POLICY, setup.without_account(read_gate_file(top, POLICY), account))
    return Entries(signers, accounts)


def _fingerprint(key: str, reviewers: Reviewers) -> str:
    for signer in reviewers.signers:
        if signer.key.code == key.upper():
            return signer.key.fingerprint
    return key if key.startswith("SHA256:") else ssh.read_public_key(key).fingerprint


def _reviewers(top: Path) -> Reviewers:
    return Reviewers.parse(read_gate_file(top, REVIEWERS), REVIEWERS)


def _accounts(top: Path) -> tuple[Account, ...]:
    return tuple(Policy.parse(read_gate_file(top, POLICY), POLICY).accounts)


def read_gate_file(top: Path, path: str) -> bytes:
    """Return the policy or the reviewer list of a working tree, in UTF-8."""
    if not (top / path).is_file():
        raise UsageError(
            f"There is no {path} here.",
            "Run `skillgate init` first. In a sparse checkout, add .skillgate to it.",
        )
    return migrate_to_utf_8(read_bounded(top / path, limits.SETTINGS_BYTES))
