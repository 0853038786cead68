"""The skills, plugins and servers that the manifest or lock file of apm or ToolHive names."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from skillgate.analysis.extract.uses import UNPINNED
from skillgate.analysis.reading.structured import as_dict, as_list, dig, strings

_APM_SECTIONS = ("dependencies", "devDependencies")


class Package(NamedTuple):
    ecosystem: str
    name: str
    version: str  # with the source, unless the name holds that


def packages(name: str, data: Any) -> Iterator[Package]:
    """Give the packages of a file, by its name in lower case."""
    if name in ("apm.yml", "apm.yaml"):
        for section in _APM_SECTIONS:
            yield from map(_declared_in_apm, as_list(dig(data, section, "apm")))
    elif name in ("apm.lock", "apm.lock.yaml"):
        for entry in as_list(dig(data, "dependencies")):
            place = _joined(entry, "/", "host", "repo_url", "virtual_path", "local_path")
            pin = _joined(entry, " ", "resolved_ref", "resolved_commit", "content_hash")
            yield Package("skill", place, pin)
    elif name == "toolhive.lock.yaml":
        for ecosystem in ("skill", "plugin"):
            for entry in as_list(dig(data, f"{ecosystem}s")):
                pin = _joined(entry, " ", "digest", "contentDigest") or UNPINNED
                place = _joined(entry, " ", "source", "resolvedReference")
                yield Package(ecosystem, _joined(entry, "", "name") or place, f"{pin} from {place}")


def servers(name: str, data: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """Give the name and the settings of each server that apm is to set up."""
    for section in _APM_SECTIONS if name in ("apm.yml", "apm.yaml") else ():
        for protocol in ("mcp", "lsp"):
            for entry in as_list(dig(data, section, protocol)):
                server = _joined(entry, "", "name") or "".join(strings(entry))
                yield f"{protocol}:{server}", as_dict(entry)


def _declared_in_apm(entry: Any) -> Package:
    if isinstance(entry, str):
        place, _, pin = entry.partition("#")
    else:
        place = _joined(entry, "/", "git", "marketplace", "id", "name", "path")
        pin = _joined(entry, " ", "ref", "version")
    # A folder of the same repository is reviewed as its own files.
    return Package("skill", "" if place.startswith("./") else place, pin)


def _joined(entry: Any, separator: str, *keys: str) -> str:
    return separator.join(text for key in keys for text in strings(dig(entry, key)))
