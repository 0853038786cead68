"""The program that the hook starts: a request as JSON in, and an action with a message out.

Here the trusted code is given its runtime, its analyser and its check of memory. Installed guards
start this module by its name, so the name must not change.
"""

import json
import sys
from pathlib import Path

from skillgate.agents import runtimes
from skillgate.agents.enforce import answering
from skillgate.agents.enforce.answers.question import Request
from skillgate.agents.hook.answer import Answer
from skillgate.agents.hook.guard import REINSTALL, REQUEST_FORMAT
from skillgate.agents.hook.watch import STATE_FOLDER
from skillgate.agents.ledger.storage import runtime_of
from skillgate.analysis.analyser import ANALYSER
from skillgate.core.errors import SkillgateError, UsageError


def _needs_review(entry: str) -> bool:
    from skillgate.hermes.memory.guard import needs_review  # Most questions are not about memory.

    return needs_review(entry)


def answer(request: Request) -> Answer:
    if request.get("format") != REQUEST_FORMAT:
        raise UsageError("The guard is from another version of skillgate.", REINSTALL)
    runtime, path = request["runtime"], Path(request["home"])
    if (guarded_for := runtime_of(path / STATE_FOLDER)) not in (None, runtime):
        raise UsageError(f"{path} is guarded for {guarded_for}, not for {runtime}.", REINSTALL)
    return answering.answer(runtimes.home_type(runtime)(path), request, ANALYSER, _needs_review)


if __name__ == "__main__":
    try:
        given = answer(json.load(sys.stdin.buffer))
        print(json.dumps({"action": given.action, "message": given.message}))
    except SkillgateError as error:
        # The agent reads this. Most cures are for a person, and one is to move the ledger away.
        sys.exit(str(error) if error.cure == REINSTALL else error.cause)
