"""The marketplaces and plugins that an agent's settings name. Neither is tied to a commit."""

import re
import tomllib
from collections.abc import Iterator

from skillgate.core.installers import addresses, claude_code, documents
from skillgate.core.installers.documents import Fields, LockError, text, under
from skillgate.core.installers.entry import LOCAL, Entry, Installer
from skillgate.core.model import File

# The last form is an escaped letter, with which any of these keys can be spelt.
_KEYS = re.compile(
    r"enabledPlugins|extraKnownMarketplaces|\[\W*(?:plugins|marketplaces)\b|\\u00[4-7]"
)
_FOLLOWS_A_REF = "an agent takes the newest plugins of a marketplace that its settings name"


def may_name_plugins(file: File) -> bool:
    """Return whether settings that cannot be parsed may name a marketplace or a plugin."""
    return file.mode.is_regular and (file.text is None or bool(_KEYS.search(file.text)))


def read_json(content: bytes) -> list[Entry]:
    """Return what the settings of Claude Code name. Copilot's have the same keys."""
    settings = documents.from_json(content)
    entries, listed_here = [], set()
    for name, fields in documents.mapping(settings, "extraKnownMarketplaces").items():
        source = under(fields, "source")
        kind, path = text(source, "source"), text(source, "path")
        if isinstance(source, dict) and kind == "settings":
            entries += claude_code.offered(source)
            listed_here.add(name)
        elif kind == "directory":
            entries.append(Entry(Installer.CLAUDE_CODE, name, path, LOCAL))
            listed_here.add(name)
        else:
            address = text(source, "repo") if kind == "github" else text(source, "url")
            address = address or text(source, "package") or path
            entries.append(_marketplace(name, address, text(source, "ref"), path))
    plugins = documents.mapping(settings, "enabledPlugins")
    enabled = [name for name, value in plugins.items() if value is not False]
    return [*entries, *_plugins(enabled, listed_here)]


def read_toml(content: bytes) -> list[Entry]:
    """Return what the settings of Codex name."""
    try:
        settings = tomllib.loads(content.decode("utf-8-sig"))
    except ValueError as error:
        raise LockError("is not valid TOML.") from error
    entries, listed_here = [], set()
    for name, fields in _tables(settings, "marketplaces"):
        if text(fields, "source_type") == LOCAL:
            entries.append(Entry(Installer.CLAUDE_CODE, name, text(fields, "source"), LOCAL))
            listed_here.add(name)
        else:
            entries.append(_marketplace(name, text(fields, "source"), text(fields, "ref")))
    plugins = _tables(settings, "plugins")
    enabled = [name for name, fields in plugins if fields.get("enabled") is not False]
    return [*entries, *_plugins(enabled, listed_here)]


def _tables(settings: Fields, key: str) -> list[tuple[str, Fields]]:
    named = documents.mapping(settings, key).items()
    return [(name, fields) for name, fields in named if isinstance(fields, dict)]


def _marketplace(name: str, source: str, ref: str, path: str = "") -> Entry:
    address = addresses.without_credentials(addresses.on_github(source))
    return Entry(Installer.CLAUDE_CODE, name, address, ref=ref, path=path, fault=_FOLLOWS_A_REF)


def _plugins(names: list[str], listed_here: set[str]) -> Iterator[Entry]:
    """Give each PLUGIN@MARKETPLACE whose marketplace's listing is not among the same files."""
    for name in names:
        plugin, has_marketplace, marketplace = name.rpartition("@")
        if has_marketplace and marketplace not in listed_here:
            yield Entry(Installer.CLAUDE_CODE, name, marketplace, path=plugin, fault=_FOLLOWS_A_REF)
