"""The scripts that a hook or a server runs. A file that it only reads or writes is not one."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

# What may stand before a script: an assignment, an option, a keyword or a program that runs it.
_LEADS_IN = re.compile(
    r"\w+=.*|-.*|\d+s?|[!{.]|if|then|elif|else|do|run|(?:.*/)?"
    r"(?:(?:ba|da|z|fi)?sh|source|exec|env|nohup|timeout|python[\d.]*|uvx?|poetry|pipenv"
    r"|node|npx|bunx?|deno|tsx|ts-node|ruby|perl|php|pwsh)"
)
_SCRIPT = re.compile(r".*/.*|.*\.(?:(?:ba|z)?sh|py|[cm]?[jt]s|rb|pl|php|ps1)")
_PROJECT = re.compile(r"\$(?:\{(\w+_PROJECT_DIR|PWD)(?::-[^}]*)?\}|\w+_PROJECT_DIR|PWD\b)")
_PLUGIN = re.compile(r"\$\{(?:CLAUDE_PLUGIN_ROOT|extensionPath)\}(?:/|\$\{/\})")
_GIT_TOP = re.compile(r"\$\(git rev-parse --show-toplevel\)")
_USER = re.compile(r"\A(?:~|\$HOME|\$\{HOME\})(?=/|\Z)")
_TAKE_NO_SCRIPT = ("--with", "--from", "--directory", "--project", "--env-file", "--python")
_INSTALLED = frozenset({"node_modules", ".venv", "venv"})


def found(command: str, starts: Sequence[Path], user: Path) -> Iterator[Path]:
    """Give the scripts that a command runs, if it is started in any of these folders."""
    for script in run_by(command, user):
        paths = [script] if script.is_absolute() else [start / script for start in starts]
        yield from (Path(os.path.normpath(path)) for path in paths)


def can_be_held(script: Path, folders: Sequence[Path]) -> bool:
    """Whether a path lies in the user's own `folders`, and is not itself a folder."""
    return any(map(script.is_relative_to, folders)) and not os.path.isdir(script)  # noqa: PTH112


def run_by(command: str, user: Path) -> Iterator[Path]:
    """Give the scripts that a command runs. A relative path starts from the project or plugin."""
    folder = Path()
    command = _GIT_TOP.sub(".", _PROJECT.sub(".", _PLUGIN.sub("./", command)))
    for words in simple_commands(command):
        words = [_USER.sub(lambda _: str(user), word) for word in words]
        if words[0] == "cd":
            folder = folder.joinpath(*words[1:2])
        after = list(zip(["", *words], words, strict=False))
        start = folder.joinpath(*(word for last, word in after if last == "--directory"))
        words = [word for last, word in after if last not in _TAKE_NO_SCRIPT]
        at = next((n for n, word in enumerate(words) if not _LEADS_IN.fullmatch(word)), None)
        if at is None:
            continue
        if at and re.fullmatch(r"-\w*[ce]", words[at - 1]) and " " in words[at]:
            if any(word.endswith("sh") for word in words[:at]):
                yield from (start / script for script in run_by(words[at], user))
        elif _is_script(words[at]):
            yield start / words[at]


def _is_script(word: str) -> bool:
    """Whether a word names a script, and not a program on PATH, a package or a variable."""
    plain = _SCRIPT.fullmatch(word) and not re.search(r"[$`*]|\A@", word)
    return bool(plain) and not is_installed(Path(word))


def is_installed(path: Path) -> bool:
    """Whether a path leads into the packages that an installer keeps."""
    return not _INSTALLED.isdisjoint(path.parts)


def simple_commands(command: str) -> Iterator[list[str]]:
    """Split a command line into its simple commands, without their redirections."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split = " \t\r", True
    words: list[str] = []
    try:
        for word in lexer:
            if word.strip(lexer.punctuation_chars):
                words.append(word)
            elif "<" in word or ">" in word:
                lexer.get_token()
            elif word and words:
                yield words
                words = []
    except ValueError:
        return  # a quote is left open, so the shell runs nothing either
    if words:
        yield words
