"""Whether a home is really guarded, and the fix for each thing that is not so."""

import os
import pwd
import stat
from collections.abc import Iterator
from pathlib import Path

from skillgate.agents import notify
from skillgate.agents.disk.survey import Survey
from skillgate.agents.guard.core import Guard, UnansweredError
from skillgate.agents.guard.watch import Watch
from skillgate.agents.ledger.guarded import Gate, is_installed, opened
from skillgate.agents.runtimes.interface import Check, Home
from skillgate.errors import SkillgateError
from skillgate.policy.agent import AgentPolicy


def examine(home: Home) -> list[Check]:
    """It changes nothing, and works whether or not skillgate is installed in the home."""
    checks = [*home.checks(), *_guard(home)]
    if is_installed(home.path):
        checks += shared_folders(home)
        try:
            with opened(home, read_only=True) as gate:
                checks += _ledger(gate)
        except SkillgateError as error:
            checks.append(Check("ledger", "problem", error.cause, error.cure))
    return checks


def shared_folders(home: Home) -> Iterator[Check]:
    """Folders that another profile guards too. Each ledger would revert the other's approvals."""
    others = [
        other for other in home.other_homes() if any((other / p).is_dir() for p in home.plugins)
    ]
    roots = Survey(home, AgentPolicy(), None).roots if others else []
    for path in others:
        try:
            theirs = [Path(root) for root in Watch(str(path)).roots]
        except (OSError, ValueError, KeyError, TypeError):
            continue  # that guard has not run yet, and doctor checks it by itself
        for root in roots:
            if any(root.is_relative_to(other) or other.is_relative_to(root) for other in theirs):
                yield Check(
                    "skills",
                    "problem",
                    f"{root} is guarded from {path}, and two profiles that guard one folder "
                    "revert each other's approvals.",
                    "Give this profile its own copy, in place of the link or the entry in "
                    "skills.external_dirs.",
                )


def _guard(home: Home) -> list[Check]:
    installed = is_installed(home.path)
    faults = list(home.hook.faults()) if installed else ["skillgate is not installed here."]
    try:
        if not faults:
            Guard(home.runtime, str(home.path), home.hook.python()).ask("ping")
            return [Check("guard", "ok", "It is enabled and answers.")]
    except UnansweredError as error:
        cause = str(error).rstrip(".")
        faults = [f"It is enabled but does not answer, so it blocks calls near a skill: {cause}."]
    return [Check("guard", "problem", fault, f"Run `{home.install_command}`.") for fault in faults]


def _ledger(gate: Gate) -> Iterator[Check]:
    yield _reviewer_list(gate.home, gate.ledger.reviewers_file)
    for path, problem in gate.survey.problems.items():
        yield Check("skills", "problem", f"{path}: {problem}", "Correct that.")
    for file in gate.damaged():
        fix = f"Run `{gate.home.install_command}`."
        yield Check("ledger", "problem", f"The signed copy of {file.path} is damaged.", fix)
    if not gate.authority.policy.agent.notify:
        fix = f"Set `notify` under [agent] in {gate.home.state / 'policy.toml'}, and approve that."
        yield Check("notify", "warning", "Nobody is told of held changes.", fix)
    elif failures := [event for event in gate.ledger.events[-20:] if event.event == notify.FAILED]:
        detail = f"The command failed at {failures[-1].time}: {failures[-1].note}."
        yield Check("notify", "warning", detail, "Try the command by hand.")
    else:
        yield Check("notify", "ok", "A command runs for each new held change.")


def _reviewer_list(home: Home, elsewhere: str | None) -> Check:
    """The agent is taken to run as the owner of its home."""
    listed, user = Path(elsewhere or home.state / "allowed_signers"), home.path.stat().st_uid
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
