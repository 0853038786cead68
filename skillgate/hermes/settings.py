"""The effective value of a Hermes setting: the administrator's, the home's, or else the default."""

import os
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from skillgate.core.errors import HermesError
from skillgate.core.files import DISK, real
from skillgate.core.limits import SETTINGS_BYTES
from skillgate.hermes import config_file, environment, version
from skillgate.hermes.config_file import ConfigFile
from skillgate.hermes.home import Home, user_folder

VARIABLE = re.compile(r"\$\{([^}]{1,256})\}")
_SHELL_VARIABLE = re.compile(r"\$(?:\{([^}]{1,256})\}|(\w+))", re.ASCII)
_LETTERS = ("y", "Y", "n", "N")  # booleans to ruamel, and text to PyYAML
_PROJECT_FOLDERS = (".hermes/skills", ".agents/skills")


@dataclass(frozen=True)
class Setting:
    """A value and where it comes from. With no `path`, it is the default."""

    value: object = field(repr=False)  # variables expanded, so it may hold a secret
    written: object = None  # as the file has it
    path: Path | None = None
    line: int | None = None
    managed: bool = False

    @property
    def source(self) -> str:
        if self.path is None:
            return "Hermes's default"
        return f"{self.path}:{self.line}" if self.line else str(self.path)


@dataclass(frozen=True)
class Settings:
    home: Home
    own: ConfigFile
    managed: ConfigFile | None

    @cached_property
    def installed(self) -> version.Installation:
        """The Hermes that uses this home. It is unknown for a home in a proposed tree."""
        on_disk = self.home.files is DISK
        return version.installed(self.home.root) if on_disk else version.Installation()

    def get(self, name: str, default: object = None) -> Setting:
        """Look up a setting by its dotted name, such as `memory.user_char_limit`.

        Layers merge leaf by leaf, so ask for a leaf: a section comes from one layer alone.
        """
        keys = name.split(".")
        for layer in filter(None, (self.managed, self.own)):
            depth, written = layer.descend(*keys)
            if depth == len(keys):
                value = self._expand(written, [SETTINGS_BYTES])
                if layer.bare_word(*keys) in _LETTERS and self.installed.strict_yaml:
                    value = written = written in ("y", "Y")
            elif isinstance(written, dict) or written is None:
                continue
            else:
                value, written = default, None  # a plain value in place of the whole section
            line = max(layer.lines(*keys[:depth]), default=None)
            return Setting(value, written, layer.path, line, layer is self.managed)
        return Setting(default)

    @property
    def inline_shell(self) -> bool:
        """Whether !`command` in a skill runs on load. Any non-empty string, even "false", is on."""
        return bool(self.get("skills.inline_shell", False).value)

    @property
    def skill_folders(self) -> tuple[Path, ...]:
        """The folders that skills load from, the home's first. No administrator sets these."""
        local = self.home.path / "skills"
        external = (self.home.path / path for path in self._paths("external_dirs"))
        trusted = () if self.own.get("skills", "project_discovery") is False else self.projects
        projects = [project for project in trusted if project.is_absolute()]
        others = (
            self.create_dir or local,
            *filter(self.home.files.is_dir, external),
            *(
                p / name
                for p in filter(self.home.files.is_dir, projects)
                for name in _PROJECT_FOLDERS
            ),
        )
        return (local, *(path for path in dict.fromkeys(map(real, others)) if path != real(local)))

    @property
    def create_dir(self) -> Path | None:
        """The folder for new skills, if the settings name one."""
        return next((real(self.home.path / path) for path in self._paths("create_dir")), None)

    @property
    def projects(self) -> list[Path]:
        """The trusted projects, whose skills outrank the home's. A path may be relative."""
        return self._paths("trusted_project_dirs")

    def _paths(self, key: str) -> list[Path]:
        written = self.own.get("skills", key)
        entries = [written] if isinstance(written, str) else written
        if not isinstance(entries, list):
            return []
        names = (str(entry).strip() for entry in entries if not isinstance(entry, list | dict))
        return [self._expand_path(name) for name in names if name]

    def _expand(self, value: object, budget: list[int]) -> object:
        def substitute(match: re.Match[str]) -> str:
            text = self.home.environ.get(match[1], match[0])
            budget[0] -= len(text)
            if budget[0] < 0:
                raise HermesError(
                    f"The variables in the settings of {self.home.path} expand to too much text.",
                    "Write the values out plainly.",
                )
            return text

        if isinstance(value, str):
            return VARIABLE.sub(substitute, value)
        if isinstance(value, list):
            return [self._expand(item, budget) for item in value]
        if isinstance(value, dict):
            return {key: self._expand(item, budget) for key, item in value.items()}
        return value

    def _expand_path(self, name: str) -> Path:
        environ = self.home.environ
        name = _SHELL_VARIABLE.sub(lambda match: environ.get(match[1] or match[2], match[0]), name)
        path = Path(name.replace("\0", ""))
        if path.parts[:1] == ("~",):
            return user_folder(environ).joinpath(*path.parts[1:])
        return Path(os.path.expanduser(path))  # noqa: PTH111 - Path.expanduser raises on no user


def load(home: Home) -> Settings:
    """Read the home's and the administrator's settings. Raises FileError if one is unreadable."""
    folder = environment.managed_folder(home.environ, home.files)
    return Settings(
        home,
        own=config_file.read(home.path / "config.yaml", home.files),
        managed=config_file.read(folder / "config.yaml", home.files) if folder else None,
    )
