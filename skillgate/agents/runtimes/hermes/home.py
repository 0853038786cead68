"""A Hermes home: its folders, profiles, standing instructions and own queue."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Self

from skillgate.agents.ledger.units import CRON, SOUL
from skillgate.agents.runtimes.coding import checkout, imports, scripts, servers
from skillgate.agents.runtimes.coding.settings import values
from skillgate.agents.runtimes.hermes import standing, tools
from skillgate.agents.runtimes.interface import WRITTEN_BESIDE_CODE, Check, Gap, Hook, Place
from skillgate.agents.runtimes.memory import APPROVED, Memory
from skillgate.agents.runtimes.projects import HomeWithProjects
from skillgate.core.files import DISK, children
from skillgate.core.model import EnvironmentCheck, Snapshot, Unit
from skillgate.core.policy import Policy
from skillgate.hermes import environment, pending, settings, version
from skillgate.hermes import home as hermes_home
from skillgate.hermes.diagnosis import diagnose, repeated_key

# What Hermes itself keeps at the top of its skills folder.
_BOOKKEEPING = (
    ".archive", ".bundled_manifest*", ".curator_*", ".hub", ".locks", ".restore-backups",
    ".sync_*", ".termux_bundled_sync_stamp", ".usage*",
)  # fmt: skip
# Hermes's default time limits on a plugin. The guard answers within them.
_LIMITS = {"plugins.load_timeout_seconds": 10, "plugins.hook_callback_timeout": 30}
# Other agents have a config.yaml or a SOUL.md too, so neither is enough by itself.
_SIGNS = (
    ("config.yaml", "SOUL.md"),
    ("config.yaml", "memories"),
    ("hermes-agent",),
    ("pending/skills",),
    ("skills/.bundled_manifest",),
    ("skillgate/ledger.json", "plugins/skillgate"),
)
# The instructions that Hermes reads from the folder where it works, and from those that it visits.
_CONTEXT = (
    ".hermes.md", "HERMES.md", "AGENTS.md", "agents.md", "CLAUDE.md", "claude.md", ".cursorrules",
)  # fmt: skip
_CURSOR_RULES = ".cursor/rules"

# The locks, backups and half-written files that Hermes keeps beside its memory.
_BESIDE_MEMORY = r"(MEMORY|USER)\.md\.(lock|bak.*)|\.mem_.*\.tmp"


class HermesHome(HomeWithProjects):
    runtime, title, bookkeeping, plugins = "hermes", "Hermes", _BOOKKEEPING, ("plugins/skillgate",)
    program, tested, staging_tools = "hermes", version.TESTED, ("skill_manage",)
    written_if_absent = (SOUL.path,)

    def __init__(self, path: Path, projects: Sequence[Path] | None = None) -> None:
        super().__init__(path, projects)
        self._find_folders(_CONTEXT)
        path = self.path
        self.profile = path.name if path.parent.name == "profiles" else hermes_home.DEFAULT_PROFILE
        variables = environment.effective(path, os.environ, DISK)
        self._top = hermes_home.root(path, os.environ).resolve()
        self.settings = settings.load(hermes_home.Home(path, self._top, self.profile, variables))
        self.folders = self.settings.skill_folders
        bundles = Path(variables.get("HERMES_BUNDLES_DIR") or "skill-bundles")
        self.places = (
            Place(path / bundles.expanduser()),  # a bundle takes over /NAME from a skill
            Place(path / "hooks", depth=1),  # the gateway imports these as it starts
            Place(path / "scripts"),  # cron runs these
            Place(path / APPROVED),
            Place(path / SOUL.path, hand_edited=True, is_link_held=True),
            *(Place(file, hand_edited=True, is_new=True) for file in self._prefills(variables)),
            *self._other_plugins(),
            *(Place(file, hand_edited=True, is_new=True) for file in self._scripts()),
        )
        context = _context_files(self.tops)
        if self.unlisted:
            listed = _context_files([top for top in self.tops if top not in self.unlisted])
            always = (*self.folders, *(place.path for place in self.places), *listed)
            needless = self._set_apart(context, always)
            context = [file for file in context if file not in needless]
        self.places += tuple(Place(file, hand_edited=True) for file in context)
        self.memory = Memory((path / "memories",), "\n§\n", bookkeeping=_BESIDE_MEMORY)
        self.inputs += (path / standing.JOBS, path / "plugins")
        own = (path / name for name in ("config.yaml", ".env", ".op.env"))
        self.settings_files = (*own, self._top / "active_profile")
        self.queue_folders = (pending.folder(path),)

    def _prefills(self, variables: Mapping[str, str]) -> Iterator[Path]:
        """Give the files whose messages Hermes may put before each conversation."""
        keys = ("prefill_messages_file", "agent.prefill_messages_file")
        names = [self.settings.get(key).value for key in keys]
        for name in (variables.get("HERMES_PREFILL_MESSAGES_FILE"), *names):
            if isinstance(name, str) and name.strip():
                file = self.path / Path(name.strip()).expanduser()
                if not file.is_dir():
                    yield file

    def _servers(self) -> Iterator[servers.Server]:
        table = self.settings.get("mcp_servers").value
        return servers.named_in(table, self.path / "config.yaml", self.checkouts, Path.home())

    def _scripts(self) -> list[Path]:
        """List the scripts of the servers, hooks and quick commands, with what they import."""
        tables = [self.settings.get(key).value for key in ("hooks", "quick_commands")]
        found = [script for server in self._servers() for script in server.scripts]
        for command in values(tables, "command"):
            found += scripts.found(command, self.checkouts, Path.home())
        ours = (self.path, Path.home(), *self.checkouts)
        return imports.with_imports(found, self.checkouts, Path.home(), ours)

    def _other_plugins(self) -> Iterator[Place]:
        """Give each plugin but the guard. As with a hook's script, a person may update one."""
        for folder in children(self.path / "plugins"):
            if folder.is_dir() and folder.name not in (Path(self.plugins[0]).name, "__pycache__"):
                yield Place(
                    folder, 0, hand_edited=True, bookkeeping=WRITTEN_BESIDE_CODE, is_new=True
                )

    def projects_here(self) -> list[Path]:
        """List the projects of the present folder, and of the one that the settings name."""
        starts = [Path.cwd()]
        named = self.settings.get("terminal.cwd").value
        if isinstance(named, str) and Path(named).expanduser().is_absolute():
            starts.append(Path(named).expanduser().resolve())
        folders = dict.fromkeys(top for start in starts for top in checkout.around(start))
        return [top for top in folders if not self._is_reached(top) and _has_context(top)]

    def left_out(self) -> Iterator[Path]:
        whole = self.with_projects([*self.projects, *self.projects_here()])
        held = _context_files(self.tops)
        return (file for file in _context_files(whole.tops) if file not in held and file.exists())

    def _checkout_of(self, path: str) -> Path | None:
        """Return the project of a context file. A skill loads wherever Hermes works."""
        is_context = any(map(self.place(path).is_relative_to, _context_files(self.tops)))
        return super()._checkout_of(path) if is_context else None

    @classmethod
    def find(cls, path: Path | None, profile: str | None) -> Self:
        return cls(hermes_home.locate(path, profile).path)

    @classmethod
    def has_signs(cls, path: Path) -> bool:
        top = hermes_home.root(path.resolve(), os.environ)
        return any(
            all((folder / name).exists() for name in names)
            for folder in (path, top)
            for names in _SIGNS
        )

    @property
    def hook(self) -> Hook:
        from skillgate.agents.runtimes.hermes.install import HermesPlugin

        return HermesPlugin(self.settings, self.path / self.plugins[0])

    edits = staticmethod(tools.edits)

    @property
    def command(self) -> tuple[str, ...]:
        usual = self._top == hermes_home.root(None, os.environ).resolve()
        return (
            *("skillgate", "agent"),
            *(() if usual or self.has_signs(self._top) else ("--runtime", self.runtime)),
            *(() if usual else ("--home", str(self._top))),
            *(("--profile", str(self.profile)) if self.other_homes() else ()),
        )

    @property
    def new_skills(self) -> Path:
        return self.settings.create_dir or self.folders[0]

    def other_homes(self) -> list[Path]:
        top = self._top
        homes = [top, *(top / "profiles" / name for name in hermes_home.profiles(top)[1:])]
        return [home.resolve() for home in homes if home.resolve() != self.path]

    def others_settings(self) -> list[Path]:
        names = ("config.yaml", ".env", "skills", "skill-bundles", "hooks", "scripts", SOUL.path)
        return [home / name for home in self.other_homes() for name in names]

    def standing_instructions(self) -> dict[Unit, Snapshot]:
        return standing.read(self.path)

    def newly_guarded(self) -> list[Path]:
        new = super().newly_guarded()
        if standing.read(self.path)[CRON].files:
            new.append(self.path / CRON.path)
        if (self.path / SOUL.path).is_symlink():
            new.append(self.path / SOUL.path)
        return new

    def is_default(self, state: Snapshot) -> bool:
        return standing.is_default_soul(state)

    def pause_jobs(self, signed: Snapshot) -> None:
        standing.pause(self.path, signed)

    def unsigned_job(self, signed: Snapshot, called: str) -> str | None:
        return standing.unsigned(self.path, signed, called)

    def gaps(self) -> Iterator[Gap]:
        guarded, config = [place.path for place in self.places], self.path / "config.yaml"
        yield from servers.gaps(self._servers(), guarded)
        hooks = self.settings.get("hooks").value
        yield from servers.hook_gaps(hooks, config, self.checkouts, Path.home(), guarded)
        if provider := self.settings.get("memory.provider").value:
            yield Gap(f"memory:{provider}", f"what the memory provider {provider} keeps")
        for project in self.settings.projects:
            if not project.is_absolute():
                skills = f"the skills of the trusted project {project}, since its path is relative"
                yield Gap(f"project:{project}", skills)

    def unguarded(self) -> Iterator[str]:
        yield "plain facts in memories/"
        yield "a changed plugin, hook or server, whose code can run beside the guard at the start"
        for key in ("hooks", "mcp_servers", "quick_commands"):
            if self.settings.get(key).written:
                yield f"the commands of `{key}` in config.yaml, and the packages that they use"

    def version(self) -> str | None:
        return self.settings.installed.version

    def staged(self) -> Sequence[pending.Record]:
        return pending.read(self.path)

    def environment(self, *, required: bool = False) -> tuple[EnvironmentCheck, ...]:
        return (diagnose(self.settings, "skills", required=required).as_check(),)

    def memory_refusal(self, args: Mapping[str, object], policy: Policy) -> str | None:
        from skillgate.hermes.memory.guard import refusal

        return refusal(args, policy)

    def memory_writes(self, args: Mapping[str, object]) -> list[tuple[Path, str, str]]:
        from skillgate.hermes.memory.guard import stored

        return [(self.path / file, text, old) for file, text, old in stored(args)]

    def checks(self) -> Iterator[Check]:
        skills, memory = (diagnose(self.settings, name) for name in ("skills", "memory"))
        on = skills.state == "on"
        yield Check("skills.write_approval", "ok" if on else "problem", skills.reason, skills.fix)
        on = memory.state == "on"
        yield Check("memory.write_approval", "ok" if on else "warning", memory.reason, memory.fix)
        yield from self._newer_settings()
        if not self.settings.inline_shell:
            yield Check("skills.inline_shell", "ok", "It is off: loading a skill runs nothing.")
            return
        setting = self.settings.get("skills.inline_shell")
        trap = ' Any text counts as on, even "false".' if isinstance(setting.value, str) else ""
        yield Check(
            "skills.inline_shell",
            "warning",
            f"It is on: !`command` in a skill runs when it loads, and no hook sees that.{trap}",
            f"Write `inline_shell: false`, without quotes, at {setting.source}.",
        )

    def _newer_settings(self) -> Iterator[Check]:
        """Check the settings that Hermes 0.19.0 ignores, and a later one does not."""
        if not self.settings.installed.strict_yaml and (repeat := repeated_key(self.settings.own)):
            yield Check("config.yaml", "warning", repeat.reason, repeat.fix)
        for name, usual in _LIMITS.items():
            limit = self.settings.get(name)
            if isinstance(limit.value, int | float) and 0 < limit.value < usual:
                detail = "Hermes may give up on the guard before it has answered."
                yield Check(name, "warning", detail, f"Make it {usual} or more at {limit.source}.")
        isolation = self.settings.get("plugins.isolation")
        if str(isolation.value).strip().lower() == "host":
            yield Check(
                "plugins.isolation",
                "warning",
                "The guard cannot see the terminal's last `cd`, so a write by a relative path is "
                "undone and not blocked. An approved skill is listed only after a restart.",
                f"Make it `in_process` at {isolation.source}, if you can.",
            )


def _context_files(tops: Sequence[Path]) -> list[Path]:
    return [top / name for top in tops for name in (*_CONTEXT, _CURSOR_RULES)]


def _has_context(folder: Path) -> bool:
    has_own = any((folder / name).exists() for name in (*_CONTEXT, _CURSOR_RULES))
    # Further down, a name in lower case is more often a page of a manual.
    usual_names = [name for name in _CONTEXT if name not in ("agents.md", "claude.md")]
    return has_own or checkout.has_nested(folder, usual_names)


HOME = HermesHome
