"""The guard as a plugin, enabled in config.yaml."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from skillgate import __version__
from skillgate.agents.hook import hermes
from skillgate.agents.runtimes.hermes import yaml_edit
from skillgate.agents.runtimes.interface import Hook, read_text
from skillgate.core.files import DISK
from skillgate.hermes.diagnosis import diagnose
from skillgate.hermes.settings import Settings

_NAME = "skillgate"
# The files of hook/ that the plugin needs.
_COPIED = (
    "__init__.py",
    "answer.py",
    "background.py",
    "guard.py",
    "hermes.py",
    "hermes_jobs.py",
    "hermes_replies.py",
    "mentions.py",
    "own_commands.py",
    "running.py",
    "sealed.py",
    "shell.py",
    "switches.py",
    "watch.py",
)
_MANIFEST = f"""\
name: {_NAME}
version: "{__version__}"
description: Holds every change to a skill until a reviewer signs it.
"""
_ENTRY_POINT = '''\
"""Written by `skillgate agent install`. To remove it, run `skillgate agent uninstall`."""

import os

from .hook.hermes import Plugin


def register(context):
    Plugin(os.path.dirname(os.path.abspath(__file__))).register(context)
'''


class HermesPlugin(Hook):
    turns_on = "the plugin and skills.write_approval"

    def __init__(self, effective: Settings, folder: Path) -> None:
        self.settings = effective.home.path / "config.yaml"
        self._effective, self._folder = effective, folder

    def attached(self, text: str) -> str:
        on = diagnose(self._effective, "skills").state == "on"
        return self._attached(text, set_approval=not on)

    def _attached(self, text: str, *, set_approval: bool) -> str:
        text = yaml_edit.add_item(text, "plugins", "enabled", _NAME)
        text = yaml_edit.remove_item(text, "plugins", "disabled", _NAME)
        return yaml_edit.put(text, "skills", "write_approval", True) if set_approval else text

    def detached(self, text: str, original: str | None) -> str:
        attached = text != yaml_edit.remove_item(text, "plugins", "enabled", _NAME)
        if attached and original is not None:
            was = yaml_edit.get(original, "skills", "write_approval")
            if text in (self._attached(original, set_approval=flag) for flag in (True, False)):
                text = original
            elif was is not True and yaml_edit.get(text, "skills", "write_approval") is True:
                text = yaml_edit.put(text, "skills", "write_approval", was or False)
        return yaml_edit.remove_item(text, "plugins", "enabled", _NAME)

    def files(self) -> dict[Path, bytes]:
        config = {"format": 1, "python": sys.executable, "timeout": hermes.TIMEOUT_SECONDS}
        return {
            self._folder / hermes.CONFIG_FILE: json.dumps(config).encode(),
            # The folder names this machine's Python, so a dotfiles repository leaves that out.
            self._folder / ".gitignore": f"{hermes.CONFIG_FILE}\n__pycache__\n".encode(),
            **self._code(),
        }

    def _code(self) -> dict[Path, bytes]:
        sources = (Path(hermes.__file__).with_name(name) for name in _COPIED)
        return {
            **{self._folder / "hook" / path.name: path.read_bytes() for path in sources},
            self._folder / "__init__.py": _ENTRY_POINT.encode(),
            self._folder / "plugin.yaml": _MANIFEST.encode(),
        }

    def faults(self) -> Iterator[str]:
        enabled, disabled = (self._effective.get(f"plugins.{k}") for k in ("enabled", "disabled"))
        if not self._folder.is_dir():
            yield "The plugin is not installed."
        elif not (isinstance(enabled.value, list) and _NAME in enabled.value):
            yield f"The plugin is not in plugins.enabled ({enabled.source})."
        elif isinstance(disabled.value, list) and _NAME in disabled.value:
            yield f"The plugin is in plugins.disabled ({disabled.source})."
        elif any(DISK.read(path) != content for path, content in self._code().items()):
            yield "The plugin was edited, or is from another version of skillgate."

    def python(self) -> str:
        try:
            return str(json.loads(read_text(self._folder / hermes.CONFIG_FILE))["python"])
        except (ValueError, KeyError, TypeError):
            return f"the Python named in {hermes.CONFIG_FILE}"
