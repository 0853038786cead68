"""Claude Code's hooks. A project's go in the settings file that is not shared."""

import re
from collections.abc import Iterator
from pathlib import Path

from skillgate.agents.runtimes.coding import checkout, settings
from skillgate.agents.runtimes.coding.home import CodingHome
from skillgate.agents.runtimes.coding.install import MARK, CommandHooks
from skillgate.agents.runtimes.interface import read_text
from skillgate.core.errors import UsageError

SHARED, LOCAL = "settings.json", "settings.local.json"
_PLUGINS_ONLY = "strictPluginOnlyCustomization"
_MANAGED = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")


class ClaudeCodeHooks(CommandHooks):
    on_failure = "exit 2"

    def __init__(self, home: CodingHome) -> None:
        super().__init__(home, home.path / (LOCAL if home.is_project else SHARED))
        self._shared = home.path / SHARED

    def files(self) -> dict[Path, bytes]:
        """Keeps a project's file out of its commits."""
        if self.settings == self._shared:
            return super().files()
        folder = self.home.path
        if checkout.git(folder, "ls-files", "--", LOCAL):
            raise UsageError(
                f"Git tracks {self.settings}, and the hooks name paths of this machine.",
                "Untrack it with `git rm --cached`, and run this again.",
            )
        listed = checkout.git(folder, "rev-parse", "--git-path", "info/exclude")
        if not listed or checkout.git(folder, "check-ignore", "--", LOCAL):
            return {}
        before = re.sub(r"(?<=[^\n])\Z", "\n", read_text(folder / listed))
        return {folder / listed: f"{before}**/.claude/{LOCAL}\n".encode()}

    def _should_travel(self) -> bool:
        return self.settings == self._shared and super()._should_travel()

    def companions(self, text: str) -> dict[Path, str]:
        """Take our hooks out of a project's shared settings, where they block every clone."""
        commands = settings.values(settings.read(self._shared), "command")
        if self.settings == self._shared or not any(map(MARK.search, commands)):
            return {}
        return {self._shared: self.detached(read_text(self._shared), None)}

    def switched_off(self) -> Iterator[str]:
        managed = [Path(folder, "managed-settings.json") for folder in _MANAGED]
        parts = (Path(folder, "managed-settings.d") for folder in _MANAGED)
        managed += (file for folder in parts for file in sorted(folder.glob("*.json")))
        here = (top / ".claude" / n for top in checkout.around(Path.cwd()) for n in (SHARED, LOCAL))
        for path in dict.fromkeys((*self.home.settings_files, *here, *managed)):
            keys = ["disableAllHooks"]
            if path in managed:
                keys.append("allowManagedHooksOnly")
            for key in keys:
                if settings.read(path).get(key):
                    yield f"{path} sets {key}. Remove that line."
        for path in managed:
            locked = settings.read(path).get(_PLUGINS_ONLY)
            if locked is True or (isinstance(locked, list) and "hooks" in locked):
                yield f"{path} sets {_PLUGINS_ONLY}, so Claude Code skips the user's hooks."
