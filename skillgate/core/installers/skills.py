"""The lock files of `skills`: skills-lock.json in a project, and .skill-lock.json for a user."""

import re

from skillgate.core.installers import addresses, documents
from skillgate.core.installers.documents import text
from skillgate.core.installers.entry import ANY_AGENT, GIT, Entry, Installer

_GIT_TYPES = ("github", "gitlab", "git")


def read(content: bytes) -> list[Entry]:
    lock = documents.from_json(content)
    documents.require_version(lock, "version", ("1", "2", "3"))
    return [_entry(name, fields) for name, fields in documents.mapping(lock, "skills").items()]


def _entry(name: str, fields: object) -> Entry:
    kind, skill_file = text(fields, "sourceType") or "unknown", text(fields, "skillPath")
    source = text(fields, "sourceUrl") or text(fields, "source")
    lacks_path = kind in _GIT_TYPES and not skill_file
    return Entry(
        Installer.SKILLS,
        name,
        addresses.on_github(source) if kind == "github" else source,
        GIT if kind in _GIT_TYPES else kind,
        ref=text(fields, "ref") or text(fields, "pinnedRef"),
        hash=text(fields, "computedHash") or text(fields, "skillFolderHash"),
        path=re.sub(r"(?i)(?:^|(?<=/))SKILL\.md\Z", "", skill_file),
        copies=(f"{ANY_AGENT}/skills/{folder_name(name)}",),
        fault="its entry does not say where in the repository it lies" if lacks_path else "",
    ).checked()


def folder_name(name: str) -> str:
    """Return the name of the folder in which `skills` puts a skill."""
    return re.sub(r"[^a-z0-9._]+", "-", name.lower()).strip(".-")[:255] or "unnamed-skill"
