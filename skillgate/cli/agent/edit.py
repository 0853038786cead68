"""skillgate agent edit"""

import argparse
import os
import shlex
import subprocess
from pathlib import Path

from skillgate.agents.review import editing
from skillgate.cli import deciding, options
from skillgate.cli.agent import choosing, decisions
from skillgate.cli.messages import on_terminal, say
from skillgate.cli.status import Done, Result
from skillgate.core.approval.desk import Choice
from skillgate.core.errors import UsageError
from skillgate.core.model import Decision


def edit_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="SKILL_OR_ID")
    parser.add_argument("--file", metavar="PATH", help="a file of the skill (default: SKILL.md)")
    options.add_key(parser)
    parser.add_argument("--note", metavar="TEXT", default="", help="kept with the approval")


def edit(args: argparse.Namespace) -> Result:
    home, key = choosing.active(args), choosing.key(args)
    edited = editing.edit(home, args.name, args.file, key.public, _run_editor)
    if edited.case is None:
        say(f"{edited.change.unit.path} is as it was signed. Nothing was changed.")
        return Done()
    if on_terminal():
        return Done(decisions.ask([edited.case], key, args))
    # With no terminal to show the change on, the editor has shown one file of it.
    if edited.unseen:
        others = ", ".join(edited.unseen)
        say(f"Kept as draft {edited.change.id}, unsigned: it also changes {others}.")
        return Done(passed=False)
    deciding.sign([Choice(edited.case, Decision.APPROVE)], key, args.note)
    return Done()


def _run_editor(file: Path) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    if status := subprocess.run(f"{editor} {shlex.quote(str(file))}", shell=True).returncode:
        raise UsageError(f"The editor, {editor}, exited with {status}.", "Nothing was changed.")
