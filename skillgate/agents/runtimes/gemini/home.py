"""A .gemini folder, and Gemini CLI's writing tools."""

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from skillgate.agents.runtimes.calls import Args, text
from skillgate.agents.runtimes.coding import servers, settings
from skillgate.agents.runtimes.coding.home import CodingHome, Layout, replacing
from skillgate.agents.runtimes.edits import Edit, Write
from skillgate.agents.runtimes.gemini.install import GeminiHooks
from skillgate.agents.runtimes.interface import Check, Gap, Place, Skills
from skillgate.core.files import DISK

_PROMPT = "GEMINI_SYSTEM_MD"


class GeminiHome(CodingHome):
    runtime, title, tested = "gemini", "Gemini CLI", "0.72.0"
    program, package = "gemini", "@google/gemini-cli"
    own = Layout(
        skills=("skills",),
        held=("agents", "commands"),
        hand_edited=("system.md",),
        settings=("settings.json",),
        unguarded=("policies",),
    )
    only_here = Layout(
        hand_edited=("GEMINI.md",), settings=("trustedFolders.json",), memory=("tmp/*/memory",)
    )
    in_user = Layout(skills=(".agents/skills",))
    in_project = Layout(skills=(".agents/skills",), hand_edited=("GEMINI.md",))

    @property
    def hook(self) -> GeminiHooks:
        return GeminiHooks(self, self.path / "settings.json")

    @staticmethod
    def edits(tool: str, args: Args, cwd: str, skills: Skills) -> Iterator[Edit]:
        path = skills.locate(text(args, "file_path", ""), cwd)
        if tool == "write_file":
            yield Write(path, text(args, "content"))
        else:
            yield replacing(path, {**args, "replace_all": args.get("allow_multiple")})

    def checks(self) -> Iterator[Check]:
        for folder in dict.fromkeys((*self.projects, Path.cwd())):
            if not self.hook.trusts(folder):
                yield Check(
                    "trust",
                    "warning",
                    f"Gemini CLI does not trust {folder}, so it runs no hook there, ours included.",
                    "Trust it when Gemini CLI asks, or do not let it write there.",
                )

    def gaps(self) -> Iterator[Gap]:
        yield from super().gaps()
        for prompt in _prompt_files(os.environ.get(_PROMPT, ""), [Path.cwd()]):
            if prompt.exists() and prompt not in self.loaded():
                yield Gap(_PROMPT, f"{prompt}, which {_PROMPT} names outside any .env file")
        for file in sorted(self.path.glob("extensions/*/gemini-extension.json")):
            table = settings.read(file).get(self.servers_key)
            named = servers.named_in(table, file, [file.parent], self.user)
            yield from servers.gaps(named, [file.parent])

    def _places(self, tops: Sequence[Path]) -> Iterator[Place]:
        yield from super()._places(tops)
        yield Place(self.path / "extensions", 1, bookkeeping=("extension-enablement.json", ".env"))
        for top in (self.path, *tops):
            yield from (Place(top / name, hand_edited=True) for name in self._other_names(top))
        for file in self._system_prompts(tops):
            yield Place(file, hand_edited=True, is_new=True)

    def _system_prompts(self, tops: Sequence[Path]) -> Iterator[Path]:
        """Give the files that a .env file names as the system prompt."""
        own = [] if self.is_project else [(self.user, self.checkouts)]
        for folder, starts in (*own, *((top, [top]) for top in tops)):
            for file in folder / ".gemini/.env", folder / ".env":
                yield from _prompt_files(_prompt_in(file), starts)

    def instruction_names(self) -> Iterable[str]:
        others = (name for project in self.projects for name in self._other_names(project))
        return (*super().instruction_names(), *(name for name in others if "/" not in name))

    def _other_names(self, top: Path) -> Iterator[str]:
        """Give the names that the settings allow for GEMINI.md in a folder."""
        around = (folder for folder in (top, *self.checkouts) if top.is_relative_to(folder))
        for folder in (self.path, *(each / self.folder_name() for each in around)):
            named = settings.value(settings.read(folder / "settings.json"), "context", "fileName")
            for name in named if isinstance(named, list) else [named]:
                if isinstance(name, str) and name.strip("./") and ".." not in name:
                    yield name.lstrip("/")


def _prompt_in(file: Path) -> str:
    content = DISK.read(file) if file.is_file() and os.access(file, os.R_OK) else None
    if not content or _PROMPT.encode() not in content:
        return ""
    from dotenv import dotenv_values

    stream = io.StringIO(os.fsdecode(content))
    return dotenv_values(stream=stream, interpolate=False).get(_PROMPT) or ""


def _prompt_files(setting: str, starts: Sequence[Path]) -> list[Path]:
    """List what the variable names from each folder. A mere switch stands for .gemini/system.md."""
    if setting.strip().lower() in ("", "0", "1", "false", "true"):
        return []
    named = os.path.expanduser(setting.strip())  # noqa: PTH111
    files = (Path(os.path.normpath(start / named)) for start in starts or [Path.home()])
    return [file for file in files if not file.is_dir()]


HOME = GeminiHome
