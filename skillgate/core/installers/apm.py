"""The lock file of apm: apm.lock.yaml."""

from skillgate.core import limits
from skillgate.core.installers import documents
from skillgate.core.installers.documents import Fields, LockError, text
from skillgate.core.installers.entry import GIT, Entry, Installer
from skillgate.core.tree import parent

MODULES = "apm_modules"


def read(content: bytes, modules: str = MODULES) -> list[Entry]:
    """Return an entry for each package.

    Its copies are the skills that it deployed, and last the whole package, in `modules`.
    """
    lock = documents.from_yaml(content)
    documents.require_version(lock, "lockfile_version", ("1", "2"))
    entries, files = [], 0
    for fields in documents.sequence(lock, "dependencies"):
        entries.append(_entry(fields if isinstance(fields, dict) else {}, modules))
        files += len(entries[-1].file_hashes) + len(entries[-1].copies)
        if files > limits.SETTINGS_NODES:
            raise LockError("has aliases that expand past any real size.")
    return entries


def _entry(fields: Fields, modules: str) -> Entry:
    repository, path = text(fields, "repo_url"), text(fields, "virtual_path")
    kind = text(fields, "source") or GIT
    if kind == GIT and path.endswith(".md"):
        kind = "single file"
    hashes = documents.mapping(fields, "deployed_file_hashes")
    deployed = (str(f) for f in documents.sequence(fields, "deployed_files") if isinstance(f, str))
    skills = [f.rstrip("/") for f in deployed if parent(f.rstrip("/")).endswith("/skills")]
    name = f"{repository}/{path}".rstrip("/")
    spelling = text(fields, "materialization_repo_url") or repository
    module = text(fields, "alias") or f"{spelling}/{path}"
    elsewhere = "" if kind == GIT else text(fields, "local_path") or text(fields, "resolved_url")
    return Entry(
        Installer.APM,
        name,
        elsewhere or _address(fields),
        kind,
        ref=text(fields, "resolved_ref"),
        commit=text(fields, "resolved_commit"),
        hash=text(fields, "content_hash") or text(fields, "resolved_hash"),
        path=path,
        copies=(*skills, f"{modules}/{module}"),
        file_hashes=tuple((file, text(hashes, file)) for file in hashes),
        version_range=text(fields, "constraint"),
    ).checked()


def _address(fields: Fields) -> str:
    scheme = "http" if fields.get("is_insecure") is True else "https"
    host, port = text(fields, "host") or "github.com", text(fields, "port")
    parts = text(fields, "registry_prefix"), text(fields, "repo_url").removesuffix(".git")
    server = f"{host}:{port}" if port else host
    return f"{scheme}://{server}/{'/'.join(filter(None, parts))}.git"
