"""Claude Code's plugins: what a marketplace offers, and what a home has installed."""

import json
import posixpath
from collections.abc import Mapping
from dataclasses import replace

from skillgate.core.installers import addresses, documents
from skillgate.core.installers.documents import Fields, text, under
from skillgate.core.installers.entry import GIT, LOCAL, Entry, Installer

MARKETPLACE = ".claude-plugin/marketplace.json"
MANIFEST = ".claude-plugin/plugin.json"
RELATIVE = "relative"  # the kind of a plugin that lies in its marketplace's own repository
_DESCRIPTIVE = (
    *("author", "category", "description", "displayName", "homepage", "keywords", "license"),
    *("name", "repository", "source", "tags", "version"),
)
_CACHE = "/plugins/cache/"


def read_marketplace(content: bytes) -> list[Entry]:
    """Return the plugins that a marketplace.json offers."""
    return offered(documents.from_json(content))


def offered(listing: Fields) -> list[Entry]:
    """Return the plugins that a listing offers, in a file of its own or in an agent's settings."""
    root = text(listing, "metadata", "pluginRoot")
    entries = []
    for plugin in documents.sequence(listing, "plugins"):
        name, source = text(plugin, "name") or text(plugin, "id"), under(plugin, "source")
        if isinstance(source, str):
            path = source if source.startswith(".") else posixpath.join(root, source)
            entry = Entry(Installer.CLAUDE_CODE, name, source, RELATIVE, path=path)
        else:
            entry = _from_source(name, source, git_kinds=("github", "url", "git-subdir"))
        entry = replace(entry, version=text(plugin, "version"), declarations=_declared(plugin))
        entries.append(entry.checked())
    return entries


def _declared(plugin: object) -> str:
    fields = plugin.items() if isinstance(plugin, dict) else ()
    declared = {key: value for key, value in fields if key not in _DESCRIPTIVE}
    return json.dumps(declared, sort_keys=True) if declared else ""


def read_known_marketplaces(content: bytes) -> list[Entry]:
    """Return the marketplaces of a known_marketplaces.json. Each path is that of its listing."""
    entries = []
    for name, fields in documents.from_json(content).items():
        source = under(fields, "source")
        entry = _from_source(name, source, git_kinds=("github", "git"))
        copies = (f"plugins/marketplaces/{name}",) if entry.kind == GIT else ()
        path = text(source, "path") if entry.kind == GIT else ""
        entries.append(replace(entry, path=path or MARKETPLACE, copies=copies).checked())
    return entries


def read_installed(content: bytes, offers: Mapping[str, Entry]) -> list[Entry]:
    """Return the plugins of an installed_plugins.json, which does not itself say whence they came.

    `offers` gives that, by the names NAME@MARKETPLACE.
    """
    listing = documents.from_json(content)
    documents.require_version(listing, "version", ("1", "2"))
    entries = []
    for name, scopes in documents.mapping(listing, "plugins").items():
        unknown = Entry(Installer.CLAUDE_CODE, name, "", fault="its marketplace is not known")
        for fields in scopes if isinstance(scopes, list) else [scopes]:
            _, is_cached, rest = text(fields, "installPath").replace("\\", "/").rpartition(_CACHE)
            entry = replace(
                offers.get(name, unknown),
                name=name,
                commit=text(fields, "gitCommitSha"),
                version=text(fields, "version"),
                copies=(f"plugins/cache/{rest}",) if is_cached else (),
            )
            entries.append(entry.checked())
    return list(dict.fromkeys(entries))


def located(plugin: Entry, marketplace: Entry) -> Entry:
    """Return a plugin's entry, with its marketplace as the source if that is where it lies."""
    if plugin.kind != RELATIVE:
        return plugin
    return replace(
        plugin,
        source=marketplace.source,
        kind=marketplace.kind,
        ref=marketplace.ref,
        commit=marketplace.commit,
        is_in_marketplace=True,
    )


def _from_source(name: str, source: object, git_kinds: tuple[str, ...]) -> Entry:
    kind = text(source, "source") or "unknown"
    if kind in git_kinds:
        return Entry(
            Installer.CLAUDE_CODE,
            name,
            addresses.on_github(text(source, "repo" if kind == "github" else "url")),
            ref=text(source, "ref"),
            commit=text(source, "sha"),
            path=text(source, "path") if kind == "git-subdir" else "",
        )
    words = (text(source, key) for key in ("registry", "package", "url", "command", "path"))
    return Entry(
        Installer.CLAUDE_CODE,
        name,
        " ".join(filter(None, words)),
        LOCAL if kind in ("directory", "file") else kind,
        ref=text(source, "version"),
        hash=text(source, "sha256"),
    )
