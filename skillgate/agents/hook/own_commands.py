"""Which of skillgate's own commands an agent may run.

Only the commands that are known to be harmless pass. The others decide on a change, send it
somewhere, or show its review, against which an agent could tune its draft.
"""

import re

# These read a repository, or install what its reviewers have signed.
HARMLESS = (
    ("check",),
    ("audit",),
    ("inventory",),
    ("log",),
    ("rules",),
    ("completion",),
    ("reviewer", "list"),
    ("agent", "sync"),
    ("--version",),
)
# Followed by one of these, the word "skillgate" is a run of it, whichever program starts it.
COMMANDS = (
    "action", "agent", "audit", "check", "completion", "demo", "diff", "forge", "init", "inventory",
    "log", "memory", "reader", "reviewer", "revoke", "rules", "scan", "serve", "sign", "trust",
    "updates",
)  # fmt: skip

_HOME_OPTIONS = ("--runtime", "--home", "--profile")
_LAUNCHERS = ("command", "env", "exec", "nohup", "sudo", "time", "uvx", "xargs")
_AS_A_MODULE = r"\b(?:python[\d.]*|py|run) (?:-\S+ (?:[^-\s]\S* )?)*?-\w*m ?skillgate(?=[. ]|$)"
_AS_A_LIBRARY = (
    r"(?:^| )from skillgate[\w.]* import\b|(?<![\w/-])skillgate\.(?:agents|api|cli)\b"
    r"|(?:^|-c )import (?:[\w.]+ )*skillgate\b"
    r"|\b(?:__import__|import_module|run_module) skillgate\b"
)


def is_forbidden(words: list[str]) -> bool:
    """Whether the words of one command use skillgate for anything that is not harmless."""
    line = " ".join(words)
    if re.search(_AS_A_LIBRARY, line):
        return True
    for module in re.finditer(_AS_A_MODULE, line):
        if not _is_harmless(line[module.end() :].split()):
            return True
    for position, word in enumerate(words):
        if word.rpartition("/")[2] == "skillgate":
            before, arguments = words[:position], words[position + 1 :]
            if _is_run(before, arguments) and not _is_harmless(arguments):
                return True
    return False


def _is_run(before: list[str], arguments: list[str]) -> bool:
    """Tell a run of skillgate from a mention, such as the name of a folder."""
    if arguments and arguments[0] in COMMANDS:
        return True
    if before and before[-1] == "-c":
        return before[0].endswith("sh")
    return all(word in _LAUNCHERS for word in before)


def _is_harmless(arguments: list[str]) -> bool:
    if "--help" in arguments[:2] or "-h" in arguments[:2]:
        return True
    command, rest = arguments[:1], arguments[1:]
    while rest and rest[0] in _HOME_OPTIONS:
        rest = rest[2:]
    return tuple(command) in HARMLESS or (*command, *rest[:1]) in HARMLESS
