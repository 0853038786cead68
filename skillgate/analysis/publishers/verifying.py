"""Checks a bundle against a skill's files and the trusted roots."""

import hashlib
from collections.abc import Iterator, Sequence

from skillgate.analysis.publishers.bundle import Bundle, MalformedError, UnsupportedError
from skillgate.analysis.publishers.certificates import Signer
from skillgate.core.layout import BUNDLE, is_skill_file, is_under
from skillgate.core.model import File, Publisher, PublisherRoot, PublisherState, Snapshot
from skillgate.core.text import some


def verify(file: File, skill: Snapshot, roots: Sequence[PublisherRoot]) -> Publisher:
    """Return what a bundle shows. A skill is verified only if all of these hold.

    1. The bundle and its certificates can be read.
    2. The key of the first certificate signed the list of files.
    3. The skill has exactly those files, apart from any that the list says it leaves out.
    4. That certificate leads to one of `roots`. A root inside the bundle counts for nothing.
    """
    try:
        bundle = Bundle.read(file)  # 1
        signer = Signer(bundle.certificates)
        is_signed = signer.has_signed(bundle.signed_bytes, bundle.signature)  # 2
    except MalformedError as error:
        reason = f"{BUNDLE} is malformed: {error}."
        return Publisher(PublisherState.UNVERIFIED, reason=reason, is_malformed=True)
    except UnsupportedError as error:
        return Publisher(PublisherState.UNVERIFIED, reason=f"{BUNDLE} cannot be checked: {error}.")

    if is_signed:
        faults = list(_differences(bundle, skill))  # 3
    else:
        faults = ["The signature does not match the bundle's own list of files."]
    root = signer.root_among(roots) if roots else None  # 4

    name = f'"{signer.name}"'
    if not roots:
        state = PublisherState.UNVERIFIED
        lead = f"It claims to be from {name}, and no root was given to check that."
    elif root is None:
        state = PublisherState.OTHER_SIGNER
        lead = (
            f'It claims to be from {name}, under "{signer.claimed_root}". '
            "No root that was given lets that certificate sign."
        )
    elif faults:
        state, lead = PublisherState.CHANGED, f"It is not what {name} signed."
    else:
        state, lead = PublisherState.VERIFIED, f'Signed by {name}, under the root "{root.name}".'
    if left_out := [name for name in skill.by_name if _is_left_out(name, bundle)]:
        notes = [*faults, f"The signature does not cover {some(left_out)}."]
    else:
        notes = faults
    identity = f"{signer.subject} under {root.fingerprint if root else signer.claimed_root}"
    return Publisher(state, signer.name, " ".join([lead, *notes]), identity, not faults)


def _differences(bundle: Bundle, skill: Snapshot) -> Iterator[str]:
    """Give a sentence for each way in which a skill's files differ from the signed list."""
    found: dict[str, list[str]] = {}
    for name in sorted(bundle.digests.keys() | skill.by_name.keys()):
        if name == BUNDLE or _is_left_out(name, bundle):
            continue
        if how := _difference(skill.by_name.get(name), bundle.digests.get(name)):
            found.setdefault(how, []).append(name)
    return (f"{how}: {some(names)}." for how, names in found.items())


def _difference(file: File | None, signed_digest: str | None) -> str:
    if file is None:
        return "Missing"
    if signed_digest is None:
        return "Not in the signed list"
    if not file.mode.is_regular:
        return "Not a plain file"
    if file.sha256 == signed_digest.lower():
        return ""
    with_line_feeds = (file.content or b"").replace(b"\r\n", b"\n")
    if file.content and hashlib.sha256(with_line_feeds).hexdigest() == signed_digest.lower():
        return "Saved with CR LF line ends since it was signed"
    return "Changed since it was signed"


def _is_left_out(name: str, bundle: Bundle) -> bool:
    """Return whether the signer chose not to sign a file. SKILL.md always has to be signed."""
    if name == BUNDLE or name in bundle.digests or is_skill_file(name):
        return False
    return any(path and is_under(name, path) for path in bundle.ignored)
