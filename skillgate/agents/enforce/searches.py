"""What a shell command would show without naming it: by a wildcard, or by a search of a folder.

This follows the commands that an agent uses to look around. It does not follow a disguised read.
"""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from skillgate.agents.runtimes.coding.scripts import simple_commands

_SEARCHERS = ("rg", "ag", "ack", "rgrep")
_GREPS = ("grep", "egrep", "fgrep")
_RECURSES = re.compile(r"-[a-zA-Z]*[rR][a-zA-Z]*|--(?:dereference-)?recursive")
_RUNS_ON_EACH = ("-exec", "-execdir", "xargs")
_SHOWS_NO_TEXT = ("ls", "echo", "du", "stat", "test", "wc")


def shows(text: str, cwd: str, place: Path) -> bool:
    """Whether a command could print a file that lies at a place, or under it."""
    commands = list(simple_commands(text))
    runs_on_each = any(word in _RUNS_ON_EACH for words in commands for word in words)
    folder = Path(cwd)
    for words in commands:
        if words[0] in ("cd", "pushd"):
            folder = next(_paths(words[1:] or ["~"], folder), folder)
        elif words[0] not in _SHOWS_NO_TEXT or runs_on_each:
            if any(path.is_relative_to(place) for path in _paths(words[1:], folder)):
                return True
            if any(map(place.is_relative_to, _searched(words, folder, runs_on_each))):
                return True
    return False


def _searched(words: Sequence[str], folder: Path, runs_on_each: bool) -> list[Path]:
    """List the folders whose every file a command reads."""
    recurses = any(map(_RECURSES.fullmatch, words))
    for at, word in enumerate(words):
        program = Path(word).name
        operands = [each for each in words[at + 1 :] if not each.startswith("-")]
        is_recursive_grep = program in _GREPS and (recurses or words[0] == "git")
        if is_recursive_grep or (program in _SEARCHERS and "--files" not in words):
            return list(_paths(operands[1:], folder)) or [folder]  # The first is the pattern.
        if program in ("find", "fd", "ls-files", *_SEARCHERS) and runs_on_each:
            return list(_paths(operands, folder)) or [folder]
    return []


def _paths(words: Sequence[str], folder: Path) -> Iterator[Path]:
    """Give the files and folders that the shell would make of these words."""
    for word in filter(None, words):
        pattern = os.path.expanduser(os.path.expandvars(word))  # noqa: PTH111
        # Only a word with no spaces is expanded: any other was quoted, and is a text.
        is_wild = glob.has_magic(pattern) and " " not in word
        found = glob.iglob(pattern if is_wild else glob.escape(pattern), root_dir=folder)  # noqa: PTH207
        yield from (Path(os.path.realpath(folder / name)) for name in found)
