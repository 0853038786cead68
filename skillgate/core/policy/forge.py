"""The [github], [gitea] and [forgejo] tables: who the reviewers are on a forge."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from skillgate.core.policy.schema import InvalidValueError
from skillgate.core.regex import regex

# By table. A login means one person only on its own forge, so the table names it.
FORGES = {"github": "GitHub", "gitea": "Gitea", "forgejo": "Forgejo"}

_PUBLIC_KEY = regex(r"(?:ssh|ecdsa)-[\w.-]+ [A-Za-z0-9+/=]+(?: .*)?")
_LOGIN = regex(r"[A-Za-z0-9][A-Za-z0-9_.-]*")


class Account(NamedTuple):
    """A reviewer's login on one forge."""

    reviewer: str
    forge: str
    login: str
    approves: bool  # whether a review from it stands for a signature


@dataclass(frozen=True)
class ForgePolicy:
    """The policy's table for one forge."""

    reviewers: tuple[str, ...] = ()  # the logins of those who have no key
    logins: Mapping[str, str] = field(default_factory=dict)  # of those who have one, by name
    approvals: bool = False  # whether a review from one of `logins` counts too
    recorder: str = ""  # the public key that signs the records of reviews, and nothing else

    def __post_init__(self) -> None:
        if self.recorder and not _PUBLIC_KEY.fullmatch(self.recorder):
            cure = "Give the one line of its .pub file, such as 'ssh-ed25519 AAAA...'."
            raise InvalidValueError("recorder", "is not a public SSH key", cure)
        for login in self.reviewers:
            if not _LOGIN.fullmatch(login):
                cure = "Write the account's name as its address has it, with no @."
                raise InvalidValueError("reviewers", f"has '{login}', which is not a login", cure)
        seen: set[str] = set()
        keyless = [(None, login) for login in self.reviewers]
        for name, login in (*keyless, *self.logins.items()):
            if login.casefold() in seen:
                key = "logins" if name else "reviewers"
                cure = "One account is one person: list it once."
                raise InvalidValueError(key, "gives one login to two reviewers", cure, name)
            seen.add(login.casefold())

    def accounts(self, forge: str) -> Iterator[Account]:
        yield from (Account(login, forge, login, approves=True) for login in self.reviewers)
        for name, login in self.logins.items():
            yield Account(name, forge, login, self.approvals)
