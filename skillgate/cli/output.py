"""Where reports go: the output flags, standard output, files, and progress."""

import argparse
import codecs
import os
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TextIO

from skillgate.core.atomic import write_file
from skillgate.core.errors import StorageError, UsageError
from skillgate.core.parallel import Bystander
from skillgate.core.text import visible
from skillgate.report import FORMATS, Run, render
from skillgate.report.options import Options

if TYPE_CHECKING:
    from skillgate.core.model import Report

_QUIET_SECONDS = 1.0
_HOW_TO_SEE_ALL = "Add --whole to see it."
_BAR_CELLS = 20
_PLAIN_LINES = {"─": "-", "│": "|", "»": ">"}


class Target(NamedTuple):
    format: str
    path: Path


def add_destinations(
    parser: argparse.ArgumentParser, formats: Collection[str]
) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("output")
    group.add_argument(
        "--format",
        choices=formats,
        default="text",
        metavar="FORMAT",
        help=f"{', '.join(formats)} (default: text)",
    )
    group.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="write to FILE, not standard output"
    )
    add_also(group, formats, default=[])
    return group


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = add_destinations(parser, FORMATS)
    group.add_argument(
        "--whole",
        action="store_true",
        help="text: show long lines whole, and an edit that was signed before its base moved",
    )
    group.add_argument(
        "--report-url",
        default="",
        metavar="URL",
        help="where the whole report is kept, for Markdown and evidence sheets",
    )
    group.add_argument(
        "--operator",
        metavar="NAME",
        help="who ran the check, for evidence sheets (default: the login name)",
    )
    group.add_argument(
        "--sheet", type=Path, metavar="FILE", help="add the review to this `memory evidence` sheet"
    )


def add_also(parser: argparse._ActionsContainer, formats: Collection[str], default: object) -> None:
    def target(value: str) -> Target:
        format, _, path = value.partition("=")
        if format not in formats or not path:
            raise argparse.ArgumentTypeError(
                "expected FORMAT=FILE, such as html=report.html; "
                f"the formats are {', '.join(formats)}"
            )
        return Target(format, Path(path).expanduser())

    parser.add_argument(
        "--also",
        type=target,
        action="append",
        default=default,
        metavar="FORMAT=FILE",
        help="write another format from the same run; may be repeated",
    )


def to_stdout(args: argparse.Namespace) -> bool:
    return args.output in (None, Path("-"))


def files(args: argparse.Namespace) -> list[Target]:
    """Return the files that the output flags ask for."""
    targets = list(args.also)
    if not to_stdout(args):
        targets.insert(0, Target(args.format, args.output))
    if len({os.path.realpath(target.path) for target in targets}) < len(targets):
        raise UsageError("Two formats would be written to one file.", "Give each its own file.")
    return targets


def write(
    args: argparse.Namespace,
    rendered: Callable[..., str],
    shorter: Callable[..., str] | None = None,
) -> None:
    """Write a report wherever the flags ask.

    `rendered` takes a format, and for a terminal also `colour` and `width`. If `shorter` is
    given, it takes the place of that for text on standard output.
    """
    for target in files(args):
        with progress(f"Writing {target.path}"):
            save(target.path, rendered(target.format).encode())
    if to_stdout(args) and args.format == "text":
        as_text = shorter or rendered
        show(as_text("text", colour=wants_colour(sys.stdout), width=width_of(sys.stdout)))
    elif to_stdout(args):
        show(rendered(args.format), encoding="utf-8")


def emit(
    report: "Report", args: argparse.Namespace, fields: Mapping[str, object] | None = None
) -> "Report":
    """Write the report as the flags ask, and return it. `fields` extend the JSON."""
    whole_report = args.report_url or _complete_copy(files(args))
    run = Run(args.operator or _login_name(), datetime.now().astimezone())
    if args.sheet:
        _add_to_sheet(report, args, Options(False, None, whole_report, run, {}))
    rendered = partial(render, report, whole_report=whole_report, run=run, fields=fields)
    # A file is a record, and stays whole.
    for_the_screen = partial(rendered, how_to_see_all="" if args.whole else _HOW_TO_SEE_ALL)
    write(args, rendered, for_the_screen)
    return report


def _add_to_sheet(report: "Report", args: argparse.Namespace, options: Options) -> None:
    from skillgate.hermes.memory.persistence import sheet
    from skillgate.report.evidence import form

    refuse_to_replace(args.sheet, args)
    parts = (sheet.Part.of(*section) for section in form(report, options).sections)
    review = sheet.SkillReview(report.passed, tuple(parts), time.time())
    sheet.save(sheet.load(args.sheet).with_review(review), args.sheet)


def refuse_to_replace(sheet: Path, args: argparse.Namespace) -> None:
    if os.path.realpath(sheet) in (os.path.realpath(target.path) for target in files(args)):
        raise UsageError("The report would replace the sheet.", "Write it to another file.")


def _complete_copy(targets: list[Target]) -> str:
    """Return the most readable file of this run that holds the complete diff."""
    paths = {target.format: str(target.path) for target in targets}
    return paths.get("html") or paths.get("text") or paths.get("json") or ""


def _login_name() -> str:
    import getpass

    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return ""


def save(path: Path, content: bytes) -> None:
    try:
        # Replacing a device or a pipe, as an atomic write does, would destroy it.
        if path.parent in (Path("/dev"), Path("/dev/fd")) or path.is_fifo():
            path.write_bytes(content)
        elif path.is_dir():
            raise StorageError(f"{path} is a folder.", "Name a file to write the report to.")
        else:
            write_file(path, content)
    except OSError as error:
        raise StorageError(
            f"Could not write {path}: {error.strerror}.", "Name another file."
        ) from error


def wants_colour(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    if os.environ.get("FORCE_COLOR", "0") not in ("", "0"):
        return True
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def size_of(terminal: TextIO) -> os.terminal_size:
    try:
        columns, rows = os.get_terminal_size(terminal.fileno())
    except (OSError, ValueError):
        columns = rows = 0
    return os.terminal_size((columns or 80, rows or 24))


def width_of(stream: TextIO) -> int | None:
    """Return a terminal's columns, or None for a pipe, whose lines stay whole for grep."""
    return size_of(stream).columns if stream.isatty() else None


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    characters = error.object[error.start : error.end]
    return "".join(_PLAIN_LINES.get(c) or f"<U+{ord(c):04X}>" for c in characters), error.end


codecs.register_error("skillgate-spell-out", _spell_out)


def show(text: str, encoding: str | None = None) -> None:
    """Write to standard output. A character that the locale lacks is spelt out as <U+XXXX>."""
    stream = sys.stdout
    encoding = encoding or stream.encoding or "utf-8"
    content = text.encode(encoding, "skillgate-spell-out")
    try:
        stream.flush()
        if hasattr(stream, "buffer"):
            stream.buffer.write(content)
        else:
            stream.write(content.decode(encoding))
        stream.flush()
    except OSError as error:
        # Otherwise Python's own flush at exit fails too, and changes the exit status.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if not isinstance(error, BrokenPipeError):  # `| head` has read all that it wants
            raise StorageError(
                f"Could not write the report: {error.strerror}.", "Send it somewhere else."
            ) from error


class Bar:
    """A message for `progress` that shows how much of some work is done."""

    def __init__(self, message: str) -> None:
        self._text = message

    def __str__(self) -> str:
        return self._text

    def move(self, message: str, done: int = 0, total: int = 0) -> None:
        if not total:
            self._text = message
            return
        filled = "#" * (_BAR_CELLS * done // total)
        self._text = f"[{filled:<{_BAR_CELLS}}] {done}/{total} {message}"


@contextmanager
def progress(message: object) -> Iterator[None]:
    """Show the message and the time taken on standard error, if a terminal is kept waiting.

    The message is turned into text anew each second, so it may be a `Bar`.
    """
    stream = sys.stderr
    if not stream.isatty() or os.environ.get("TERM") == "dumb":
        yield
        return
    done = threading.Event()
    ticker = Bystander(target=_tick, args=(stream, message, done), daemon=True)
    ticker.start()
    try:
        yield
    finally:
        done.set()
        ticker.join()


def _tick(stream: TextIO, message: object, done: threading.Event) -> None:
    started, line = time.monotonic(), ""
    with suppress(OSError):
        while not done.wait(_QUIET_SECONDS):
            text = f"{visible(str(message))} ({time.monotonic() - started:.0f} s)"
            line = text.ljust(len(line))[: size_of(stream).columns - 1]
            print(f"\r{line}", end="", file=stream, flush=True)
        if line:
            print(f"\r{' ' * len(line)}\r", end="", file=stream, flush=True)
