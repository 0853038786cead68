"""Gemini CLI's hooks, and the settings that make it skip them."""

import os
from collections.abc import Iterator
from pathlib import Path

from skillgate.agents.runtimes.coding import settings
from skillgate.agents.runtimes.coding.install import HOOK_SECONDS, CommandHooks

_SYSTEM = ("/etc/gemini-cli", "/Library/Application Support/GeminiCli")


class GeminiHooks(CommandHooks):
    handler = {"name": "skillgate", "timeout": HOOK_SECONDS * 1000}  # noqa: RUF012
    shell = "run_shell_command"

    def switched_off(self) -> Iterator[str]:
        for path in self._layers():
            switches = settings.value(settings.read(path), "hooksConfig")
            if settings.value(switches, "enabled") is False:
                yield f"{path} turns hooksConfig.enabled off. Remove that line."
            if "skillgate" in (settings.value(switches, "disabled") or ()):
                yield f"{path} has skillgate in hooksConfig.disabled. Take it out."

    def trusts(self, folder: Path) -> bool:
        """Whether Gemini CLI trusts a folder. The longest rule that covers it decides."""
        asking = settings.value(settings.read(self.settings), "security", "folderTrust", "enabled")
        if asking is False or os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") == "true":
            return True
        rules = settings.read(self.home.path / "trustedFolders.json")
        for rule in sorted(rules, key=len, reverse=True):
            top = Path(rule).parent if rules[rule] == "TRUST_PARENT" else Path(rule)
            if folder.is_relative_to(top.resolve()):
                return rules[rule] in ("TRUST_FOLDER", "TRUST_PARENT")
        return False

    def _layers(self) -> list[Path]:
        names = ("settings.json", "system-defaults.json")
        variables = ("GEMINI_CLI_SYSTEM_SETTINGS_PATH", "GEMINI_CLI_SYSTEM_DEFAULTS_PATH")
        system = [Path(folder, name) for folder in _SYSTEM for name in names]
        system += (Path(os.environ[name]) for name in variables if os.environ.get(name))
        here = Path.cwd() / ".gemini/settings.json"
        return list(dict.fromkeys((*self.home.settings_files, here, *system)))
