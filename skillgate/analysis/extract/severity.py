"""How much of a reviewer's attention a capability deserves."""

import re
from fnmatch import translate
from functools import cache, lru_cache

from skillgate.analysis.extract.cursor import Observation
from skillgate.analysis.extract.knowledge import groups, program_name, table, words
from skillgate.analysis.extract.uses import Use
from skillgate.analysis.reading.languages import of_interpreter
from skillgate.core.model import RUN_TIME, Kind, Severity


def rate_sighting(seen: Observation) -> Severity:
    """Rate one use, whatever surrounds it."""
    severity = rate(seen.kind, seen.value, seen.use)
    if seen.in_code:  # A script holds an address in order to use it.
        return max(severity, rate(seen.kind, seen.value, Use.FETCH))
    return severity


@lru_cache(maxsize=4096)
def rate(kind: Kind, value: str, use: Use) -> Severity:
    if kind is Kind.COMMAND:
        name = _command(value)
    elif kind is Kind.PATH:
        name = table("paths.severity")[_class_of(value.lower(), "paths.classes")][use]
    elif kind is Kind.NETWORK:
        name = table("hosts.severity")[_class_of(value, "hosts.classes")][use]
    elif use is Use.GRANT:
        name = _grant(value)
    else:
        name = table("permissions.severity")[kind][use]
    return Severity[name.upper()]


def holds_secrets(path: str) -> bool:
    return _class_of(path.lower(), "paths.classes") == "secret"


def _command(value: str) -> str:
    if value == RUN_TIME:
        return "medium"
    program, _, subcommand = value.partition(" ")
    program = program_name(program)
    rated = groups("programs.subcommand_severity").get(f"{program}:{subcommand}")
    return rated or groups("programs.severity").get(program, "medium")


def _grant(entry: str) -> str:
    tool, _, scope = entry.rstrip(")").partition("(")
    if tool in words("permissions.shell_tools"):
        command = " ".join(scope.replace(":", " ").replace("*", " ").split()[:2])
        unbounded = not command or of_interpreter(command)
        return "high" if unbounded or _command(command) == "high" else "medium"
    return groups("permissions.grants").get(tool, "medium")


def _class_of(value: str, address: str) -> str:
    return next((name for name, pattern in _classes(address) if pattern.match(value)), "other")


@cache
def _classes(address: str) -> list[tuple[str, re.Pattern[str]]]:
    listed = table(address).items()
    return [(name, re.compile("|".join(map(translate, globs.split())))) for name, globs in listed]
