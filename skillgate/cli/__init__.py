"""The command line. Each command is a module with `configure(parser)` and `run(args)`.

`run` returns a result, and status.py turns that into the exit status.
"""

import argparse
import gc
import os
import sys
from collections.abc import Container
from importlib import import_module

from skillgate import __version__
from skillgate.cli import status
from skillgate.core.errors import SkillgateError

COMMANDS = {
    "scan": "list what the skills on this machine, or in a folder, archive or Git URL, can do",
    "demo": "watch the gate hold, sign and pass a change to the sample skills",
    "init": "set up the gate in a skills repository",
    "forge": "check the set-up on GitHub, Gitea or Forgejo, or record its reviews",
    "reviewer": "add, remove or list reviewers, or make a key",
    "check": "report on a proposed change, and hold it unless it is signed",
    "sign": "approve or reject held changes",
    "revoke": "take an approval back, or lift a revocation",
    "serve": "review branches in a browser, and sign with a passkey",
    "trust": "count another repository's reviews for the skills that are copied from it",
    "diff": "report on the differences between two folders, archives or Git URLs",
    "updates": "review what installers would install now, before they do",
    "audit": "say whether everything that landed on a branch was signed",
    "inventory": "list what each skill can do, and who approved it",
    "log": "list who signed what",
    "reader": "choose the agent or model that gives a second opinion of changed prose",
    "rules": "explain the rules behind findings",
    "agent": "guard the skills of a running agent",
    "memory": "check what an agent's memory holds",
    "completion": "print a script that completes these commands in your shell",
    "action": "run as a step of the action on GitHub, Gitea or Forgejo",
}
_ON_HISTORY = ("audit", "inventory", "log", "revoke", "trust")  # Their modules are in history/.
_GUIDE = """\
skillgate shows what an AI agent's skills can do, and holds a change until a reviewer signs it.

Start here. These need no key and no set-up:
  skillgate scan            see what the skills on this machine can do
  skillgate scan SOURCE     look at a folder, archive or Git URL before you install it
  skillgate diff OLD NEW    see what a new version can do that the old one could not
  skillgate updates         see what your installers would bring, before they do
  skillgate demo            watch the gate hold, sign and pass a change

Then hold each change until it is signed:
  skillgate agent install   guard Hermes, Claude Code, Codex or Gemini CLI
  skillgate init            gate a repository of skills

`skillgate --help` lists every command.
"""


def main(argv: list[str] | None = None) -> int:
    """Run a command. Whatever goes wrong, the status is 2: never a pass, and never a plain hold."""
    if argv is not None:
        return _run(argv)
    # A run makes millions of objects and few cycles, and what is left at exit needs no sweep.
    gc.set_threshold(200_000)
    exit_status = _run(sys.argv[1:])
    gc.freeze()
    return exit_status


def _run(argv: list[str]) -> int:
    try:
        if not argv:
            print(_GUIDE, end="", flush=True)
            return status.PASS
        args = parser_for(argv[:1]).parse_args(argv)
        result = args.run(args)
        sys.stdout.flush()
        sys.stderr.flush()
        return status.of(result)
    except SkillgateError as error:
        _complain(error.cause, error.cure)
    except KeyboardInterrupt:
        _complain("Interrupted.")
    except BrokenPipeError:
        # Python flushes once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        if os.environ.get("SKILLGATE_DEBUG"):
            import traceback

            traceback.print_exc()
        _complain(
            f"Stopped by an unexpected {type(error).__name__}: {error}",
            "Nothing was passed. Set SKILLGATE_DEBUG=1 to see where, and report it.",
        )
    return status.COULD_NOT_RUN


def parser_for(names: Container[str]) -> argparse.ArgumentParser:
    """Return the parser of the commands with these names, which are imported.

    If none is a command's name, it lists them all without their options.
    """
    parser = argparse.ArgumentParser(
        prog="skillgate",
        description="See what a change lets a skill do, and hold it until a reviewer signs.",
        epilog="Exit status: 0 pass, 1 hold, 2 could not run.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"skillgate {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in [name for name in COMMANDS if name in names] or COMMANDS:
        summary = COMMANDS[name]
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name in names:
            package = f"{__name__}.history" if name in _ON_HISTORY else __name__
            module = import_module(f"{package}.{name}")
            module.configure(command)
            command.set_defaults(run=module.run)
    return parser


def _complain(*sentences: str) -> None:
    try:
        from skillgate.cli.messages import warn

        warn(f"error: {sentences[0]}", *sentences[1:])
    except Exception:  # Standard error is closed or full, and only the status can tell.
        sys.stderr = None
