"""Writing a gate's first policy, and editing its reviewer list without disturbing other lines."""

import json
from collections.abc import Iterable
from typing import Any

from skillgate.core.approval.reviewers import PublicKey, Reviewers, Signer
from skillgate.core.layout import REVIEWERS
from skillgate.core.policy import FORMAT, new_gate_id
from skillgate.core.policy.editing import edited
from skillgate.core.policy.encoding import migrate_to_utf_8, read_utf_8
from skillgate.core.policy.forge import Account

_REVIEWERS_HEADER = "# Who may sign changes. Edit with `skillgate reviewer add` and `remove`.\n"
_POLICY = """\
# skillgate's policy. A change to it takes effect once it is signed and merged.
format = {format}
id = "{id}"  # ties approvals to this repository: keep it, and do not copy it to another

# self_review = false  # then `check` needs --author

[quorum]
default = 1
# high = 2  # for changes of high or critical severity, and what could not be analysed

[deny]
hosts = []
commands = []

[gate]
reach = "used"  # gate what skills run and read; "everything" follows every name without end
extra_paths = []
exempt_skills = []
# exempt_paths = ["package-lock.json"]  # support files that pass unsigned

# With a home named, `check` holds unless its skills.write_approval is on.
[hermes]
{home}
"""


def first_policy(hermes_home: str | None) -> bytes:
    """Return the policy that `init` writes, with a new gate id."""
    # A JSON string is a valid TOML string.
    named = f"home = {json.dumps(hermes_home, ensure_ascii=False)}"
    home = '# home = "~/.hermes"' if hermes_home is None else named
    return _POLICY.format(format=FORMAT, id=new_gate_id(), home=home).encode()


def with_signer(content: bytes, signer: Signer) -> bytes:
    """Return a stored list with a line added. Raises PolicyError if anyone would count twice."""
    content = migrate_to_utf_8(content)
    Reviewers((*Reviewers.parse(content, REVIEWERS).signers, signer))
    text = read_utf_8(content, REVIEWERS) or _REVIEWERS_HEADER
    ending = "\r\n" if "\r\n" in text else "\n"
    return f"{text.rstrip()}{ending}{signer}{ending}".encode()


def without_signers(content: bytes, signers: Iterable[Signer]) -> bytes:
    """Return a stored list without the lines of these signers."""
    dropped = {signer.line for signer in signers}
    lines = read_utf_8(migrate_to_utf_8(content), REVIEWERS).split("\n")
    return "\n".join(line for n, line in enumerate(lines, 1) if n not in dropped).encode()


def with_login(policy: bytes, forge: str, login: str, name: str | None = None) -> bytes:
    """Return the policy with a login added, for the reviewer `name` or for one with no key."""

    def add(document: Any) -> None:
        table = document.setdefault(forge, {})
        if name:
            table.setdefault("logins", {})[name] = login
        else:
            table["reviewers"] = [*table.get("reviewers", ()), login]

    return edited(policy, add)


def with_recorder(policy: bytes, forge: str, key: PublicKey) -> bytes:
    """Return the policy with a recorder. If only signers have logins, their reviews now count."""

    def add(document: Any) -> None:
        table = document.setdefault(forge, {})
        table["recorder"] = str(key)
        if not table.get("reviewers"):
            table["approvals"] = True

    return edited(policy, add)


def with_origin(policy: bytes, origin: str) -> bytes:
    """Return the policy with one more page on which passkeys count."""

    def add(document: Any) -> None:
        table = document.setdefault("passkeys", {})
        if origin not in (listed := table.get("origins", ())):
            table["origins"] = [*listed, origin]

    return edited(policy, add)


def without_account(policy: bytes, account: Account) -> bytes:
    """Return the policy with an account removed."""

    def remove(document: Any) -> None:
        table = document[account.forge]
        if table.get("logins", {}).pop(account.reviewer, None) is None:
            table["reviewers"].remove(account.login)

    return edited(policy, remove)
