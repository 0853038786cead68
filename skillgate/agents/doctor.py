"""Whether a home is really guarded, and the fix for each thing that is not so."""

import os
import pwd
import shlex
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from skillgate.agents import notify
from skillgate.agents.disk.survey import Survey
from skillgate.agents.guard.core import Guard, UnansweredError
from skillgate.agents.guard.watch import Watch
from skillgate.agents.ledger.guarded import is_installed, opened
from skillgate.agents.runtimes import attachment
from skillgate.agents.runtimes.interface import PLUGIN, Site
from skillgate.errors import SkillgateError
from skillgate.hermes import write_approval
from skillgate.hermes.settings import Settings
from skillgate.model import WriteApproval
from skillgate.policy.agent import AgentPolicy


@dataclass(frozen=True)
class Check:
    name: str
    state: Literal["ok", "warning", "problem"]  # only a problem makes the exit status 1
    detail: str
    fix: str = ""


def examine(site: Site) -> list[Check]:
    """It changes nothing, and works whether or not skillgate is installed in the home."""
    checks = list(_settings(site.hermes)) if site.hermes else []
    install = f"Run `{shlex.join(site.command)} install --reviewer EMAIL --key FILE`."
    if not is_installed(site.home):
        return [*checks, Check("guard", "problem", "skillgate is not installed here.", install)]
    faults = [Check("guard", "problem", fault, install) for fault in attachment.of(site).faults()]
    checks += faults or [_answers(site, install)]
    checks += shared_folders(site)
    try:
        checks += _ledger(site)
    except SkillgateError as error:
        checks.append(Check("ledger", "problem", error.cause, error.cure))
    return checks


def shared_folders(site: Site) -> Iterator[Check]:
    """Folders that another profile guards too. Each ledger would revert the other's approvals."""
    others = [home for home in site.other_homes() if (home / PLUGIN).is_dir()]
    roots = Survey(site, AgentPolicy(), None).roots if others else []
    for home in others:
        try:
            theirs = [Path(root) for root in Watch(str(home)).roots]
        except (OSError, ValueError, KeyError, TypeError):
            continue  # that guard has not run yet, and doctor checks it by itself
        for root in roots:
            if any(root.is_relative_to(other) or other.is_relative_to(root) for other in theirs):
                yield Check(
                    "skills",
                    "problem",
                    f"{root} is guarded from {home}, and two profiles that guard one folder "
                    "revert each other's approvals.",
                    "Give this profile its own copy, in place of the link or the entry in "
                    "skills.external_dirs.",
                )


def skills_approval(site: Site, *, required: bool = False) -> WriteApproval:
    if site.hermes:
        return write_approval.of(site.hermes, "skills", required=required)
    return WriteApproval("not_checked", "", "It is a setting of Hermes, and this is Claude Code.")


def _settings(settings: Settings) -> Iterator[Check]:
    skills, memory = (write_approval.of(settings, name) for name in ("skills", "memory"))
    on = skills.state == "on"
    yield Check("skills.write_approval", "ok" if on else "problem", skills.reason, skills.fix)
    on = memory.state == "on"
    yield Check("memory.write_approval", "ok" if on else "warning", memory.reason, memory.fix)
    if not settings.inline_shell:
        yield Check("skills.inline_shell", "ok", "It is off: loading a skill runs nothing.")
        return
    setting = settings.get("skills.inline_shell")
    trap = ' Any text counts as on, even "false".' if isinstance(setting.value, str) else ""
    yield Check(
        "skills.inline_shell",
        "warning",
        f"It is on: !`command` in a skill runs when it loads, and no hook sees that.{trap}",
        f"Write `inline_shell: false`, without quotes, at {setting.source}.",
    )


def _answers(site: Site, install: str) -> Check:
    try:
        Guard(site.runtime, str(site.home), attachment.of(site).python()).ask("ping")
    except UnansweredError as error:
        detail = f"It is enabled but does not answer, so it blocks calls near a skill: {error}"
        return Check("guard", "problem", detail.rstrip(".") + ".", install)
    return Check("guard", "ok", "It is enabled and answers.")


def _ledger(site: Site) -> list[Check]:
    with opened(site, read_only=True) as gate:
        checks = [_reviewer_list(site, gate.ledger.reviewers_file)]
        for path, problem in gate.survey.problems.items():
            checks.append(Check("skills", "problem", f"{path}: {problem}", "Correct that."))
        events = gate.ledger.events
        if not gate.authority.policy.agent.notify:
            fix = f"Set `notify` under [agent] in {site.state / 'policy.toml'}, and approve that."
            checks.append(Check("notify", "warning", "Nobody is told of held changes.", fix))
        elif failure := next((e for e in events[-20:][::-1] if e.event == notify.FAILED), None):
            detail = f"The command failed at {failure.time}: {failure.note}."
            checks.append(Check("notify", "warning", detail, "Try the command by hand."))
        else:
            checks.append(Check("notify", "ok", "A command runs for each new held change."))
    return checks


def _reviewer_list(site: Site, elsewhere: str | None) -> Check:
    """The agent is taken to run as the owner of its home."""
    listed, user = Path(elsewhere or site.state / "allowed_signers"), site.home.stat().st_uid
    places = {place for path in (listed, listed.resolve()) for place in (path, *path.parents)}
    if elsewhere and not any(_may_write(user, place) for place in places):
        return Check("reviewers", "ok", f"The agent's user cannot edit {listed}.")
    return Check(
        "reviewers",
        "warning",
        f"The agent's user can edit {listed}. The guard blocks only direct attempts.",
        "Run the agent as an ordinary user, keep the list in a folder that root owns, and "
        "install with --reviewers FILE.",
    )


def _may_write(user: int, place: Path) -> bool:
    status = place.stat()
    if user in (0, status.st_uid):
        return True
    if status.st_mode & stat.S_ISVTX and place.is_dir():
        return False  # only its owner can replace an entry of such a folder
    try:
        account = pwd.getpwuid(user)
        groups = os.getgrouplist(account.pw_name, account.pw_gid)
    except KeyError:
        groups = [status.st_gid]
    return bool(status.st_mode & (stat.S_IWOTH | (stat.S_IWGRP if status.st_gid in groups else 0)))
