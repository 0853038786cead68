"""What the text of a command or a program shows. It stops direct attempts, not disguised ones."""

import os
import re

from . import own_commands, switches
from .mentions import without_mentions
from .watch import Watch, is_within, spellings

# Patterns are compiled on first use, and most commands need only the first.
_WORD = r"""[^\s'"`;|&<>()=,\[\]]+"""
_QUOTED_WORD = r"""(?:"[^"]*"|'[^']*'|[^\s;|&<>()])+"""
_PRINTERS = r"\b(?:awk|bat|batcat|cat|[ef]?grep|head|less|more|nl|rg|sed|tail|Get-Content)\b"
_SIGNS_OR_UNINSTALLS = r"\bssh-keygen .*-n ?skillgate\b|\buninstall (?:\S+ ){0,8}?skillgate-r"
# skills.config holds the skills' own options, such as a folder for their notes.
_SETTINGS_COMMAND = (
    r"\bhermes(?:_cli\S*)? (?:\S+ ){0,4}?"
    r"(?:config (?:edit|(?:set|unset) (?:skills(?!\.config\.)|plugins)\b)"
    r"|plugins (?:disable|remove|rm|uninstall|update) skillgate|skills trust|--safe-mode)"
)
_WRITES = (
    r"(?<![\w.-])(?:chmod|chown|cp|dd|ed|ln|mv|nano|rm|rsync|sponge|tee|truncate|vim?)\s"
    r"|\b(?:awk|perl|sed|yq)\b[^;|&\n]* (?:-[a-z]*i|--in-?place)"
    r"""|[,(=]\s*['"](?:[wax]b?\+?|rb?\+)['"]\s*[,)]"""
    r"|\b(?:write_(?:text|bytes|file)|(?:write|append)File|set_key|unlink|rename|shutil\."
    r"|os\.(?:remove|replace))"
)
_MOVES = r"\b(?:cd|pushd) +[^\s;|&]+"
_ARGUMENTS = r"""(?:[ \t]+(?:[^\s;&|<>`()\\'"]|'[^'\n]*'|"(?:[^"`$\n]|\$(?!\())*")+)*[ \t]*"""
_READER = r"(?:source|\.|cat|cut|diff|e?grep|head|jq|ls|rg|stat|tail|wc)"
# A whole command that only reads, hands what it read to no other kind, or copies.
_ONLY_READS = (
    rf"(?m)(?:^|(?<=;)|(?<=&&)|(?<=\|\|))[ \t]*(?:cp(?P<copied>{_ARGUMENTS})"
    rf"|{_READER}{_ARGUMENTS}(?:2>/dev/null *)?(?:\| *{_READER}{_ARGUMENTS})*)(?=;|&&|\|\||$)"
)


def tampers(text: str, cwd: str, watch: Watch) -> bool:
    """Whether it acts as a reviewer, names the gate's files, or may change the settings."""
    if "skillgate" in text or "hermes" in text:
        # As words, a shell line and a Python list of arguments read alike.
        runnable = without_mentions(text).replace("\\\n", " ")
        for command in re.split(r"[\n;]|\|\s|&&", runnable):
            words = re.findall(_WORD, command)
            if own_commands.is_forbidden(words):
                return True
            if re.search(f"{_SIGNS_OR_UNINSTALLS}|{_SETTINGS_COMMAND}", " ".join(words)):
                return True
    if switches.named_in(text) and switches.named_in(without_mentions(text)):
        return True
    if names(text, cwd, watch.private):
        return True
    if not any(os.path.basename(place) in text for place in watch.settings):
        return False
    copies = (command["copied"] for command in re.finditer(_ONLY_READS, text))
    if any(_copies_onto(arguments, text, cwd, watch.settings) for arguments in copies):
        return True
    rest = re.sub(_ONLY_READS, "", text)
    return names(rest, cwd, watch.settings) and _may_write(rest, cwd, watch.settings)


def reads_widely(text: str) -> bool:
    """Whether it may read files that it does not name: by a wildcard, or by a search."""
    return bool(re.search(r"[*?[]|grep\b|\b(?:rg|ag|ack|find|fd|xargs)\b", text))


def paths_in(text: str, cwd: str) -> list[str]:
    """List the paths that a command's words may stand for, from `cwd` or after its last `cd`."""
    words = [re.sub("[\"'\0]", "", word) for word in re.findall(_QUOTED_WORD, text)]
    folder, paths = cwd, set()
    for last, word in zip(["", *words], words, strict=False):
        for path in (os.path.join(start, os.path.expanduser(word)) for start in (cwd, folder)):
            if os.path.lexists(path) or ("/" in word and os.path.isdir(os.path.dirname(path))):
                paths.add(path)
        if last in ("cd", "pushd"):
            folder = os.path.join(folder, os.path.expanduser(word))
    return sorted(paths)


def prints_files(text: str) -> bool:
    """Whether it may run a program that Claude Code counts as reading a file."""
    return bool(re.search(_PRINTERS, text))


def names(text: str, cwd: str, places: list[str]) -> bool:
    """Whether a word of the text, read as a path, lies within one of the places."""
    # A path into a place has that place's name in it, unless it starts from inside.
    hints = {hint for place in places if (hint := os.path.basename(place)) in text}
    if not hints:
        return False
    if any(re.search(rf"{re.escape(place)}(?![\w.-])", text) for place in places if place in text):
        return True
    words = re.findall(_WORD, text.replace('"', ""))
    folders = [cwd]
    for index, word in enumerate(words):
        path = os.path.expandvars(word)
        if index and words[index - 1] in ("cd", "pushd"):
            folders = [cwd, os.path.join(folders[-1], os.path.expanduser(path))]
        if any(hint in word for hint in hints):
            reached = {place for folder in folders for place in spellings(path, folder)}
            if any(is_within(place, places) for place in reached):
                return True
    return False


def _copies_onto(arguments: str | None, text: str, cwd: str, places: list[str]) -> bool:
    """Whether a `cp` may replace one of the places, or make a link through which to write it."""
    if arguments is None:
        return False
    words = re.findall(_WORD, arguments.replace('"', ""))
    options = [word for word in words if word.startswith("-")]
    *sources, target = [word for word in words if word not in options] or [""]
    if "$" in target.replace("$HOME", "") or any(re.search("[lst]", each) for each in options):
        return names(text, cwd, places)
    inside = [f"{target}/{os.path.basename(source)}" for source in sources]
    return names(" ".join([*re.findall(_MOVES, text), target, *inside]), cwd, places)


def _may_write(text: str, cwd: str, places: list[str]) -> bool:
    """Reading the settings stays possible: many skills start with `source ~/.hermes/.env`."""
    moves = re.findall(_MOVES, text)
    targets = re.findall(r">\|? *([^\s;|&<>]+)", text)
    into_variable = any(re.fullmatch(r'"?\$\{?\w+\}?"?', target) for target in targets)
    redirects = into_variable or names(" ".join(moves + targets), cwd, places)
    return redirects or bool(re.search(_WRITES, text))
