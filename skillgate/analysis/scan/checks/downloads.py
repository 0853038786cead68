"""A file that one command downloads and a later one runs."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter

from skillgate.analysis.reading.sentences import Passage
from skillgate.analysis.scan.hits import Hit, introduced
from skillgate.analysis.scan.versions import Versions
from skillgate.core.model import Gap, Severity
from skillgate.core.regex import regex

_FETCHERS = ("curl", "wget", "iwr", "invoke-webrequest")
_FETCH = regex(rf"\b(?:{'|'.join(_FETCHERS)})(?:\.exe)? (?=[-\"'$]|http)[^;&|]*")
_URL = regex(r"https?://[^\s\"'?#]+")
_OUTPUT = regex(r"""(?: -[a-z]{0,6}o | --output\S{0,9}[ =]| -outfile |> ?)["']?([^\s"']+)""")
# Without an option, a pipe or a redirection that could save it, curl only prints what it gets.
# A variable that stands by itself may hold such an option.
_ONLY_PRINTS = regex(
    r"""curl (?!(?:.* )?(?:["']?-(?:[\w#:]*[ojk]\b|[\w#:]{0,6}o|-out|-remote|-config)"""
    r"""|\$[\w{}]+(?: |$)|"?\$[\w{\[]*@))[^|>]*"""
)
_RUN = regex(
    r"""(?:\b(?:(?:ba|z)?sh|python[\d.]*|node|perl|ruby|source|pwsh|powershell
              |chmod\ (?:[au]?\+x|7\d\d))
           \ (?:-\S+\ ){0,4}
         |(?:^|[;&]\ ?)(?:sudo\ |\.\ )?(?=["']?(?:\.[/\\]|/)))
        ["']?([^\s"';&|]+)""",
    re.VERBOSE,
)
_VERIFIES = regex(r"\b(?:sha\d+sum|shasum|gpg|cosign|minisign|get-filehash)\b")


def check(versions: Versions) -> Iterable[Hit | Gap]:
    return introduced(_by_document(versions.old_passages), _by_document(versions.new_passages))


def _by_document(passages: Sequence[Passage]) -> Iterator[Hit]:
    for _, own in groupby(passages, attrgetter("document")):
        yield from _follow(list(own))


def _follow(passages: Sequence[Passage]) -> Iterator[Hit]:
    whole = "\n".join([passage.text for passage in passages])
    if not any(name in whole for name in _FETCHERS):
        return
    fetched: dict[str, tuple[str, int]] = {}
    verified_at = -1
    for index, passage in enumerate(passages):
        text = passage.text
        if passage.forbidden or not (fetched or any(name in text for name in _FETCHERS)):
            continue
        if not (passage.is_prose or passage.document.unprinted[passage.line - 1]):
            continue
        for command in _FETCH.finditer(text):
            # In lower case, curl's -O reads as -o before the address, which gives the same name.
            target = _OUTPUT.search(command[0]) or _URL.search(command[0])
            if target and not _ONLY_PRINTS.fullmatch(text, command.start()):
                fetched[_file_name(target[target.lastindex or 0])] = command[0], index
        if _VERIFIES.search(text):
            verified_at = index
        for run in _RUN.finditer(text):
            if (name := _file_name(run[1])) not in ("", "-", "null") and name in fetched:
                source, fetched_at = fetched.pop(name)
                message, severity = "Downloads a file and then runs it.", None
                if verified_at >= fetched_at:
                    message, severity = "Downloads a file, checks it and runs it.", Severity.MEDIUM
                yield Hit(
                    "download-and-run", message, passage.document, passage.line, source, 0, severity
                )


def _file_name(path: str) -> str:
    return re.split(r"[/\\]", path)[-1].rstrip(".,")
