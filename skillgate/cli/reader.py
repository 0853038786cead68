"""Choosing a reader: by flag or environment, and never by a repository's files."""

import argparse
import os
import re
from collections.abc import Callable
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from skillgate.cli import output
from skillgate.core.errors import UsageError

if TYPE_CHECKING:
    from skillgate.core.model import Report

_ADDRESS = r"https?://(?:[\w.-]+|\[[\da-f:]+\])(?::\d{1,5})?(?:/\S*)?"
Reading = Callable[["Report"], "Report"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("a model's opinion of the prose")
    group.add_argument(
        "--reader",
        metavar="URL",
        default=os.environ.get("SKILLGATE_READER_URL"),
        help="an OpenAI-compatible address, such as http://localhost:11434/v1 "
        "(default: SKILLGATE_READER_URL; the key is SKILLGATE_READER_KEY)",
    )
    group.add_argument(
        "--reader-model",
        metavar="NAME",
        default=os.environ.get("SKILLGATE_READER_MODEL"),
        help="(default: SKILLGATE_READER_MODEL)",
    )


def chosen(args: argparse.Namespace) -> Reading:
    """Return the function that adds a model's opinions to a report. It may add none."""
    if not getattr(args, "reader", None):
        return lambda report: report
    if not (_is_address(args.reader) and args.reader_model):
        raise UsageError(
            "A reader needs an http or https address, and a model.",
            "For example: --reader http://localhost:11434/v1 --reader-model NAME",
        )
    from skillgate.analysis.reader.endpoint import Endpoint
    from skillgate.analysis.reader.opinions import Reader

    key = os.environ.get("SKILLGATE_READER_KEY", "").strip()
    reader = Reader(args.reader_model, Endpoint(args.reader, args.reader_model, key).ask)

    def read(report: "Report") -> "Report":
        with output.progress(f"Asking {args.reader_model}"):
            return reader.read(report)

    return read


def _is_address(text: str) -> bool:
    try:
        return bool(re.fullmatch(_ADDRESS, text) and urlsplit(text).port != 0)
    except ValueError:  # a port out of range, or brackets around something that is not IPv6
        return False
