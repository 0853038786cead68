"""A .codex folder, and Codex's one writing tool."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from skillgate.agents.runtimes import v4a
from skillgate.agents.runtimes.calls import Args, located, text
from skillgate.agents.runtimes.coding.home import CodingHome, Layout
from skillgate.agents.runtimes.edits import Edit, EditError
from skillgate.agents.runtimes.interface import Hook, Skills, read_text

_INSTRUCTIONS = ("AGENTS.md", "AGENTS.override.md")


class CodexHome(CodingHome):
    runtime, title, tested = "codex", "Codex", "0.177.3"
    program, package = "codex", "@openai/codex"
    bookkeeping = (".system",)  # its own skills, which each version writes anew
    own = Layout(
        skills=("skills",),
        held=("agents",),
        settings=("hooks.json", "config.toml"),
        unguarded=("rules",),
    )
    only_here = Layout(
        held=("prompts",), hand_edited=_INSTRUCTIONS, unguarded=("plugins/cache/*/*", "memories")
    )
    in_user = Layout(skills=(".agents/skills",))
    in_project = Layout(skills=(".agents/skills",), hand_edited=_INSTRUCTIONS)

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

    def _settings_in(self, folder: Path) -> Iterator[dict[str, object]]:
        yield from super()._settings_in(folder)
        with suppress(ValueError):
            yield tomllib.loads(read_text(folder / "config.toml"))


HOME = CodexHome
