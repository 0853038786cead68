"""The plugins that Claude Code has installed, as its own two lists give them."""

from collections.abc import Iterator
from pathlib import Path

from skillgate.agents.runtimes.coding import servers, settings
from skillgate.agents.runtimes.interface import Place

LISTS = ("plugins/installed_plugins.json", "plugins/known_marketplaces.json")
_BOOKKEEPING = (".in_use", ".orphaned_at")
_PARTS = (".claude-plugin", ".mcp.json", "agents", "commands", "hooks", "output-styles", "skills")


class Plugins:
    def __init__(self, home: Path) -> None:
        self._cache = (home / "plugins/cache").resolve()
        installed, self._markets = (settings.read(home / name) for name in LISTS)
        listed = installed.get("plugins")
        self._installed = listed if isinstance(listed, dict) else {}

    def names(self) -> dict[str, Path]:
        """Give each plugin's folder a name that outlasts its version.

        Each version has a folder of its own. Under one name, an update is an ordinary diff.
        """
        return {
            f"plugins/{id}": folders[0]
            for id in self._installed
            if "/" not in id and "@" in id and (folders := self._folders(id))
            if folders[0].is_relative_to(self._cache) and folders[0] != self._cache
        }

    def places(self) -> Iterator[Place]:
        for id, entries in self._installed.items():
            yield from (Place(path, 0, bookkeeping=_BOOKKEEPING) for path in self._folders(id))
            # A marketplace that is a folder is read where it lies, and may be a whole repository.
            market = self._markets.get(id.rpartition("@")[2])
            if settings.value(market, "source", "source") == "directory":
                for top in settings.values(market, "installLocation"):
                    for source in settings.values(entries, "relativeSource"):
                        yield from (Place(Path(top, source, part)) for part in _PARTS)

    def servers(self, user: Path) -> Iterator[servers.Server]:
        """Give the MCP servers that the plugins start."""
        for root in (folder for id in self._installed for folder in self._folders(id)):
            listed, manifest = root / ".mcp.json", root / ".claude-plugin/plugin.json"
            stored = settings.read(listed)
            yield from servers.named_in(stored.get("mcpServers", stored), listed, [root], user)
            inline = settings.read(manifest).get("mcpServers")
            yield from servers.named_in(inline, manifest, [root], user)

    def _folders(self, id: str) -> list[Path]:
        """Give a plugin's folder for each scope that it is installed in."""
        paths = map(Path, settings.values(self._installed[id], "installPath"))
        return [path.resolve() for path in paths if path.is_absolute()]
