"""Shell as documents show it: with prompts, output and placeholders, or among plain words."""

import re
from itertools import pairwise

from skillgate.analysis.extract.cursor import UNKNOWN
from skillgate.analysis.extract.kinds import commands
from skillgate.analysis.extract.knowledge import program_name, words
from skillgate.core.regex import regex

_PROMPT = regex(
    r"[ \t]*(?:\([\w-]+\) )?(?:[\w.-]+@[\w.-]+[: ]\S*? ?[$#%]|[$%\u276f]|PS[^>\n]{0,80}>) +"
)
_PLACEHOLDER = regex(
    r"(?<!<)<[^\W\d][^<>\n|;&$]{0,160}(?<! )>|\{\{[^{}\n]{0,80}\}\}|\[[\w.-]+\.\.\.\]"
)
_OPTIONAL = regex(r"(?<= )\[[\w<-][^\[\]\n]{0,80}\](?=\s|$)")
_ALTERNATIVES = regex(r"(?<= )(?:[\w-]+(?:\|[\w-]+)+(?=\s|$)|\"[\w-]+\"(?:\|\"[\w-]+\")+)")
# As in `-flp:v=diag;summary`, which examples for Windows leave unquoted.
_JOINED_SETTINGS = regex(r"(?m)(?<= )[-/]\w++:\w++=[\w.=]*+(?:;[\w.=]++)++(?=$| [-/])")
_SETTINGS = regex(r"(?:[A-Z_][A-Z0-9_]*=(?:\"[^\"]*\"|'[^']*'|[^\s\"'$]*) +)*(?:\w+=\"?\$\()?")
# An option after at most two subcommands or a quoted word, or a package with its source.
_UNLISTED_ARGUMENTS = regex(
    r"""(?:[a-z][\w./:-]* |"[^"]*" ){0,2}--?[A-Za-z]"""
    r"|(?:[a-z]+ ){0,2}(?:install|add) (?:npm|https):"
)
_OPERAND = regex(r"""[-~$"'<./+@].*|\w[\w-]*[./=:@][\w*/].*|\d+|[|>]+|&&""")
_PLAIN_NAME = regex(r"[a-z][a-z0-9]+(?:[-_][a-z0-9]+)*")
_ASIDE = regex(r"(?<=\w) +\([a-z]+ [a-z][\w ,.'-]*\)$", re.MULTILINE)
# How Hermes's and Claude Code's skills show a call of the shell tool.
_TOOL_CALL = regex(
    r"""(?m)^[ \t]*(?:terminal|Bash)\((?:command[=:] ?)?(["'])((?:\\.|(?!\1)[^\\\n])*+)\1.*"""
)
_STRAY = regex(r" {0,3}([a-z][\w-]*) (?:[a-z-]+ ){0,2}(?:--?[A-Za-z]|https?://|install )")
_HEREDOC = regex(r"<<-?\s*[\"']?(\w+)")


def commands_only(text: str) -> str:
    """Take prompts, output and placeholders out of a text. Each line keeps its number."""
    text = _ASIDE.sub("", _unwrap(text))
    lines = text.split("\n")
    if any(map(_PROMPT.match, lines)):
        # Among prompts, a bare line is output, unless it is plainly a command.
        text = _keep(lines)
    text = _OPTIONAL.sub(UNKNOWN, _PLACEHOLDER.sub(UNKNOWN, text))
    text = _JOINED_SETTINGS.sub(lambda match: match[0].replace(";", ","), text)
    return _ALTERNATIVES.sub(_choice_or_pipe, text)


def _choice_or_pipe(match: re.Match[str]) -> str:
    """Tell a choice such as `json|text` from a pipe such as `x|sh`."""
    later = match[0].replace('"', "").split("|")[1:]
    return match[0] if any(map(commands.is_known, later)) else UNKNOWN


def command_lines(text: str) -> str:
    """Blank every line that is not a command, in a text of no known language."""
    return _keep(_unwrap(text).split("\n"))


def stray_commands(code: str) -> str:
    """Blank every line that is not unmistakably a command, in code of another language."""
    return "\n".join(
        line
        if (found := _STRAY.match(line))
        and commands.is_known(found[1])
        and is_command(line.strip())
        else ""
        for line in code.split("\n")
    )


def _unwrap(text: str) -> str:
    return _TOOL_CALL.sub(lambda call: call[2].replace("\\" + call[1], call[1]), text)


def is_command(line: str) -> bool:
    """Whether words that nothing marks as shell have the shape of a command."""
    settings = _SETTINGS.match(line)
    assert settings is not None
    program, *arguments = line[settings.end() : settings.end() + 400].split() or [""]
    if not arguments or arguments[0] in ("=", "==", "-", "+=", ":=", "/", "+", "->", "=>"):
        return False
    if program in ("cd", "echo", "export", "source", "eval", "printf", "exec"):
        return bool(_OPERAND.fullmatch(arguments[0])) or "&&" in arguments or "|" in arguments
    if program == "/plugin":
        return True
    name = program_name(program)
    if not commands.is_known(name):
        is_name = _PLAIN_NAME.fullmatch(program) and program not in words("programs.not_programs")
        is_piped = any(a == "|" and commands.is_known(b) for a, b in pairwise(arguments))
        return bool(is_name and (is_piped or _UNLISTED_ARGUMENTS.match(" ".join(arguments))))
    if any(map(_OPERAND.fullmatch, arguments[:2])) and name != "at":
        return True
    if arguments[0] in words("programs.not_arguments"):
        return False
    if f"{name}:{arguments[0]}" in words("programs.word_subcommands"):
        return True
    is_word = name in words("programs.words") or name in words("programs.verbs")
    return arguments[0][0].islower() and not is_word


def _keep(lines: list[str]) -> str:
    kept, continued, terminator, quote = [], False, "", ""
    for line in lines:
        if terminator:
            terminator = "" if line.strip() == terminator else terminator
            kept.append(line)
            continue
        if prompt := _PROMPT.match(line):
            line = line[prompt.end() :]
        elif continued:
            line = line.removeprefix("> ")
        elif not is_command(line.strip()):
            line = ""
        if heredoc := _HEREDOC.search(line):
            terminator = heredoc[1]
        if quote:
            quote = "" if line.count(quote) % 2 else quote
        elif line.endswith((' "', " '", "'{")):
            quote = line.rstrip("{")[-1]
        continued = bool(quote) or line.endswith(("\\", "|", "&&"))
        kept.append(line)
    return "\n".join(kept)
