"""A Hermes home: its folders, profiles, standing instructions and own queue."""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

from skillgate.agents.ledger.records import CRON, SOUL
from skillgate.agents.runtimes.hermes import tools
from skillgate.agents.runtimes.interface import Check, Home, Hook
from skillgate.hermes import environment, pending, settings
from skillgate.hermes import home as hermes_home
from skillgate.hermes.diagnosis import diagnose
from skillgate.hermes.files import DISK
from skillgate.model import File, Snapshot, Unit, WriteApproval

# What Hermes itself keeps at the top of its skills folder.
_BOOKKEEPING = (
    ".archive", ".bundled_manifest*", ".curator_*", ".hub", ".restore-backups", ".usage*",
)  # fmt: skip
# Hermes 0.19.0 writes this SOUL.md when it first starts, which is no change of the user's.
_DEFAULT_SOUL_SHA256 = "2765a846e1bb371d78d3b93b403dfb0f8d1ba1a9895edb5f608367abfe81194d"
_CRON_INSTRUCTIONS = ("name", "skill", "skills", "script", "no_agent", "deliver", "prompt")


class HermesHome(Home):
    runtime, title, bookkeeping, plugins = "hermes", "Hermes", _BOOKKEEPING, ("plugins/skillgate",)

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        path = self.path
        self.profile = path.name if path.parent.name == "profiles" else hermes_home.DEFAULT_PROFILE
        variables = environment.effective(path, os.environ, DISK)
        self._top = hermes_home.root(path, os.environ).resolve()
        self.settings = settings.load(hermes_home.Home(path, self._top, self.profile, variables))
        self.folders = (path / "skills", *self.settings.external_dirs)
        own = (path / name for name in ("config.yaml", ".env", ".op.env"))
        self.settings_files = (*own, self._top / "active_profile")
        self.queue_folders = (pending.folder(path),)

    @classmethod
    def find(cls, path: Path | None, profile: str | None) -> Self:
        return cls(hermes_home.locate(path, profile).path)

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
            *(() if usual else ("--home", str(self._top))),
            *(("--profile", str(self.profile)) if self.other_homes() else ()),
        )

    def other_homes(self) -> list[Path]:
        top = self._top
        homes = [top, *(top / "profiles" / name for name in hermes_home.profiles(top)[1:])]
        return [home.resolve() for home in homes if home.resolve() != self.path]

    def others_settings(self) -> list[Path]:
        return [home / n for home in self.other_homes() for n in ("config.yaml", ".env", "skills")]

    def standing_instructions(self) -> dict[Unit, Snapshot]:
        text = DISK.read(self.path / SOUL.path)
        soul = [] if text is None else [File.of(SOUL.path, text)]
        return {
            SOUL: Snapshot.of("", (file for file in soul if file.sha256 != _DEFAULT_SOUL_SHA256)),
            CRON: Snapshot.of(CRON.path, _cron_prompts(self.path / "cron" / "jobs.json")),
        }

    def staged(self) -> Sequence[pending.Record]:
        return pending.read(self.path)

    def write_approval(self, *, required: bool = False) -> WriteApproval:
        return diagnose(self.settings, "skills", required=required)

    def checks(self) -> Iterator[Check]:
        skills, memory = (diagnose(self.settings, name) for name in ("skills", "memory"))
        on = skills.state == "on"
        yield Check("skills.write_approval", "ok" if on else "problem", skills.reason, skills.fix)
        on = memory.state == "on"
        yield Check("memory.write_approval", "ok" if on else "warning", memory.reason, memory.fix)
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


HOME = HermesHome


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
