"""A .claude folder, and Claude Code's writing tools."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from skillgate.agents.drafts.calls import Args, objects, replacement, text
from skillgate.agents.drafts.edits import Edit, EditError, Write
from skillgate.agents.drafts.workspace import Workspace
from skillgate.agents.runtimes.claude_code import hook
from skillgate.agents.runtimes.claude_code.install import ClaudeCodeHook
from skillgate.agents.runtimes.interface import Home, Hook
from skillgate.errors import UsageError


class ClaudeCodeHome(Home):
    runtime, title = "claude-code", "Claude Code"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.folders = (self.path / "skills", self.path / "commands")
        self.settings_files = (self.path / "settings.json", self.path / "settings.local.json")

    @classmethod
    def find(cls, path: Path | None, profile: str | None) -> Self:
        if profile:
            raise UsageError("Claude Code has no profiles.", "Name its folder with --home.")
        folder = path or Path(os.environ.get(hook.VARIABLE) or hook.FOLDER).expanduser()
        if not folder.is_dir():
            raise UsageError(
                f"There is no Claude Code folder at {folder}.",
                "Name the user's or a project's .claude folder with --home.",
            )
        return cls(folder)

    @property
    def hook(self) -> Hook:
        return ClaudeCodeHook(self)

    @staticmethod
    def edits(tool: str, args: Args, cwd: str, workspace: Workspace) -> Iterator[Edit]:
        path = workspace.locate(text(args, "file_path", text(args, "notebook_path", "")), cwd)
        if tool == "Write" or (tool == "Edit" and not args.get("old_string")):
            yield Write(path, text(args, "content" if tool == "Write" else "new_string"))
        elif tool in ("Edit", "MultiEdit"):
            steps = [args] if tool == "Edit" else objects(args, "edits")
            yield from (replacement(path, step) for step in steps)
        else:
            raise EditError(f"{tool} cannot be turned into a draft. Write the whole file instead.")


HOME = ClaudeCodeHome
