"""skillgate agent hook. It starts on every tool call, so it imports the guard and no more."""

import argparse
import json
import os
import sys

from skillgate.agents import runtimes
from skillgate.agents.hook.guard import Guard, unchecked

_BLOCK = 2


def hook(args: argparse.Namespace) -> int:
    protocol = args.runtime or runtimes.NAMES[0]
    try:
        event = json.loads(sys.stdin.buffer.read())
        # A command may name the wrong runtime, or none, and would then pass every event.
        event_name = event["hook_event_name"]
        protocol = next(
            n for n in (protocol, *runtimes.NAMES) if runtimes.hook(n).speaks(event_name)
        )
        guard = Guard(protocol, _home(args.runtime or protocol, args), sys.executable)
        guard.session = str(event.get("session_id") or "")
        if reply := runtimes.hook(protocol).reply(guard, event):
            print(json.dumps(reply))
    except Exception as error:
        if reply := runtimes.hook(protocol).refusal(unchecked(error)):
            print(json.dumps(reply))
        print(unchecked(error), file=sys.stderr)
        return _BLOCK
    return 0


def _home(runtime: str, args: argparse.Namespace) -> str:
    home: str = os.path.expanduser(args.home or runtimes.usual_home(runtime))
    return home if args.profile in (None, "default") else f"{home}/profiles/{args.profile}"
