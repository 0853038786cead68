"""A change to the gate's own policy, reviewers or rules, in plain words."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import Any

from skillgate.analysis.reading.document import Document
from skillgate.analysis.scan.hits import Hit, shorten
from skillgate.analysis.scan.versions import Versions
from skillgate.core import layout
from skillgate.core.approval.reviewers import Reviewers
from skillgate.core.errors import PolicyError, UsageError
from skillgate.core.model import File, FilePair, Gap, Severity, UnitType
from skillgate.core.policy import Policy
from skillgate.core.policy.encoding import migrate_to_utf_8
from skillgate.core.policy.publishers import Publishers

_LOOSER, _TIGHTER = Severity.HIGH, Severity.LOW
# For each list: what adding an item means, what removing one means, and whether adding loosens.
_LISTS = {
    "deny.hosts": ("Denies the host {}.", "No longer denies the host {}.", False),
    "deny.commands": ("Denies the command {}.", "No longer denies the command {}.", False),
    "gate.extra_paths": ("Gates {}.", "No longer gates {}.", False),
    "gate.exempt_skills": ("Exempts {} from review.", "No longer exempts {}.", True),
    "gate.exempt_paths": ("Exempts the files {} from review.", "No longer exempts {}.", True),
    "sources.hosts": ("Fetches pins from {}.", "No longer fetches pins from {}.", True),
    "passkeys.origins": ("Lets passkeys sign at {}.", "Stops passkeys signing at {}.", True),
}
# For each switch: what turning it on means, which always loosens, and what turning it off means.
_SWITCHES = {
    "self_review": ("Lets authors sign their own changes.", "Stops authors signing their changes."),
    "github.approvals": (
        "Lets a review on GitHub stand for a signature.",
        "No longer lets a review on GitHub stand for a signature.",
    ),
}
_Note = tuple[str, Severity, str]  # a message, its severity, and a word to find its line by


def check(versions: Versions) -> Iterable[Hit | Gap]:
    for pair in versions.change.pairs if versions.change.unit.type is UnitType.POLICY else ():
        # A file that moves stops being what it was.
        parts = (FilePair(pair.old, None), FilePair(None, pair.new))
        for part in parts if pair.status == "renamed" else (pair,):
            yield from _inspect_file(part)


def _inspect_file(pair: FilePair) -> Iterator[Hit]:
    path = pair.latest.path
    rule = "reviewers-changed" if _role(pair) == layout.REVIEWERS else "policy-changed"
    try:
        notes = list(_describe(pair))
    except PolicyError as error:
        notes = [(f"The two versions cannot be compared. {error.cause}", _LOOSER, "")]
    old = Document(path, (pair.old and pair.old.text) or "", side="before")
    new = Document(path, (pair.new and pair.new.text) or "")
    for message, severity, word in notes:
        document = new if pair.new and (word in new.text or word not in old.text) else old
        line = document.text.count("\n", 0, max(0, document.text.find(word))) + 1
        yield Hit(rule, message, document, line, message, 0, severity)


def _role(pair: FilePair) -> str:
    """Return the path that a gate's file has in a repository, even if it is in an agent's home."""
    return f".{pair.latest.path.removeprefix('.')}"


def _describe(pair: FilePair) -> Iterator[_Note]:
    path = _role(pair)
    if path == layout.REVIEWERS:
        yield from _reviewers(Reviewers.parse(_bytes(pair.old)), Reviewers.parse(_bytes(pair.new)))
    elif path == layout.POLICY and pair.old and pair.new:
        yield from _policy(Policy.parse(_bytes(pair.old)), Policy.parse(_bytes(pair.new)))
    elif path == layout.POLICY:
        yield "Adds a policy." if pair.new else "Removes the policy.", _LOOSER, ""
    elif layout.is_under(path, layout.CUSTOM_RULES):
        verb = {"added": "Adds", "removed": "Removes"}.get(pair.status, "Changes")
        yield f"{verb} a file of custom rules.", _LOOSER if pair.old else _TIGHTER, ""


def _bytes(file: File | None) -> bytes:
    return migrate_to_utf_8((file and file.content) or b"")


def _reviewers(old: Reviewers, new: Reviewers) -> Iterator[_Note]:
    was = {(signer.name, signer.key): signer.options for signer in old.signers}
    now = {(signer.name, signer.key): signer.options for signer in new.signers}
    old_names, new_names = set(old.names), set(new.names)
    for (name, key), options in now.items():
        which = key.fingerprint
        if key.site:
            which = f"{key.code}, a passkey. Ask them to read you their code, and compare"
        if name not in old_names:
            yield f"Adds the reviewer {name}, with key {which}.", _LOOSER, str(key)
        elif (name, key) not in was:
            yield f"Gives {name} another key, {which}.", _LOOSER, str(key)
        elif options != was[name, key]:
            yield (
                f"Changes when the key of {name} is valid: {options or 'always'}.",
                _LOOSER,
                str(key),
            )
    for name, key in (entry for entry in was if entry not in now):
        what = f"a key of {name}" if name in new_names else f"the reviewer {name}"
        yield f"Removes {what}.", Severity.MEDIUM, str(key)


def _policy(old: Policy, new: Policy) -> Iterator[_Note]:
    steps: dict[tuple[int, int], list[str]] = {}
    for severity in Severity:
        step = old.quorum.at(severity), new.quorum.at(severity)
        steps.setdefault(step, []).append(str(severity))
    for (before, after), severities in steps.items():
        if before != after:
            verb, weight = ("Lowers", _LOOSER) if after < before else ("Raises", _TIGHTER)
            which = "every change" if len(steps) == 1 else f"{', '.join(severities)} changes"
            yield f"{verb} the quorum for {which} from {before} to {after}.", weight, "quorum"
    was, now = dict(_settings(asdict(old))), dict(_settings(asdict(new)))
    for key in sorted(was.keys() | now.keys()):
        if was.get(key) != now.get(key) and not key.startswith("quorum."):
            yield from _setting(key, was.get(key), now.get(key))


def _settings(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _settings(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _setting(key: str, old: Any, new: Any) -> Iterator[_Note]:
    word = key.rpartition(".")[2]
    if key in _LISTS:
        added, removed, adding_loosens = _LISTS[key]
        for item in sorted(set(old) ^ set(new)):
            loosens = (item in new) == adding_loosens
            wording = added if item in new else removed
            yield wording.format(shorten(item)), _LOOSER if loosens else _TIGHTER, item
    elif key in _SWITCHES:
        yield _SWITCHES[key][not new], _LOOSER if new else _TIGHTER, word
    elif key == "owners":
        for verb, entries, others in (("Requires", new, old), ("No longer requires", old, new)):
            for entry in (entry for entry in entries if entry not in others):
                who, where = " or ".join(entry["reviewers"]), ", ".join(entry["paths"])
                yield f"{verb} {who} to review {where}.", _LOOSER, word
    elif key in ("trusted", "agent.trusted"):
        for verb, entries, others in (("Trusts", new, old), ("No longer trusts", old, new)):
            for entry in (entry for entry in entries if entry not in others):
                where = f"{entry['branch']} of {shorten(entry['source'])}"
                yield (
                    f"{verb} the reviewers of {where}, from {entry['commit'][:12]}.",
                    _LOOSER,
                    word,
                )
    elif key == "publishers.roots":
        yield from _publisher_roots(Publishers(old), Publishers(new))
    elif key == "id":
        yield "Changes the gate's id, and with it which approvals count.", _LOOSER, "id"
    else:
        yield f"Changes {key} from {_show(old)} to {_show(new)}.", _LOOSER, word


def _publisher_roots(old: Publishers, new: Publishers) -> Iterator[_Note]:
    """Name each root that comes or goes. Without its root, a lost signature is rated lower."""
    from skillgate.analysis.publishers.certificates import describe_root

    for verb, one, other in (("Verifies", new, old), ("No longer verifies", old, new)):
        for root in (root for root in one.certificates if root not in other.certificates):
            try:
                which = describe_root(root)
            except UsageError:
                which = "a certificate that cannot be read"
            yield f"{verb} publishers against {which}.", _LOOSER, "roots"


def _show(value: Any) -> str:
    if isinstance(value, tuple):
        value = ", ".join(map(str, value))
    return "nothing" if value in (None, "") else shorten(str(value))
