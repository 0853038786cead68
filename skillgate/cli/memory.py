"""skillgate memory"""

import argparse
import os
import sys
import time
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path

from skillgate.agents.guard.watch import STATE_FOLDER
from skillgate.cli import HOLD, PASS, output
from skillgate.errors import UsageError
from skillgate.hermes import settings
from skillgate.hermes.files import DISK
from skillgate.hermes.home import Home, locate
from skillgate.memory import store, wording
from skillgate.memory.check.files import check
from skillgate.memory.persistence import evidence, sheet
from skillgate.memory.topology import topology
from skillgate.memory.trace.phrase import Phrase
from skillgate.memory.trace.surfaces import trace
from skillgate.policy import Policy, schema
from skillgate.policy.memory import MemoryPolicy
from skillgate.report.summary import Summary, render
from skillgate.text import decode

_FORMATS = ("text", "json", "markdown", "html")
_SIGNS_OF_A_HOME = ("config.yaml", "memories", "state.db", "profiles")
_SHEET = Path("memory-evidence.json")


def configure(parser: argparse.ArgumentParser) -> None:
    _add_home(parser, default=None)
    verbs = parser.add_subparsers(title="verbs", metavar="VERB", required=True)
    formats = (*_FORMATS, "sarif")
    _add_verb(verbs, "check", _check, "lint the curated files and pending writes", formats)
    tracing = _add_verb(verbs, "trace", _trace, "say where a fact lives, surface by surface")
    tracing.add_argument("text", metavar="TEXT", help="its wording, or - for standard input")
    _add_verb(verbs, "topology", _topology, "say which profiles share a bank or a history")

    sheets = _add_verb(verbs, "evidence", _show, "keep the sheet of a supervised persistence test")
    actions = sheets.add_subparsers(title="actions", metavar="ACTION")
    start = _add_verb(actions, "start", _start, "fix the expected entries, before the test")
    start.add_argument("--expect", required=True, metavar="TEXT", help="part of the entry to save")
    start.add_argument("--correct-to", required=True, metavar="TEXT", help="part of its correction")
    start.add_argument("--target", choices=store.FILES, default="user", help="default: user")
    start.add_argument("--revision", default="", metavar="TEXT", help="of the Hermes under test")
    record = _add_verb(actions, "record", _record, "judge a step from what is on disk now")
    record.add_argument("step", choices=[step.value for step in sheet.Step])
    show = _add_verb(actions, "show", _show, "print the sheet (the default)")
    for each in (sheets, start, record, show):
        each.add_argument(
            "--sheet",
            type=Path,
            default=argparse.SUPPRESS,
            metavar="FILE",
            help=f"default: {_SHEET}",
        )
    parser.set_defaults(format="text", output=None, also=[], sheet=_SHEET)


def run(args: argparse.Namespace) -> int:
    # Before the verb runs: `start` and `record` change the sheet, and must not then be refused.
    paths = [os.path.realpath(target.path) for target in output.files(args)]
    if os.path.realpath(args.sheet) in paths:
        raise UsageError("The report would replace the sheet.", "Write it to another file.")
    status: int = args.verb(args)
    return status


def _add_verb(
    verbs: "argparse._SubParsersAction[argparse.ArgumentParser]",
    name: str,
    verb: Callable[[argparse.Namespace], int],
    summary: str,
    formats: tuple[str, ...] = _FORMATS,
) -> argparse.ArgumentParser:
    # With no defaults of its own, a verb keeps the options that were given before it.
    unset = argparse.SUPPRESS
    parser = verbs.add_parser(name, help=summary, description=summary, allow_abbrev=False)
    parser.set_defaults(verb=verb)
    _add_home(parser, default=unset)
    parser.add_argument("--format", choices=formats, default=unset, help="default: text")
    parser.add_argument(
        "-o", "--output", type=Path, default=unset, metavar="FILE", help="write the report to FILE"
    )
    output.add_also(parser, formats, default=unset)
    return parser


def _add_home(parser: argparse.ArgumentParser, default: str | None) -> None:
    for flag, kind, name, words in (
        ("--home", Path, "DIR", "the Hermes home (default: HERMES_HOME, then ~/.hermes)"),
        ("--profile", str, "NAME", "the profile (default: the one Hermes would use)"),
        ("--policy", Path, "FILE", "a policy with a [memory] section (default: the agent gate's)"),
    ):
        parser.add_argument(flag, type=kind, default=default, metavar=name, help=words)


def _check(args: argparse.Namespace) -> int:
    home = _home(args)
    policy, source = _policy(args.policy, home)
    return _emit(wording.of_check(check(settings.load(home), policy, date.today()), source), args)


def _trace(args: argparse.Namespace) -> int:
    home = _home(args)
    # Decoded as the files are: a byte order mark left in the text would match nothing.
    text = decode(sys.stdin.buffer.read()) if args.text == "-" else args.text
    phrase = Phrase(text or "")
    with output.progress("Searching"):
        found = trace(settings.load(home), phrase, home.path / STATE_FOLDER)
    return _emit(wording.of_trace(found), args)


def _topology(args: argparse.Namespace) -> int:
    return _emit(wording.of_topology(topology(_home(args).root)), args)


def _start(args: argparse.Namespace) -> int:
    if os.path.lexists(args.sheet):
        raise UsageError(
            f"{args.sheet} exists, and a sheet's entries are fixed once.",
            "Name a new file with --sheet.",
        )
    home = _home(args)
    started = evidence.start(
        settings.load(home),
        _policy(args.policy, home)[0],
        target=args.target,
        expected=args.expect,
        corrected=args.correct_to,
        revision=args.revision,
        now=time.time(),
    )
    sheet.save(started, args.sheet)
    _emit(wording.of_sheet(started), args)
    return PASS


def _record(args: argparse.Namespace) -> int:
    kept = sheet.load(args.sheet)
    home = _home(args) if args.home or args.profile else locate(Path(kept.home), kept.profile)
    if home.path.resolve() != Path(kept.home):
        raise UsageError(
            f"This sheet is for {kept.home}, not {home.path}.", "Leave out --home and --profile."
        )
    drafts = home.path / STATE_FOLDER
    record = evidence.observe(kept, sheet.Step(args.step), settings.load(home), drafts, time.time())
    kept = kept.with_record(record)
    sheet.save(kept, args.sheet)
    _emit(wording.of_sheet(kept), args)
    return PASS if record.status is sheet.Status.PASSED else HOLD


def _show(args: argparse.Namespace) -> int:
    return _emit(wording.of_sheet(sheet.load(args.sheet)), args)


def _home(args: argparse.Namespace) -> Home:
    home = locate(args.home and args.home.expanduser().absolute(), args.profile)
    # The wrong folder would have no findings, and every fact would be absent from it.
    if not any(os.path.lexists(home.path / name) for name in _SIGNS_OF_A_HOME):
        raise UsageError(
            f"{home.path} has none of {', '.join(_SIGNS_OF_A_HOME)}.",
            "Name a Hermes home with --home.",
        )
    return home


@dataclass(frozen=True)
class _MemoryOnly:
    """A policy file for someone who runs no gate."""

    memory: MemoryPolicy


def _policy(named: Path | None, home: Home) -> tuple[MemoryPolicy, str]:
    path = named or home.path / STATE_FOLDER / "policy.toml"
    content = DISK.read(path)
    if content is None and named:
        raise UsageError(f"There is no policy at {path}.", "Check the path given to --policy.")
    if content is None:
        return MemoryPolicy(), "the defaults"
    if named and _is_memory_only(content):
        return schema.load(_MemoryOnly, content, str(path)).memory, str(path)
    return Policy.parse(content, str(path)).memory, str(path)


def _is_memory_only(content: bytes) -> bool:
    try:
        return tomllib.loads(decode(content) or "").keys().isdisjoint(("format", "id"))
    except (ValueError, RecursionError):
        return False  # whichever schema reads it reports where it is broken


def _emit(summary: Summary, args: argparse.Namespace) -> int:
    output.write(args, partial(render, summary))
    return PASS if summary.passed else HOLD
