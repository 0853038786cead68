"""What must never be stored: finding it, and masking it in whatever is shown."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from skillgate.analysis.scan.secrets.detection import find_secrets
from skillgate.analysis.scan.secrets.redaction import MASK
from skillgate.core.policy.memory import MemoryPolicy
from skillgate.hermes.memory import rules


class Sensitive(NamedTuple):
    start: int
    end: int
    rule: str
    what: str


def find(text: str, policy: MemoryPolicy) -> list[Sensitive]:
    """Find secrets, personal identifiers and the policy's own patterns, in order."""
    text = rules.plain(text)
    secrets = list(_secrets(text))
    # In a URL, `password@host` has the shape of an email address.
    identifiers = (
        item
        for item in _identifiers(text, policy)
        if not any(secret.start <= item.start < secret.end for secret in secrets)
    )
    return sorted((*secrets, *identifiers, *_forbidden(text, policy)))


def mask(text: str, policy: MemoryPolicy) -> str:
    """Mask all that `find` finds. Line breaks are kept, so that line numbers still hold.

    In prose there is no telling where a secret ends, so the mask runs from it to the end. So it
    does after words that announce one, since a password can be any word.
    """
    text = rules.plain(text)
    spans = [
        (item.start, len(text) if item.rule == "memory-secret" else item.end)
        for item in find(text, policy)
    ]
    if announced := rules.pattern("retention", "announces_secret").search(text):
        spans.append((announced.end(), len(text)))
    parts, position = [], 0
    for start, end in sorted(spans):
        if start >= position:
            parts += [text[position:start], MASK]
        parts.append("\n" * text.count("\n", max(start, position), end))
        position = max(position, end)
    return "".join((*parts, text[position:]))


def _secrets(text: str) -> Iterator[Sensitive]:
    for secret in find_secrets(text):
        yield Sensitive(secret.start, secret.end, "memory-secret", "a secret")
    for match in rules.compiled(rules.table("retention")["spoken_secret"]).finditer(text):
        yield Sensitive(*match.span("value"), "memory-secret", "a secret")


def _identifiers(text: str, policy: MemoryPolicy) -> Iterator[Sensitive]:
    for kind, rule in rules.table("retention")["identifiers"].items():
        if kind in policy.allow_identifiers:
            continue
        for match in rules.compiled(rule["pattern"]).finditer(text):
            if "check" not in rule or _CHECKS[rule["check"]](match[0]):
                span = match.span(match.lastgroup or 0)
                yield Sensitive(*span, "memory-identifier", rule["name"])


def _forbidden(text: str, policy: MemoryPolicy) -> Iterator[Sensitive]:
    for label, pattern in policy.never_store.items():
        for match in rules.compiled(pattern).finditer(text):
            yield Sensitive(*match.span(), "memory-forbidden", f"what the policy forbids ({label})")


def _luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdecimal()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


def _mod97(account: str) -> bool:
    compact = account.replace(" ", "")
    return int("".join(str(int(mark, 36)) for mark in compact[4:] + compact[:4])) % 97 == 1


_CHECKS: Mapping[str, Callable[[str], bool]] = {"luhn": _luhn, "mod97": _mod97}
