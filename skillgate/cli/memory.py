"""skillgate memory"""

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from datetime import date
from functools import partial
from pathlib import Path

from skillgate.agents.hook.watch import STATE_FOLDER
from skillgate.cli import output
from skillgate.cli.messages import warn
from skillgate.cli.status import Result
from skillgate.core.errors import UsageError
from skillgate.core.files import DISK
from skillgate.core.model import File
from skillgate.core.text import decode
from skillgate.hermes import settings
from skillgate.hermes.home import Home, locate
from skillgate.hermes.memory import store, wording
from skillgate.hermes.memory.check.files import check
from skillgate.hermes.memory.persistence import keeping, sheet
from skillgate.hermes.memory.persistence.form import form
from skillgate.hermes.memory.policy import GuardPolicy, PolicyChooser
from skillgate.hermes.memory.topology import topology
from skillgate.hermes.memory.trace.phrase import Phrase
from skillgate.hermes.memory.trace.surfaces import trace
from skillgate.report.html.sheet import page as as_html
from skillgate.report.markdown.sheet import page as as_markdown
from skillgate.report.summary import Summary, render
from skillgate.report.text.sheet import page as as_text

_FORMATS = ("text", "json", "markdown", "html")
_SIGNS_OF_A_HOME = ("config.yaml", "memories", "state.db", "profiles")
_SHEET = Path("memory-evidence.json")
_STATED = {
    "operator": "who runs the test",
    "reviewer": "who checks it",
    "documentation": "the version of Hermes's documentation that the test follows",
    "input": "the fictional input",
    "authorised_by": "who allowed the entry to be saved",
    "location": "where further evidence is kept",
    "note": "anything else",
    "next_action": "what may be done once nothing is open",
}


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
    record.add_argument("--expected-output", metavar="TEXT", help="of the new conversation")
    record.add_argument("--judged", choices=("right", "wrong"), help="the reviewer's word on it")
    note = _add_verb(actions, "note", _note, "add what only the operator knows")
    for each in (start, note):
        for about, words in _STATED.items():
            each.add_argument(f"--{about.replace('_', '-')}", metavar="TEXT", help=words)
        each.add_argument(
            "--surface",
            nargs=3,
            action="append",
            default=[],
            metavar=("NAME", "OWNER", "EXPIRY"),
            help="who keeps a surface, and how it expires",
        )
    show = _add_verb(actions, "show", _show, "print the sheet (the default)")
    for each in (sheets, start, record, note, show):
        each.add_argument(
            "--sheet",
            type=Path,
            default=argparse.SUPPRESS,
            metavar="FILE",
            help=f"default: {_SHEET}",
        )
    parser.set_defaults(format="text", output=None, also=[], sheet=_SHEET)


def run(args: argparse.Namespace) -> object:
    # Before the verb runs: `start` and `record` change the sheet, and must not then be refused.
    output.refuse_to_replace(args.sheet, args)
    return args.verb(args)


def _add_verb(
    verbs: "argparse._SubParsersAction[argparse.ArgumentParser]",
    name: str,
    verb: Callable[[argparse.Namespace], object],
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
        ("--policy", Path, "FILE", "a policy with a [memory] section (default: the approved one)"),
    ):
        parser.add_argument(flag, type=kind, default=default, metavar=name, help=words)


def _check(args: argparse.Namespace) -> Result:
    home = _home(args)
    chosen = _policies(args).for_home(home.path)
    checked = check(settings.load(home), chosen.policy, date.today())
    return _emit(wording.of_check(checked, chosen), args)


def _trace(args: argparse.Namespace) -> Result:
    home = _home(args)
    # Decoded as the files are: a byte order mark left in the text would match nothing.
    text = decode(sys.stdin.buffer.read()) if args.text == "-" else args.text
    phrase = Phrase(text or "")
    with output.progress("Searching"):
        found = trace(settings.load(home), phrase, home.path / STATE_FOLDER)
    return _emit(wording.of_trace(found), args)


def _topology(args: argparse.Namespace) -> Result:
    return _emit(wording.of_topology(topology(_home(args).root)), args)


def _start(args: argparse.Namespace) -> Result:
    saved = keeping.start(
        args.sheet,
        _home(args),
        _policies(args),
        _statements(args),
        target=args.target,
        expected=args.expect,
        corrected=args.correct_to,
        revision=args.revision,
    )
    return _emit_saved(saved, args)


def _statements(args: argparse.Namespace) -> Iterator[tuple[str, str]]:
    yield from ((about, getattr(args, about) or "") for about in _STATED)
    for name, owner, expiry in args.surface:
        yield f"surface.{name}", f"Owner: {owner}. Expires: {expiry}."


def _note(args: argparse.Namespace) -> Result:
    return _emit_saved(keeping.note(args.sheet, _policies(args), _statements(args)), args)


def _record(args: argparse.Namespace) -> Result:
    saved = keeping.record(
        args.sheet,
        sheet.Step(args.step),
        _policies(args),
        home=_home(args) if args.home or args.profile else None,
        state_folder=STATE_FOLDER,
        expected_output=args.expected_output or "",
        judged=args.judged or "",
    )
    return _emit_saved(saved, args)


def _show(args: argparse.Namespace) -> Result:
    kept = sheet.load(args.sheet)
    output.write(args, partial(_rendered, kept, None))
    return kept


def _emit_saved(saved: keeping.Saved, args: argparse.Namespace) -> Result:
    for notice in saved.notices:
        warn(notice)
    output.write(args, partial(_rendered, saved.sheet, saved.step))
    return saved


def _rendered(
    kept: sheet.Sheet,
    step: sheet.Step | None,
    format: str,
    colour: bool = False,
    width: int | None = None,
) -> str:
    """Render a sheet. As text, only the step that was just recorded is shown, if there is one."""
    if format == "json":
        return render(wording.of_sheet(kept), format)
    if format == "text":
        return as_text(form(kept, step), colour, width)
    return (as_html if format == "html" else as_markdown)(form(kept))


def _home(args: argparse.Namespace) -> Home:
    home = locate(args.home and args.home.expanduser().absolute(), args.profile)
    # The wrong folder would have no findings, and every fact would be absent from it.
    if not any(os.path.lexists(home.path / name) for name in _SIGNS_OF_A_HOME):
        raise UsageError(
            f"{home.path} has none of {', '.join(_SIGNS_OF_A_HOME)}.",
            "Name a Hermes home with --home.",
        )
    return home


def _policies(args: argparse.Namespace) -> PolicyChooser:
    return PolicyChooser(args.policy, _guard_policy)


def _guard_policy(home: Path) -> GuardPolicy:
    """Read a home's approved policy from its ledger, without writing anything there."""
    from skillgate.agents import runtimes
    from skillgate.agents.enforce.opening import read_ledger
    from skillgate.agents.ledger import storage
    from skillgate.agents.ledger.units import POLICY

    path = home / STATE_FOLDER / "policy.toml"
    if not storage.is_installed(home):
        return GuardPolicy(path)
    ledger = read_ledger(runtimes.home_type("hermes")(home))
    on_disk = File.of(path.name, DISK.read(path) or b"")
    is_edited = on_disk.sha256 != ledger.signed(POLICY).by_name[path.name].sha256
    return GuardPolicy(path, ledger.authority.policy.memory, is_edited)


def _emit(summary: Summary, args: argparse.Namespace) -> Result:
    output.write(args, partial(render, summary))
    return summary
