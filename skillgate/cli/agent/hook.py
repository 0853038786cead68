"""skillgate agent hook. It starts on every tool call, so it imports the guard and no more."""

import argparse
import json
import os
import sys

from skillgate.agents.guard import hermes
from skillgate.agents.guard.core import Guard, unchecked
from skillgate.agents.runtimes.claude_code import hook as claude_code

_BLOCK = 2


def hook(args: argparse.Namespace) -> int:
    protocol = args.runtime
    try:
        event = json.loads(sys.stdin.buffer.read())
        # The event decides, since each adapter would pass the other's events as none of its own.
        protocol = "hermes" if event["hook_event_name"].islower() else "claude-code"
        adapter = hermes.reply if protocol == "hermes" else claude_code.reply
        runtime = args.runtime or protocol
        if reply := adapter(Guard(runtime, _home(runtime, args), sys.executable), event):
            print(json.dumps(reply))
    except Exception as error:
        # Claude Code blocks on the status and Hermes on the JSON. Anything else lets the call run.
        if protocol != "claude-code":
            print(json.dumps({"action": "block", "message": unchecked(error)}))
        print(unchecked(error), file=sys.stderr)
        return _BLOCK
    return 0


def _home(runtime: str, args: argparse.Namespace) -> str:
    variable, usual = ("HERMES_HOME", "~/.hermes")
    if runtime == "claude-code":
        variable, usual = ("CLAUDE_CONFIG_DIR", "~/.claude")
    home: str = os.path.expanduser(args.home or os.environ.get(variable) or usual)
    return home if args.profile in (None, "default") else f"{home}/profiles/{args.profile}"
