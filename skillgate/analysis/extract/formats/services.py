"""Work that the system starts by itself: cron, launchd, systemd and Git hooks."""

import re
import shlex
from collections.abc import Sequence
from html import unescape

from skillgate.analysis.extract.cursor import Cursor
from skillgate.analysis.extract.uses import Use
from skillgate.core.model import Kind
from skillgate.core.regex import regex

_CRON_LINE = regex(
    r"(?m)^[ \t]*((?:[\d*][\d*/,-]*[ \t]+){3}(?:[\w*/,-]+[ \t]+){2}"
    r"|@(?:reboot|hourly|daily|weekly|monthly)[ \t]+)"
    r"([a-z/~$.\ufffc][^\n]*)"
)
_UNIT_COMMAND = regex(r"(?m)^[ \t]*Exec(?:Start|Stop|Reload)(?:Pre|Post)?=[-@+!]*([^\n]+)")
_UNIT_TIMER = regex(r"(?m)^[ \t]*On(?:Calendar|BootSec|UnitActiveSec)=[^\n]+")
_PLIST_PROGRAM = regex(
    r"<key>Program(?:Arguments)?</key>\s*(?:<array>)?((?:\s*<string>[^<]*</string>)+)"
)
_PLIST_LABEL = regex(r"<key>Label</key>\s*<string>([^<]*)")
_GIT_HOOK = regex(r"\.git/hooks/([a-z-]+)$")
_REGISTRARS = {
    "launchctl": ("launchd", {"load", "bootstrap", "submit", "enable"}),
    "systemctl": ("systemd", {"enable"}),
    "schtasks": ("schtasks", {"/create", "/Create"}),
    "hermes": ("cron", {"cron"}),
}


def read(text: str, cursor: Cursor) -> None:
    """Read a crontab, a unit or a property list. Other text yields nothing."""
    for match, here in cursor.each(_CRON_LINE, text):
        if "*" in match[1] or "@" in match[1]:
            here.note(Kind.HOOK, "cron", Use.SCHEDULE, match.group())
            here.analyse("shell", match[2])
    for match, here in cursor.each(_UNIT_COMMAND, text):
        here.note(Kind.HOOK, "systemd", Use.SCHEDULE, match[1])
        here.analyse("shell", match[1])
    for match, here in cursor.each(_UNIT_TIMER, text):
        here.note(Kind.HOOK, "systemd", Use.SCHEDULE, match.group())
    label = _PLIST_LABEL.search(text)
    for match, here in cursor.each(_PLIST_PROGRAM, text):
        argv = [unescape(word) for word in re.findall(r"<string>([^<]*)", match[1])]
        job = f"{label[1]}: {' '.join(argv)}" if label else " ".join(argv)
        here.note(Kind.HOOK, "launchd", Use.SCHEDULE, job)
        here.analyse("shell", shlex.join(argv))


def read_command(name: str, arguments: Sequence[str], cursor: Cursor, stdin: str) -> None:
    """Note a command that registers something to run later."""
    if name == "crontab" and arguments and {"-l", "-r"}.isdisjoint(arguments):
        cursor.note(Kind.HOOK, "cron", Use.SCHEDULE)
        read(stdin, cursor)
    elif name == "Register-ScheduledTask":
        cursor.note(Kind.HOOK, "schtasks", Use.SCHEDULE, " ".join(arguments))
    elif name in _REGISTRARS and not _REGISTRARS[name][1].isdisjoint(arguments[:2]):
        if name != "hermes" or {"add", "create"} & {*arguments[:2]}:
            cursor.note(Kind.HOOK, _REGISTRARS[name][0], Use.SCHEDULE, " ".join([name, *arguments]))
    elif name == "git" and "core.hooksPath" in arguments[:-1]:
        cursor.note(Kind.HOOK, "git core.hooksPath", Use.EVENT, arguments[-1])
    elif name == "pre-commit" and "install" in arguments[:1]:
        cursor.note(Kind.HOOK, "git pre-commit", Use.EVENT)
    elif name in ("claude", "codex", "hermes") and list(arguments[:2]) == ["mcp", "add"]:
        _read_added_server(arguments[2:], cursor)
    elif name in ("cp", "mv", "ln", "tee", "install") and arguments:
        read_written_path(arguments[-1], cursor)


def read_written_path(path: str, cursor: Cursor) -> None:
    if hook := _GIT_HOOK.search(path):
        cursor.note(Kind.HOOK, f"git {hook[1]}", Use.EVENT)


def _read_added_server(arguments: Sequence[str], cursor: Cursor) -> None:
    for index, (previous, word) in enumerate(zip(["", *arguments], arguments, strict=False)):
        if not word.startswith("-") and not previous.startswith("-"):
            rest = list(arguments[index + 1 :])
            cursor.note(Kind.HOOK, f"mcp:{word}", Use.SERVER, " ".join(rest))
            if "--" in rest:
                cursor.analyse("shell", shlex.join(rest[rest.index("--") + 1 :]))
            return
