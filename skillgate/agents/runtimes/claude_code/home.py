"""A .claude folder, of the user or of a project, and Claude Code's writing tools."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from skillgate.agents.ledger.storage import is_installed
from skillgate.agents.runtimes.calls import Args, objects, replacement, text
from skillgate.agents.runtimes.claude_code import plugins
from skillgate.agents.runtimes.claude_code.install import LOCAL, SHARED, ClaudeCodeHooks
from skillgate.agents.runtimes.coding import checkout, servers, settings
from skillgate.agents.runtimes.coding.home import CodingHome, Layout, replacing
from skillgate.agents.runtimes.coding.servers import Server
from skillgate.agents.runtimes.coding.steering import Steering
from skillgate.agents.runtimes.edits import Edit, EditError, Write
from skillgate.agents.runtimes.interface import Gap, Part, Skills
from skillgate.agents.runtimes.memory import Memory
from skillgate.core.files import DISK

_STATE = ".claude.json"
# What Claude Code saves in the local settings as a person answers it. None names code or text that
# is not guarded in its own place.
_SAVED_BY_THE_PROGRAM = (
    "$schema", "disabledMcpjsonServers", "enableAllProjectMcpServers", "enabledMcpjsonServers",
    "model", "outputStyle", "permissions", "prefersReducedMotion", "sandbox", "skillOverrides",
    "spinnerTipsEnabled",
)  # fmt: skip


class ClaudeCodeHome(CodingHome):
    runtime, title, tested = "claude-code", "Claude Code", "2.1.358"
    program, package = "claude", "@anthropic-ai/claude-code"
    own = Layout(
        skills=("skills", "commands"),
        held=("agents", "output-styles", "workflows"),
        hand_edited=("CLAUDE.md", "rules"),
        settings=(SHARED, LOCAL),
        memory=("agent-memory", "agent-memory-local"),
    )
    only_here = Layout(settings=plugins.LISTS, memory=("projects/*/memory",))
    in_project = Layout(hand_edited=("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".mcp.json"))
    command_keys = ("hooks", "statusLine", "fileSuggestion", "apiKeyHelper")
    above_project = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/rules")

    def __init__(self, path: Path, projects: Sequence[Path] | None = None) -> None:
        super().__init__(path, projects)
        installed = plugins.Plugins(self.path)
        self.places += tuple(installed.places())
        self.aliases = installed.names()
        self.memory = Memory((*self.memory.folders, *self._moved_memory()))

    def _moved_memory(self) -> Iterator[Path]:
        """Give each folder that a setting names for Claude Code's own notes."""
        for file in (file for file in self.settings_files if file.name in (SHARED, LOCAL)):
            named = settings.value(settings.read(file), "autoMemoryDirectory")
            if isinstance(named, str) and named.startswith(("/", "~/")):
                folder = self.user / named.removeprefix("~/")
                # Otherwise every file of the user's would count as memory.
                if not self.user.resolve().is_relative_to(folder.resolve()):
                    yield folder

    @property
    def hook(self) -> ClaudeCodeHooks:
        return ClaudeCodeHooks(self)

    @staticmethod
    def edits(tool: str, args: Args, cwd: str, skills: Skills) -> Iterator[Edit]:
        path = skills.locate(text(args, "file_path", text(args, "notebook_path", "")), cwd)
        if tool == "Write":
            yield Write(path, text(args, "content"))
        elif tool == "Edit":
            yield replacing(path, args)
        elif tool == "MultiEdit":
            yield from (replacement(path, step) for step in objects(args, "edits"))
        else:
            raise EditError(f"{tool} cannot be turned into a draft. Write the whole file instead.")

    def unguarded(self) -> Iterator[str]:
        yield from super().unguarded()
        yield "everything, under --bare or CLAUDE_CODE_SIMPLE, which run no hooks"

    def sandbox_cure(self, arguments: Sequence[str]) -> str | None:
        here = Path.cwd() / self.folder_name()
        layers = [settings.read(f) for f in (self.path / SHARED, here / SHARED, here / LOCAL)]
        for named in settings.given(arguments, "--settings"):
            is_json = named.lstrip().startswith("{")
            with suppress(ValueError):
                layers.append(settings.parse(named) if is_json else settings.read(Path(named)))
        choices = (settings.value(layer, "sandbox", "enabled") for layer in reversed(layers))
        if not next((choice for choice in choices if choice is not None), False):
            return None
        return """start it with `--settings '{"sandbox": {"enabled": false}}'`"""

    def reads_again(self, path: str) -> bool:
        return any(self.place(path).is_relative_to(folder.resolve()) for folder in self.folders)

    def gaps(self) -> Iterator[Gap]:
        yield from super().gaps()
        yield from servers.gaps(plugins.Plugins(self.path).servers(self.user), self.loaded())

    def _guarded_part(self, file: Path) -> Part | None:
        """Leave Claude Code its own keys in the local settings.

        One that Git tracks is reviewed with its branch, and so as a whole, once it has other keys.
        """
        if file.name != LOCAL:
            return None
        part = Steering(
            _SAVED_BY_THE_PROGRAM, self.path == file.parent or is_installed(file.parent)
        )
        is_steering = file.is_file() and part.of(DISK.read(file) or b"")
        return None if is_steering and checkout.git(file.parent, "ls-files", "--", LOCAL) else part

    def _servers(self, tops: Sequence[Path]) -> Iterator[Server]:
        for top in tops:
            shared = settings.read(top / ".mcp.json").get(self.servers_key)
            yield from servers.named_in(shared, top / ".mcp.json", [top], self.user)
        # The file lies beside the usual folder, and inside any other.
        for file in () if self.is_project else (self.user / _STATE, self.path / _STATE):
            stored = settings.read(file)
            yield from servers.named_in(
                stored.get(self.servers_key), file, self.checkouts, self.user
            )
            for top in tops:
                local = settings.value(stored, "projects", str(top), self.servers_key)
                yield from servers.named_in(local, file, [top], self.user)

    def _belongs_to_project(self) -> bool:
        return any((top / ".git").exists() for top in checkout.around(self.path.parent))


HOME = ClaudeCodeHome
