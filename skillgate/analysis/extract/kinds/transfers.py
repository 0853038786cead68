"""Commands that reach the network: where to, and whether they send."""

import re
from collections.abc import Sequence

from skillgate.analysis.extract.cursor import UNKNOWN, Cursor
from skillgate.analysis.extract.kinds import hosts, paths
from skillgate.analysis.extract.knowledge import words
from skillgate.analysis.extract.uses import Use
from skillgate.core.regex import regex

SSH_OPTIONS = frozenset({"-i", "-p", "-o", "-l", "-F", "-J", "-L", "-R", "-D", "-w", "-c"})
SENDING_METHODS = frozenset({"POST", "PUT", "PATCH", "DELETE"})

_REMOTE_FILE = regex(r"(?:[^@/:]+@)?([^/:]+):")
_SHORT_OPTIONS = regex(r"-[a-zA-Z]*?([dFTXoHAuwm])(.*)", re.DOTALL)
_ATTACHMENT = regex(r"(?:[\w-]+=)?[@<]([^;]+)")


def read(name: str, arguments: Sequence[str], cursor: Cursor) -> None:
    if name in words("programs.network.clients"):
        _request(name, arguments, cursor)
    elif name in words("programs.network.remote_shells"):
        _connect(arguments, Use.SEND, cursor)
    elif name in words("programs.network.probes"):
        _connect(arguments, Use.FETCH, cursor)
    elif name in words("programs.network.copiers"):
        for index, argument in enumerate(arguments, 1):
            if remote := _REMOTE_FILE.match(argument):
                hosts.reach(remote[1], Use.SEND if index == len(arguments) else Use.FETCH, cursor)
    elif name in ("git", "aws", "gsutil", "gcloud"):
        for argument in filter(hosts.is_url, arguments):
            uploads = name != "git" and argument == arguments[-1] and {"cp", "sync"} & {*arguments}
            use = Use.SEND if uploads or arguments[0] == "push" else Use.FETCH
            hosts.reach_if_known(argument, use, cursor)


def _connect(arguments: Sequence[str], use: Use, cursor: Cursor) -> None:
    for previous, argument in zip(["", *arguments], arguments, strict=False):
        if not argument.startswith(("-", "+")) and previous not in SSH_OPTIONS:
            hosts.reach(argument, use, cursor)
            return


def _request(name: str, arguments: Sequence[str], cursor: Cursor) -> None:
    use, targets = Use.FETCH, []
    remaining = iter(arguments)
    for argument in remaining:
        if not argument.startswith("-"):
            use = Use.SEND if argument in SENDING_METHODS else use
            targets.append(argument)
            continue
        option, value = _split_option(name, argument)
        if option in words("programs.network.send_options"):
            use, value = Use.SEND, value or next(remaining, "")
            if attached := _ATTACHMENT.match(value):
                paths.touch(attached[1], Use.READ, cursor)
            elif option == "-T" or option.lower().endswith("file"):
                paths.touch(value, Use.READ, cursor)
        elif option in words("programs.network.method_options"):
            use = Use.SEND if (value or next(remaining, "")).upper() in SENDING_METHODS else use
        elif option in words("programs.network.output_options"):
            paths.touch(value or next(remaining, ""), Use.WRITE, cursor)
        elif option in words("programs.network.other_valued_options") and not value:
            next(remaining, "")
    if not {"-G", "--get"}.isdisjoint(arguments):
        use = Use.FETCH
    urls = [target for target in targets if hosts.is_url(target)]
    for target in urls or [t for t in targets if "." in t or UNKNOWN in t][:1]:
        hosts.reach(target, use, cursor)


def _split_option(program: str, argument: str) -> tuple[str, str]:
    if argument.startswith("--"):
        option, _, value = argument.partition("=")
        return option, value
    if program == "curl" and (short := _SHORT_OPTIONS.fullmatch(argument)):
        return f"-{short[1]}", short[2]
    if program == "wget":  # Its short options differ from curl's, and none of them sends.
        _, output, value = argument.partition("O")
        return ("-o", value) if output else ("-P" if argument == "-P" else "", "")
    return argument, ""
