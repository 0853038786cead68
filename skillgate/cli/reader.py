"""skillgate reader, and the options that choose a reader for one run.

The choice comes from a flag, the environment or the user's own file, and never from a repository.
"""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from skillgate.analysis.reader.choice import (
    AGENTS,
    OFF,
    Choice,
    is_address,
    load,
    save,
    settings_file,
)
from skillgate.cli import output
from skillgate.cli.messages import say, say_json, warn
from skillgate.cli.status import Done
from skillgate.core.errors import UsageError

if TYPE_CHECKING:
    from skillgate.analysis.reader.question import Model
    from skillgate.analysis.reader.reviewed import Reviewed
    from skillgate.core.model import Report

Reading = Callable[["Report"], "Report"]
_WHO = f"{', '.join(AGENTS)}, an OpenAI-compatible address, or {OFF}"
_FOLDER_ARGUMENTS = ("old", "new", "folder")  # of `diff` and `updates`


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("reader", nargs="?", metavar="READER", help=f"{_WHO} (default: show it)")
    parser.add_argument(
        "--reader-model",
        metavar="NAME",
        default="",
        help="needed with an address; an agent has its own",
    )
    parser.add_argument("--format", choices=("text", "json"), default="text")


def run(args: argparse.Namespace) -> Done:
    path = settings_file()
    if args.reader is None and args.reader_model:
        raise UsageError("A model was given, but no reader.", f"Name {_WHO}.")
    if args.reader == OFF:
        save(path, Choice(OFF))
    elif args.reader is not None:
        if _reviewed(args).holds(path):
            raise UsageError(
                f"{path} is inside this checkout, where it would not count.",
                "Set XDG_CONFIG_HOME to a folder outside it.",
            )
        choice = Choice(args.reader, args.reader_model).checked()
        _model(choice, args)  # A choice that cannot work is refused now, and not at each check.
        save(path, choice)
    saved = _saved(args)
    if args.format == "json":
        reader, model = saved or (None, None)
        say_json(reader=reader, model=model or None, file=str(path))
    elif saved:
        say(
            f"Your reader is {' with the model '.join(filter(None, saved))}, as {path} says.",
            "It is sent the changed prose of each held change, with secrets masked.",
            "`--reader off` switches it off for one run, and `skillgate reader off` for good.",
        )
    else:
        say(f"You have chosen no reader. To choose one, run `skillgate reader {AGENTS[0]}`.")
    if os.environ.get("SKILLGATE_READER_URL"):
        warn("SKILLGATE_READER_URL is set, and comes before this choice.")
    return Done()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("a model's opinion of the prose")
    group.add_argument(
        "--reader",
        metavar="READER",
        help=f"{_WHO} (default: SKILLGATE_READER_URL, then your choice in `skillgate reader`; "
        "an address's key is SKILLGATE_READER_KEY)",
    )
    group.add_argument(
        "--reader-model",
        metavar="NAME",
        help="(default: an agent's own model, or SKILLGATE_READER_MODEL for an address)",
    )


def chosen(args: argparse.Namespace, *, uses_saved: bool = True) -> Reading:
    """Return the function that adds a model's opinions to a report. It may add none."""
    choice = _choice(args, uses_saved) if "reader" in args else None
    if choice is None:
        return lambda report: report
    from skillgate.analysis.reader.opinions import Reader

    reader = Reader(_model(choice, args))

    def read(report: "Report") -> "Report":
        with output.progress(f"Asking {choice.model or choice.reader}"):
            return reader.read(report)

    return read


def _choice(args: argparse.Namespace, uses_saved: bool) -> Choice | None:
    reader = _address_in_environment() if args.reader is None else args.reader
    model = args.reader_model
    if reader is None:
        saved = _saved(args) if uses_saved else None
        return saved and Choice(saved.reader, model or saved.model)
    if reader in (OFF, ""):
        return None
    if not model and reader not in AGENTS:
        model = os.environ.get("SKILLGATE_READER_MODEL")
    return Choice(reader, model or "").checked()


def _address_in_environment() -> str | None:
    """Return SKILLGATE_READER_URL. It cannot name an agent, which would spend the user's login."""
    address = os.environ.get("SKILLGATE_READER_URL") or None
    if address and address != OFF and not is_address(address):
        raise UsageError(
            "SKILLGATE_READER_URL is not an http or https address.",
            "Correct it or unset it. To ask an agent, use --reader or `skillgate reader`.",
        )
    return address


def _saved(args: argparse.Namespace) -> Choice | None:
    path = settings_file()
    if not os.path.lexists(path):
        return None
    if _reviewed(args).holds(path):
        warn(f"{path} is inside what is under review, so it chooses no reader.")
        return None
    return load(path)


def _model(choice: Choice, args: argparse.Namespace) -> "Model":
    if choice.reader in AGENTS:
        from skillgate.analysis.reader.programs import PROGRAMS

        return PROGRAMS[choice.reader](choice.model, _reviewed(args))
    from skillgate.analysis.reader.endpoint import Endpoint

    return Endpoint(choice.reader, choice.model, os.environ.get("SKILLGATE_READER_KEY", "").strip())


def _reviewed(args: argparse.Namespace) -> "Reviewed":
    from skillgate.analysis.reader.reviewed import Reviewed

    return Reviewed(Path(given) for name in _FOLDER_ARGUMENTS if (given := vars(args).get(name)))
