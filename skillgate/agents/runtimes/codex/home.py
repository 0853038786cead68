"""A .codex folder, and Codex's one writing tool."""

import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from skillgate.agents.runtimes import v4a
from skillgate.agents.runtimes.calls import Args, located, text
from skillgate.agents.runtimes.coding import checkout, servers, settings
from skillgate.agents.runtimes.coding.home import CodingHome, Layout
from skillgate.agents.runtimes.edits import Edit, EditError
from skillgate.agents.runtimes.interface import Gap, Hook, Place, Skills, read_text

_SYSTEM = ".system"  # its own skills, which each version writes anew
# What Codex writes for the request in which it sums up its memory. That is `codex:memories`.
_WORKING_FILES = (
    r"memories/(?:phase2_workspace_diff\.md|raw_memories\.md|extensions/[^/]+/instructions\.md"
    r"|rollout_summaries/.+|\.codex-baseline/.+)"
)
_INSTRUCTIONS = ("AGENTS.md", "AGENTS.override.md")
_NO_SANDBOX = "danger-full-access"
_WITHOUT_SANDBOX = frozenset({"--dangerously-bypass-approvals-and-sandbox", "--yolo"})
# The settings that name a file whose text goes to the model.
_PROMPT_KEYS = (
    "model_instructions_file",
    "experimental_instructions_file",
    "experimental_compact_prompt_file",
    "config_file",  # of an agent's role
)


class CodexHome(CodingHome):
    runtime, title, tested = "codex", "Codex", "0.177.3"
    program, package = "codex", "@openai/codex"
    has_imports, servers_key = False, "mcp_servers"
    bookkeeping = (_SYSTEM,)
    own = Layout(
        skills=("skills",),
        held=("agents",),
        settings=("hooks.json", "config.toml"),
        unguarded=("rules",),
    )
    only_here = Layout(
        held=("prompts",),
        hand_edited=_INSTRUCTIONS,
        memory=("memories",),
        unguarded=("memories",),  # Codex also writes these with no call
    )
    in_user = Layout(skills=(".agents/skills",))
    in_project = Layout(skills=(".agents/skills",), hand_edited=_INSTRUCTIONS)

    def __init__(self, path: Path, projects: Sequence[Path] | None = None) -> None:
        super().__init__(path, projects)
        self.memory = replace(self.memory, working_files=_WORKING_FILES)

    @property
    def hook(self) -> Hook:
        from skillgate.agents.runtimes.codex.install import CodexHooks

        return CodexHooks(self, self.path / "hooks.json")

    @staticmethod
    def edits(tool: str, args: Args, cwd: str, skills: Skills) -> list[Edit]:
        patch = text(args, "command")
        if re.search(r"(?m)^[^\S\n]+\*\*\* (?:\w+ File|Move to):", patch):
            raise EditError("Start each `***` line of the patch in the first column.")
        return [located(step, cwd, skills) for step in v4a.parse(patch)]

    def gaps(self) -> Iterator[Gap]:
        from skillgate.agents.runtimes.codex.install import has_shipped

        yield from super().gaps()
        if not self.is_project:
            config = self.path / "config.toml"
            hooks = _read_toml(config).get("hooks")
            yield from servers.hook_gaps(hooks, config, self.checkouts, self.user, self.loaded())
        system = self.folders[0] / _SYSTEM
        if system.is_dir() and not has_shipped(system):
            about = f"{system}, which the codex on PATH did not write (if deleted, it is made anew)"
            yield Gap("codex:system-skills", about)
        folders = (self.path, *(top / self.folder_name() for top in self.checkouts))
        layers = (layer for folder in folders for layer in self._settings_in(folder))
        if any(settings.value(layer, "features", "memories") for layer in layers):
            about = "features.memories, which asks the model even when a turn is refused"
            yield Gap("codex:memories", about)

    def sandbox_cure(self, arguments: Sequence[str]) -> str | None:
        if not _WITHOUT_SANDBOX.isdisjoint(arguments):
            return None
        folders = (top / self.folder_name() for top in reversed(checkout.around(Path.cwd())))
        layers = [_read_toml(folder / "config.toml") for folder in (self.path, *folders)]
        profiles = settings.given(arguments, "--profile", "-p")
        layers[1:1] = (_read_toml(self.path / f"{name}.config.toml") for name in profiles)
        layers += (settings.value(layers[0], "profiles", name) for name in profiles)
        modes = [settings.value(layer, "sandbox_mode") for layer in layers]
        for override in settings.given(arguments, "--config", "-c"):
            key, _, mode = override.partition("=")
            if key.strip() == "sandbox_mode":
                modes.append(mode.strip("\"' "))
        modes += settings.given(arguments, "--sandbox", "-s")
        if next(filter(None, reversed(modes)), None) == _NO_SANDBOX:
            return None
        return f"start it with `--sandbox {_NO_SANDBOX}`"

    def _places(self, tops: Sequence[Path]) -> Iterator[Place]:
        yield from super()._places(tops)
        # One unit has all of a plugin's versions.
        yield Place(self.path / "plugins/cache", 2, is_new=True)
        for file in self._named_prompts(tops):
            yield Place(file, hand_edited=True, is_new=True)

    def _named_prompts(self, tops: Sequence[Path]) -> Iterator[Path]:
        """Give the files that the settings name. A relative path starts from their folder."""
        for folder in (self.path, *(top / self.folder_name() for top in tops)):
            for layer in self._settings_in(folder):
                for name in (name for key in _PROMPT_KEYS for name in settings.values(layer, key)):
                    file = Path(os.path.normpath(folder / os.path.expanduser(name)))  # noqa: PTH111
                    if not file.is_dir():
                        yield file
                for other in _fallback_names(layer):
                    yield from (top / other for top in tops)

    def instruction_names(self) -> Iterable[str]:
        folders = (self.path, *(project / self.folder_name() for project in self.projects))
        layers = (layer for folder in folders for layer in self._settings_in(folder))
        others = (name for layer in layers for name in _fallback_names(layer))
        return (*super().instruction_names(), *others)

    def _settings_in(self, folder: Path) -> Iterator[dict[str, object]]:
        yield from super()._settings_in(folder)
        yield _read_toml(folder / "config.toml")


def _read_toml(file: Path) -> dict[str, object]:
    """Read a file of settings. One that is missing or malformed says nothing."""
    try:
        return tomllib.loads(read_text(file))
    except ValueError:
        return {}


def _fallback_names(layer: dict[str, object]) -> Iterator[str]:
    """Give the other names that a layer of settings allows for AGENTS.md."""
    names = layer.get("project_doc_fallback_filenames")
    for name in names if isinstance(names, list) else ():
        if isinstance(name, str) and name.strip("./") and "/" not in name:
            yield name


HOME = CodexHome
