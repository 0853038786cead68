"""The packages that an apm.yml asks for. `apm install` gets any that its lock file lacks."""

import re

from skillgate.core.installers import documents
from skillgate.core.installers.documents import Fields, text
from skillgate.core.installers.entry import GIT, LOCAL, Entry, Installer

_GITHUB = "github.com"
_LOCAL_PATH = re.compile(r"[./~\\]|[A-Za-z]:[/\\]")
_ADDRESS = re.compile(r"\w+://|[\w.-]+@[\w.-]+:")


def read(content: bytes) -> list[Entry]:
    manifest = documents.from_yaml(content)
    sections = (documents.mapping(manifest, key) for key in ("dependencies", "devDependencies"))
    wanted = [each for section in sections for each in documents.sequence(section, "apm")]
    return [_entry(each, manifest).checked() for each in wanted]


def _entry(wanted: object, manifest: Fields) -> Entry:
    """Read a package, which is given as SOURCE#REF or as a mapping."""
    source, _, ref = (text(wanted) or text(wanted, "git")).partition("#")
    path, registry = text(wanted, "path"), text(manifest, "registries", "default")
    if name := text(wanted, "id") or text(wanted, "name"):
        catalogue = text(wanted, "marketplace") or text(wanted, "registry") or registry
        address = text(manifest, "registries", catalogue, "url") or catalogue
        ref = text(wanted, "version")
        return Entry(Installer.APM, name, f"{address} {name}", "registry", ref=ref, path=path)
    if _LOCAL_PATH.match(source or path):
        return Entry(Installer.APM, source or path, source or path, LOCAL)
    name, kind = f"{source}/{path}".rstrip("/"), GIT
    if _ADDRESS.match(source):
        name = name.rpartition("@")[2]  # An address may hold a password.
    elif registry and isinstance(wanted, str):
        address = text(manifest, "registries", registry, "url") or registry
        source, kind = f"{address} {source}", "registry"
    else:
        source, below = _expanded(source, text(manifest, "default_host") or _GITHUB)
        path = path or below
    if kind == GIT and path.endswith(".md"):
        kind = "single file"
    return Entry(Installer.APM, name, source, kind, ref=text(wanted, "ref") or ref, path=path)


def _expanded(shorthand: str, host: str) -> tuple[str, str]:
    """Return the address and the folder that [HOST/]OWNER/REPOSITORY[/FOLDER] stands for."""
    names = shorthand.split("/")
    if "." in names[0]:
        host = names.pop(0)
    # Other hosts have nested groups, so there every name may be part of the repository's.
    length = 2 if host == _GITHUB else len(names)
    repository = "/".join(names[:length]).removesuffix(".git")
    return f"https://{host}/{repository}.git", "/".join(names[length:])
