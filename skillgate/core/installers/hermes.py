"""The lock file of Hermes's hub: skills/.hub/lock.json in its home."""

from dataclasses import replace

from skillgate.core.installers import addresses, documents
from skillgate.core.installers.documents import text
from skillgate.core.installers.entry import GIT, Entry, Installer
from skillgate.core.regex import regex

# Several of the hub's catalogues only point to GitHub. Each records the page that it fetched.
_PAGE = regex(r"https://github\.com/([^/]+/[^/]+)/(?:tree/[^/]+/)?(.+)")
_IDENTIFIER = regex(r"([^/]+/[^/]+)/(.+)")


def read(content: bytes) -> list[Entry]:
    lock = documents.from_json(content)
    documents.require_version(lock, "version", ("1",))
    installed = documents.mapping(lock, "installed")
    return [_entry(name, fields).checked() for name, fields in installed.items()]


def _entry(name: str, fields: object) -> Entry:
    kind, identifier = text(fields, "source") or "unknown", text(fields, "identifier")
    short, whole = text(fields, "content_hash"), text(fields, "scan_provenance", "bundle_hash")
    folder = addresses.inside(text(fields, "install_path"))
    entry = Entry(
        Installer.HERMES,
        name,
        identifier,
        kind,
        hash=whole if short and whole.startswith(short) else short,
        copies=(f"skills/{folder}" if folder else "",),
    )
    revision = documents.under(fields, "metadata", "source_revision")
    if kind == "github":
        found = _IDENTIFIER.fullmatch(identifier)
    elif revision is not None:
        found = _PAGE.fullmatch(text(fields, "metadata", "source_url"))
    else:
        found = None
    if not found:
        return entry
    commit = str(revision) if addresses.is_commit(str(revision)) else ""
    source = addresses.on_github(found[1])
    return replace(entry, source=source, kind=GIT, commit=commit, path=found[2])
