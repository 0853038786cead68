"""The reviewer list: OpenSSH's allowed_signers, narrowed so that each name is one person."""

import base64
import hashlib
import re
from dataclasses import dataclass, replace
from datetime import date
from fnmatch import fnmatchcase
from typing import Self

from skillgate.core.errors import PolicyError
from skillgate.core.policy.encoding import read_utf_8
from skillgate.core.regex import regex

NAMESPACE = "skillgate"
PASSKEY = "sk-ecdsa-sha2-nistp256@openssh.com"
_SITE_AT = 4 + len(PASSKEY) + 4 + len("nistp256") + 4 + 65 + 4  # the last field of such a key

_KEY = r"(?P<type>(?:ssh|ecdsa|sk)-[\w@.-]+)[ \t]+(?P<blob>[A-Za-z0-9+/=]+)(?:[ \t].*)?"
_LINE = regex(rf'(?P<name>\S+)[ \t]+(?:(?P<options>(?:[^\s"]|"[^"]*")+)[ \t]+)??{_KEY}')
_OPTION = regex(r'(?:namespaces="[^"]*"|valid-(?:after|before)="\d{8}(?:\d{4}|\d{6})?Z?")', re.I)
_NAME = regex(r"[^\s*?!,\"'#\x00-\x1f-][^\s*?!,\"\x00-\x1f]*")


@dataclass(frozen=True)
class PublicKey:
    """An OpenSSH public key."""

    type: str
    blob: bytes

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """Return the key in a line such as `ssh-ed25519 AAAA... comment`, or None."""
        if not (found := re.fullmatch(_KEY, text.strip())):
            return None
        try:
            key = cls(found["type"], base64.b64decode(found["blob"], validate=True))
        except ValueError:
            return None
        # A key's bytes name its type again, after four bytes of length.
        return key if key.blob[4:].startswith(key.type.encode()) else None

    @property
    def fingerprint(self) -> str:
        return "SHA256:" + base64.b64encode(hashlib.sha256(self.blob).digest()).decode().rstrip("=")

    @property
    def site(self) -> str:
        """The host that a passkey belongs to. A security key made by ssh-keygen has none."""
        site = self.blob[_SITE_AT:].decode(errors="replace") if self.type == PASSKEY else ""
        return "" if site.startswith("ssh:") else site

    @property
    def code(self) -> str:
        """80 bits of the fingerprint, for two people to read to each other."""
        letters = base64.b32encode(hashlib.sha256(self.blob).digest()[:10]).decode()
        return "-".join(letters[start : start + 4] for start in range(0, 16, 4))

    def __str__(self) -> str:
        return f"{self.type} {base64.b64encode(self.blob).decode()}"


@dataclass(frozen=True)
class Signer:
    """One line of the list. A reviewer has one for each of their keys."""

    name: str
    key: PublicKey
    options: str = f'namespaces="{NAMESPACE}"'
    line: int = 0

    def __post_init__(self) -> None:
        require_name(self.name)
        if _OPTION.sub("", self.options).strip(",") or "-cert-" in self.key.type:
            raise PolicyError(
                f"The entry for {self.name} is a certificate or has an option that is not allowed.",
                "A certificate authority could sign as anyone. List plain keys, with at most "
                'namespaces="...", valid-after="YYYYMMDD" and valid-before="YYYYMMDD".',
            )

    def __str__(self) -> str:
        return " ".join(filter(None, (self.name, self.options, str(self.key))))

    def counts_on(self, day: date) -> bool:
        """Return whether the entry's options allow a signature on a day.

        This alone passes no change: ssh-keygen still has to accept the signature.
        """
        listed = re.search(r'namespaces="([^"]*)"', self.options, re.IGNORECASE)
        patterns = listed[1].split(",") if listed else ["*"]
        first, last = self.dated("valid-after"), self.dated("valid-before")
        stamp = f"{day:%Y%m%d}"
        has_begun = first is None or first[:8] <= stamp
        has_ended = last is not None and last[:8] <= stamp
        in_date = has_begun and not has_ended
        return in_date and any(fnmatchcase(NAMESPACE, pattern) for pattern in patterns)

    def dated(self, option: str) -> str | None:
        """Return the time stamp of the option `valid-after` or `valid-before`, if it is set."""
        found = re.search(rf'{option}="(\d+)', self.options, re.IGNORECASE)
        return found[1] if found else None


@dataclass(frozen=True)
class Reviewers:
    """Everyone who may review. No key and no name belongs to two of them."""

    signers: tuple[Signer, ...] = ()
    keyless: tuple[str, ...] = ()  # those who approve on a forge, and sign nothing
    origins: tuple[str, ...] = ()  # the pages on which a passkey counts

    def __post_init__(self) -> None:
        by_key: dict[PublicKey, str] = {}
        by_name: dict[str, str] = {}
        for signer in self.signers:
            name = signer.name
            key_holder = by_key.setdefault(signer.key, name)
            first_spelling = by_name.setdefault(name.casefold(), name)
            for other in key_holder, first_spelling:
                if other != name:
                    raise PolicyError(
                        f"{other} and {name} share a key or a name: one person would count twice.",
                        "List each person under one name, with keys of their own.",
                    )

    @classmethod
    def parse(cls, content: bytes, source: str = "allowed_signers") -> Self:
        """Read a reviewer list. Raises PolicyError, naming `source` and the line."""
        text = read_utf_8(content, source)
        signers, where = [], source
        try:
            for number, line in enumerate(text.split("\n"), 1):
                where = f"{source}, line {number}"
                if line.strip() and not line.lstrip().startswith("#"):
                    signers.append(_parse_line(line.strip(), number))
            where = source
            return cls(tuple(signers))
        except PolicyError as error:
            raise PolicyError(f"{where}: {error.cause}", error.cure) from None

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*(signer.name for signer in self.signers), *self.keyless)))

    def of(self, name: str) -> tuple[Signer, ...]:
        """Return the entries of one reviewer."""
        return tuple(signer for signer in self.signers if signer.name == name)

    def on(self, day: date) -> Self:
        """Return the list with only the keys that were valid on a day, without their dates."""
        valid = (signer for signer in self.signers if signer.counts_on(day))
        return replace(self, signers=tuple(Signer(each.name, each.key) for each in valid))

    def holder(self, key: PublicKey) -> str | None:
        """Return the name of the reviewer who has a key, or None if it is not listed."""
        return next((signer.name for signer in self.signers if signer.key == key), None)


def require_name(name: str) -> None:
    """Raise PolicyError unless a name can stand for exactly one person."""
    if not _NAME.fullmatch(name):
        raise PolicyError(
            f"'{name}' cannot be a reviewer's name.",
            "Name one person, usually by email address, with no pattern, comma or space.",
        )


def _parse_line(line: str, number: int) -> Signer:
    found = _LINE.fullmatch(line)
    key = PublicKey.parse(f"{found['type']} {found['blob']}") if found else None
    if not found or not key:
        raise PolicyError(
            "This is not a name followed by a public key.",
            "Write it as `NAME ssh-ed25519 AAAA...`, or use `skillgate reviewer add`.",
        )
    return Signer(found["name"], key, found["options"] or "", number)
