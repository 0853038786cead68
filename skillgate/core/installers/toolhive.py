"""The lock file of ToolHive: toolhive.lock.yaml."""

from dataclasses import replace

from skillgate.core.installers import documents
from skillgate.core.installers.documents import text
from skillgate.core.installers.entry import ANY_AGENT, Entry, Installer

_GIT_SCHEME = "git://"  # ToolHive's mark for a repository, which it reaches by HTTPS


def read(content: bytes) -> list[Entry]:
    lock = documents.from_yaml(content)
    documents.require_version(lock, "version", ("0", "1"))
    return [
        _entry(fields, folder).checked()
        for folder in ("skills", "plugins")
        for fields in documents.sequence(lock, folder)
    ]


def _entry(fields: object, folder: str) -> Entry:
    name, asked = text(fields, "name"), text(fields, "source")
    reference = text(fields, "resolvedReference") or asked
    entry = Entry(
        Installer.TOOLHIVE,
        name,
        reference,
        "oci",
        ref=text(fields, "digest"),
        hash=text(fields, "contentDigest"),
        signer=text(fields, "provenance", "signerIdentity"),
        copies=(f"{ANY_AGENT}/{folder}/{name}",) if name else (),
    )
    if not reference.startswith(_GIT_SCHEME):
        return entry
    repository, ref, path = _parts(reference)
    if asked.startswith(_GIT_SCHEME):  # An upgrade starts again from what the user asked for.
        asked_repository, ref, asked_path = _parts(asked)
        if (asked_repository, asked_path) != (repository, path):
            entry = replace(entry, fault="its source and its resolved reference disagree")
    source = f"https://{repository}.git"
    return replace(entry, source=source, kind="git", ref=ref, commit=entry.ref, path=path)


def _parts(reference: str) -> tuple[str, str, str]:
    """Return the repository, ref and path of git://HOST/OWNER/NAME@REF#PATH."""
    address, _, path = reference.removeprefix(_GIT_SCHEME).partition("#")
    repository, _, ref = address.partition("@")
    return repository.removesuffix(".git"), ref, path
