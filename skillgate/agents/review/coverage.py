"""What an agent loads that its guard does not cover."""

import json
import os
import shlex
from collections.abc import Iterator
from contextlib import suppress

from skillgate.agents.enforce.opening import read_ledger
from skillgate.agents.runtimes.interface import Check, Home
from skillgate.core.errors import SkillgateError

NOT_GUARDED = "not guarded"
_IN_EVERY_RUNTIME = (
    "your own edit to instructions or to a hook, which is used at once and then reported",
    "what Git or another program writes in the middle of a turn, until the guard's next check",
)


def checks(home: Home) -> Iterator[Check]:
    """Give a problem for what loads and could be guarded, and a warning for what could not."""
    if waiting := _not_adopted(home):
        detail = "These steer the agent too, and are guarded once they are adopted:"
        empty = {str(place.path) for place in home.places if not place.is_present()}
        is_loaded = any(os.path.exists(path) for path in waiting if path not in empty)  # noqa: PTH110
        fix = f"Run `{home.install_command}`."
        yield Check(NOT_GUARDED, "problem" if is_loaded else "warning", detail, fix, waiting)
    if left_out := tuple(map(str, home.left_out())):
        missing = [path for path in home.projects_here() if path not in home.projects]
        projects = [word for path in missing for word in ("--project", str(path))]
        if missing:
            fix = f"To guard this project, run `{home.install_command} {shlex.join(projects)}`."
        else:
            fix = f"To guard your own folder, run `{install_command(home.runtime)}`."
        detail = f"{home.title} loads these, and they are not guarded:"
        yield Check(NOT_GUARDED, "problem", detail, fix, left_out)
    gaps, accepted = dict.fromkeys(home.gaps()), _accepted(home)
    if open_gaps := [gap for gap in gaps if gap.name not in accepted]:
        names = dict.fromkeys((*accepted, *(gap.name for gap in open_gaps)))
        fix = (
            "Take them out of the agent's settings. To accept them as they are, write "
            f"`accept_unguarded = {json.dumps(list(names), ensure_ascii=False)}` under [agent] in "
            f"{home.state / 'policy.toml'}, and approve that."
        )
        detail = f"{home.title} loads these, and no signature can cover them:"
        yield Check(NOT_GUARDED, "problem", detail, fix, tuple(g.description for g in open_gaps))
    known = (f"{gap.description}, as the policy accepts" for gap in gaps if gap.name in accepted)
    loaded = (*known, *home.unguarded(), *_IN_EVERY_RUNTIME)
    detail = f"{home.title} loads these, and the guard cannot hold them:"
    yield Check(NOT_GUARDED, "warning", detail, "Review these another way.", loaded)


def install_command(runtime: str) -> str:
    return f"skillgate agent --runtime {runtime} install"


def _not_adopted(home: Home) -> tuple[str, ...]:
    with suppress(SkillgateError):  # the ledger's own check reports it
        places = map(home.place, read_ledger(home).records.unadopted)
        return tuple(str(place) for place in places)
    return ()


def _accepted(home: Home) -> tuple[str, ...]:
    with suppress(SkillgateError):  # the ledger's own check reports it
        return read_ledger(home).authority.policy.agent.accept_unguarded
    return ()
