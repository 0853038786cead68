"""Whether a home is really guarded, and the fix for each thing that is not so."""

import json
import os
import pwd
import re
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from skillgate.agents import runtimes
from skillgate.agents.enforce import sharing
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.enforce.opening import opened
from skillgate.agents.hook import protocols
from skillgate.agents.hook.guard import Guard, UnansweredError
from skillgate.agents.ledger.storage import is_installed
from skillgate.agents.review import coverage, notify, open_keys
from skillgate.agents.review.selection import Selection
from skillgate.agents.review.sources import freshness
from skillgate.agents.runtimes.interface import Check, Home
from skillgate.core.errors import FileError, SkillgateError
from skillgate.core.text import some


class Examined(NamedTuple):
    profile: str | None
    path: Path | None
    checks: list[Check]


class Examination(NamedTuple):
    title: str  # of the runtime
    active: Home | None  # None if it could not be found or read
    homes: list[Examined]

    @property
    def passed(self) -> bool:
        return all(check.state != "problem" for home in self.homes for check in home.checks)


def examine_all(selection: Selection) -> Examination:
    """Examine each selected home. One that cannot be read is a problem, and not an error."""
    runtime, path = selection.meant()
    kind = runtimes.home_type(runtime)
    try:
        active = selection.active()
    except FileError as error:
        return Examination(kind.title, None, [_unreadable(selection.profile, path, error)])
    homes = [Examined(active.profile, active.path, [*examine(active), *other_agents(active)])]
    for other in selection.other_profiles(active):
        try:
            home = kind(other)
            homes.append(Examined(home.profile, other, examine(home)))
        except FileError as error:
            homes.append(_unreadable(other.name, other, error))
    homes += (Examined(None, each.path, examine(each)) for each in selection.other_runtimes(active))
    return Examination(kind.title, active, homes)


def _unreadable(profile: str | None, path: Path | None, error: FileError) -> Examined:
    return Examined(profile, path, [Check("home", "problem", error.cause, error.cure)])


def examine(home: Home) -> list[Check]:
    """Check one home, whether or not it is guarded. This changes nothing."""
    checks = [*home.checks(), *_guard(home), *limits(home)]
    if is_installed(home.path):
        try:
            with opened(home, read_only=True) as gate:
                checks += (*_folders(gate), *_ledger(gate))
        except SkillgateError as error:
            checks.append(Check("ledger", "problem", error.cause, error.cure))
    return checks


def limits(home: Home) -> Iterator[Check]:
    """Give a problem for what loads and is not guarded, and a warning of the limits of hooks."""
    if is_installed(home.path):
        yield from coverage.checks(home)
    if (version := home.version()) and _numbers(version) > _numbers(home.tested):
        yield Check(
            "version",
            "warning",
            f"{home.title} {version} is newer than {home.tested}, the last that was tested. "
            "It may write or load in ways that the guard does not see.",
            "Upgrade skillgate, and check that an edit to a skill is still held.",
        )


def other_agents(home: Home) -> Iterator[Check]:
    """Name each other agent of this user's that has no guard."""
    for name in protocols.NAMES:
        path = Path(protocols.usual_home(name))
        if name != home.runtime and path.is_dir() and not _has_ledger(path):
            detail = f"{runtimes.home_type(name).title} is here too, at {path}, and is not guarded."
            yield Check(
                "other agent", "warning", detail, f"Run `{coverage.install_command(name)}`."
            )


def _has_ledger(path: Path) -> bool:
    return any(map(is_installed, (path, *path.glob("profiles/*"))))


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]


def undeclared_in(home: Home) -> str:
    """Return what `undeclared` says of a home, or nothing if it is not guarded."""
    if not is_installed(home.path):
        return ""
    with opened(home, read_only=True) as gate:
        return undeclared(gate)


def undeclared(gate: Gate) -> str:
    """Return what to say of packages that were installed in a skill, if any were."""
    if not (paths := gate.survey.installed):
        return ""
    listed = json.dumps(
        [*gate.ledger.authority.policy.agent.state_paths, *paths], ensure_ascii=False
    )
    return (
        f"Nobody has reviewed the packages in {some(paths)}. They are left alone. To accept that, "
        f"write `state_paths = {listed}` under [agent] in {gate.home.state / 'policy.toml'}, "
        "and approve it."
    )


def _folders(gate: Gate) -> Iterator[Check]:
    for shared, owner in gate.records.shared.items():
        yield Check("shared", "ok", f"{shared} is guarded by the ledger of {owner}.")
    for folder, other in sharing.unsettled(gate):
        yield Check(
            "skills",
            "problem",
            f"{folder} is guarded from {other.path} too, and each would revert the other.",
            f"Run `{gate.home.install_command}`. It needs the same reviewers in both homes.",
        )
    if advice := undeclared(gate):
        yield Check("state", "warning", advice)


def _guard(home: Home) -> list[Check]:
    installed = is_installed(home.path)
    faults = list(home.hook.faults()) if installed else ["skillgate is not installed here."]
    try:
        if not faults:
            Guard(home.runtime, str(home.path), home.hook.python()).ask("ping")
            faults = list(home.hook.trial())
        if not faults:
            return [Check("guard", "ok", "It is enabled and answers.")]
    except UnansweredError as error:
        cause = str(error).rstrip(".")
        faults = [f"It is enabled but does not answer, so it blocks calls near a skill: {cause}."]
    return [Check("guard", "problem", fault, f"Run `{home.install_command}`.") for fault in faults]


def _ledger(gate: Gate) -> Iterator[Check]:
    yield _reviewer_list(gate.home, gate.records.reviewers_file)
    yield from open_keys.checks(gate.ledger)
    yield from freshness.checks(gate.home, gate.ledger)
    for path, problem in gate.survey.problems.items():
        yield Check("skills", "problem", f"{path}: {problem}", "Correct that.")
    for file in gate.ledger.damaged():
        fix = f"Run `{gate.home.install_command}`."
        yield Check("ledger", "problem", f"The signed copy of {file.path} is damaged.", fix)
    if not gate.ledger.authority.policy.agent.notify:
        fix = f"Set `notify` under [agent] in {gate.home.state / 'policy.toml'}, and approve that."
        yield Check("notify", "warning", "Nobody is told of held changes.", fix)
    elif failures := [event for event in gate.records.events[-20:] if event.event == notify.FAILED]:
        detail = f"The command failed at {failures[-1].time}: {failures[-1].note}."
        yield Check("notify", "warning", detail, "Try the command by hand.")
    else:
        yield Check("notify", "ok", "A command runs for each new held change.")


def _reviewer_list(home: Home, elsewhere: str | None) -> Check:
    """Check whether the agent, running as the owner of its home, could edit the reviewers."""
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
