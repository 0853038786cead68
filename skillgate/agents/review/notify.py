"""Running the policy's notify command once for each new change.

A process of its own reviews the changes and runs the commands, so neither holds up the agent.
"""

import json
import os
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from skillgate.agents import runtimes
from skillgate.agents.disk import under_seal
from skillgate.agents.enforce.opening import opened, read_ledger
from skillgate.agents.review import briefing, queue
from skillgate.agents.review.desk import HeldCase, LedgerDesk
from skillgate.agents.runtimes.interface import Home
from skillgate.core.atomic import write_file
from skillgate.core.files import DISK
from skillgate.core.text import visible

FAILED = "notify failed"
_COMMAND_SECONDS = 60
_SENTENCES = 3
SERVER_FOLDER = "serve"
_ADDRESS = f"{SERVER_FOLDER}/address.json"
_ADDRESS_FORMAT = 1


def link_to(home: Home, origin: str) -> None:
    """Have notices link to the review server at this origin, which holds no secret."""
    stored = {"format": _ADDRESS_FORMAT, "origin": origin}
    write_file(home.state / _ADDRESS, json.dumps(stored).encode(), 0o600)


def _link(home: Home, change: str) -> str:
    """Return the lasting address of a change, or "" if no server has run for this home."""
    with suppress(ValueError, KeyError, TypeError):
        stored = json.loads(DISK.read(home.state / _ADDRESS) or b"")
        if stored["format"] == _ADDRESS_FORMAT:
            return f"{stored['origin']}/change/{change}"
    return ""


def _reviewed(home: Home, ids: set[str]) -> dict[str, HeldCase]:
    def names(item: queue.Item) -> set[str]:
        return ids & {item.held.id, item.record and item.record.id}

    cases = LedgerDesk(home).cases(lambda gate: filter(names, queue.waiting(gate)))
    cases.sort(key=lambda case: case.judgement.review.severity)  # a record's worst stands for it
    return {id: case for case in cases for id in names(case.item)}


def _notice(home: Home, id: str, unit: str, case: HeldCase | None) -> dict[str, str]:
    if case is None:
        severity, said = "unknown", [f"skillgate saw a change to {briefing.code(unit)}."]
    else:
        review, name = case.judgement.review, briefing.code(briefing.skill(case))
        severity = str(review.severity)
        if case.item.in_use:
            said = [f"skillgate: {name} has changed, and is in use unreviewed ({severity})."]
        else:
            said = [f"skillgate holds a change to {name} ({severity})."]
        said += briefing.sentences(review, _SENTENCES)
    show = briefing.code(shlex.join((*home.command, "show", id)))
    link = _link(home, case.id if case else id)
    message = " ".join([*said, f"See: {show} or {link}" if link else f"See: {show}"])
    about = {"CHANGE": id, "UNIT": unit, "PROFILE": home.profile or "", "SEVERITY": severity}
    return {**about, "LINK": link, "MESSAGE": message}


def _main() -> None:
    job = json.load(sys.stdin)
    home = runtimes.home_type(job["runtime"])(Path(job["home"]))
    cases, replaced = {}, set()
    with suppress(Exception):  # a bare notice is better than none
        cases = _reviewed(home, set(job["changes"]))
        # The revision that has taken a draft's place gets a notice of its own.
        replaced = {
            h.id for h in read_ledger(home).records.held.values() if h.status == "superseded"
        }
    for id, unit in job["changes"].items():
        if id not in replaced:
            _run(job["command"], _notice(home, id, unit, cases.get(id)), home)


def _run(command: list[str], notice: dict[str, str], home: Home) -> None:
    if under_seal.VARIABLE in os.environ:
        sealer = [sys.executable, "-E", "-P", "-m", "skillgate.agents.seal.notifier"]
        command = [*sealer, str(home.path), *command]
    try:
        subprocess.run(
            command,
            input=f"{notice['MESSAGE']}\n".encode(),
            env=os.environ | {f"SKILLGATE_{key}": visible(text) for key, text in notice.items()},
            cwd=home.state,
            timeout=_COMMAND_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError) as error:
        # The error's own text would repeat the command, which may hold a token.
        why = (
            getattr(error, "strerror", None) or f"status {getattr(error, 'returncode', 'timeout')}"
        )
        with opened(home) as gate:
            gate.records.record(FAILED, notice["UNIT"], notice["CHANGE"], note=why)


if __name__ == "__main__":
    _main()
