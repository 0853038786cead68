"""One agent home, as its runtime lays it out."""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from skillgate.agents.guard.watch import STATE_FOLDER
from skillgate.errors import UsageError
from skillgate.hermes import environment, settings
from skillgate.hermes import home as hermes_home
from skillgate.hermes.files import DISK
from skillgate.hermes.settings import Settings
from skillgate.model import File, Snapshot, Unit, UnitType
from skillgate.text import decode_name, encode_name

Runtime = Literal["hermes", "claude-code"]

PLUGIN = "plugins/skillgate"
SOUL = Unit(UnitType.SUPPORT, "SOUL.md")
CRON = Unit(UnitType.SUPPORT, "cron")

_EXTERNAL = "external"
# What Hermes itself keeps at the top of its skills folder.
_BOOKKEEPING = (
    ".archive", ".bundled_manifest*", ".curator_*", ".hub", ".restore-backups", ".usage*",
)  # fmt: skip
# Hermes 0.19.0 writes this SOUL.md when it first starts, which is no change of the user's.
_DEFAULT_SOUL_SHA256 = "2765a846e1bb371d78d3b93b403dfb0f8d1ba1a9895edb5f608367abfe81194d"
_CRON_INSTRUCTIONS = ("name", "skill", "skills", "script", "no_agent", "deliver", "prompt")


@dataclass(frozen=True)
class Site:
    runtime: Runtime
    home: Path  # with its links resolved
    profile: str | None
    folders: tuple[Path, ...]  # where skills load from; new skills go in the first
    settings_files: tuple[Path, ...]  # these can switch the gate off
    bookkeeping: tuple[str, ...] = ()
    hermes: Settings | None = None

    @classmethod
    def at(cls, runtime: str, home: Path, environ: Mapping[str, str] = os.environ) -> Self:
        """Exactly this home, whichever profile is active."""
        home = home.resolve()
        if runtime == "claude-code":
            files = (home / "settings.json", home / "settings.local.json")
            return cls("claude-code", home, None, (home / "skills", home / "commands"), files)
        profile = home.name if home.parent.name == "profiles" else hermes_home.DEFAULT_PROFILE
        variables = environment.effective(home, {**environ, "HERMES_HOME": str(home)}, DISK)
        top = hermes_home.root(home, environ).resolve()
        loaded = settings.load(hermes_home.Home(home, top, profile, variables))
        return cls(
            "hermes",
            home,
            profile,
            folders=(home / "skills", *loaded.external_dirs),
            settings_files=(
                *(home / name for name in ("config.yaml", ".env", ".op.env")),
                top / "active_profile",
            ),
            bookkeeping=_BOOKKEEPING,
            hermes=loaded,
        )

    @property
    def state(self) -> Path:
        return self.home / STATE_FOLDER

    @property
    def command(self) -> tuple[str, ...]:
        """The start of a command line that acts on this home."""
        if self.runtime == "claude-code":
            return ("skillgate", "agent", "--runtime", self.runtime, "--home", str(self.home))
        assert self.hermes and self.profile
        top = self.hermes.home.root
        usual = top == hermes_home.root(None, os.environ).resolve()
        alone = len(hermes_home.profiles(top)) == 1
        return (
            *("skillgate", "agent"),
            *(() if usual else ("--home", str(top))),
            *(() if alone else ("--profile", self.profile)),
        )

    def other_homes(self) -> list[Path]:
        """The other profiles of the same Hermes installation."""
        if self.hermes is None:
            return []
        top = self.hermes.home.root
        homes = [top, *(top / "profiles" / name for name in hermes_home.profiles(top)[1:])]
        return [home.resolve() for home in homes if home.resolve() != self.home]

    def name(self, place: Path | str) -> str:
        """What the ledger calls a place: its path from the home, or else external/FULL/PATH."""
        full = os.fspath(place)
        inside = full.removeprefix(f"{self.home}/")
        if inside == full or inside.partition("/")[0] == _EXTERNAL:
            inside = _EXTERNAL + full
        return decode_name(os.fsencode(inside))

    def place(self, name: str) -> Path:
        """The inverse of `name`."""
        first, _, rest = os.fsdecode(encode_name(name)).partition("/")
        return Path("/", rest) if first == _EXTERNAL else self.home / first / rest

    def standing_instructions(self) -> dict[Unit, Snapshot]:
        """What steers the agent besides skills. Changes to these are reported, never undone."""
        if self.hermes is None:
            return {}
        text = DISK.read(self.home / SOUL.path)
        soul = [] if text is None else [File.of(SOUL.path, text)]
        return {
            SOUL: Snapshot.of("", (file for file in soul if file.sha256 != _DEFAULT_SOUL_SHA256)),
            CRON: Snapshot.of(CRON.path, _cron_prompts(self.home / "cron" / "jobs.json")),
        }


def find(runtime: str, home: Path | None, profile: str | None) -> Site:
    """The home that the runtime would use."""
    if runtime == "hermes":
        return Site.at(runtime, hermes_home.locate(home, profile).path)
    if profile:
        raise UsageError("Claude Code has no profiles.", "Name its folder with --home.")
    folder = home or Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    if not folder.is_dir():
        raise UsageError(
            f"There is no Claude Code folder at {folder}.",
            "Name the user's or a project's .claude folder with --home.",
        )
    return Site.at(runtime, folder)


def read_text(path: Path) -> str:
    return (DISK.read(path) or b"").decode()


def _cron_prompts(path: Path) -> Iterator[File]:
    """One text for each job, without the run times and counters that change by themselves."""
    content = DISK.read(path) or b"[]"
    try:
        stored = json.loads(content, strict=False)
        jobs = stored["jobs"] if isinstance(stored, dict) else stored
        texts: dict[str, str] = {}
        for job in jobs:
            name = "".join(c if c.isalnum() else "-" for c in str(job.get("id")))
            lines = (f"{key}: {job[key]}\n" for key in _CRON_INSTRUCTIONS if job.get(key))
            texts[name] = texts.get(name, "") + "".join(lines)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        yield File.of(f"{CRON.path}/{path.name}", content)
        return
    for name, text in texts.items():
        yield File.of(f"{CRON.path}/{name}.md", text.encode(errors="backslashreplace"))
