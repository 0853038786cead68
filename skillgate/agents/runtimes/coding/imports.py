"""The files that a script imports or starts by a plain name, found on disk without running it.

A file that it only reads or writes is not one, since a hook's log has to stay free to change.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from skillgate.agents.runtimes.coding import scripts
from skillgate.core.regex import regex

_BYTES_READ = 1 << 20
_PYTHON_IMPORT = regex(r"(?m)(?:^|[;:])[ \t]*import[ \t]+([^\n#;]+)")
_PYTHON_FROM = regex(
    r"(?m)(?:^|[;:])[ \t]*from[ \t]+(\.*)([\w.]*)[ \t]+import\b[ \t]*(\([^()]*|(?:\\\n|[^\n#;])*)"
)
_JAVASCRIPT_IMPORT = regex(r"""\b(?:from|import|require)[\s(]*["'`](\.\.?/[^"'`\n]*)["'`]""")
_JAVASCRIPT = (".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".jsx", ".tsx")
_SHELL = (".sh", ".bash", ".zsh")
# How a shell script spells its own folder, and a variable that it sets to that.
_DIRNAME = r"""\$\(dirname (?:-- )?"?\$\{?(?:0|BASH_SOURCE(?:\[0\])?)\}?"?\)|\$\{0%/\*\}"""
_OWN_FOLDER = regex(rf"""\$\(cd (?:-- )?"?(?:{_DIRNAME})"?[^()\n]*pwd(?: -P)?\)|{_DIRNAME}""")
_STANDS_FOR_FOLDER = "/folder-of-this-script"  # The real path could need quoting.
_FOLDER_VARIABLE = regex(rf'(\w+)="?{_STANDS_FOR_FOLDER}"?(?=[\s;])')


def with_imports(
    first: Iterable[Path], starts: Sequence[Path], user: Path, own: Sequence[Path]
) -> list[Path]:
    """List those of some scripts that lie in the user's `own` folders, with all that they bring in.

    `starts` are the folders in which they may be started.
    """
    held = [script for script in dict.fromkeys(first) if scripts.can_be_held(script, own)]
    found = dict.fromkeys(held)
    for script in held:
        pending, search_path = [script], _search_path(script)
        while pending:
            for named in _named_by(pending.pop(), search_path, starts, user):
                path = Path(os.path.normpath(named))
                if path not in found and _is_source(path) and scripts.can_be_held(path, own):
                    found[path] = None
                    pending.append(path)
    return list(found)


def _is_source(path: Path) -> bool:
    return os.path.isfile(path) and not scripts.is_installed(path)  # noqa: PTH113 - it may be too long


def _search_path(script: Path) -> list[Path]:
    """List where Python finds a script's modules: beside it, and above the package that has it."""
    folders = [Path(os.path.realpath(script)).parent]
    while os.path.isfile(folders[-1] / "__init__.py") and folders[-1].name:  # noqa: PTH113
        folders.append(folders[-1].parent)
    return [folders[0], folders[-1]]


def _named_by(
    script: Path, search_path: list[Path], starts: Sequence[Path], user: Path
) -> Iterator[Path]:
    """Give each path that a script's imports could mean."""
    text = _read(script)
    first_line = text.partition("\n")[0] if text.startswith("#!") else ""
    folder = Path(os.path.realpath(script)).parent
    if script.suffix == ".py" or "python" in first_line:
        yield from _python(text, folder, [*search_path, folder])
    elif script.suffix in _JAVASCRIPT or re.search(r"\b(?:node|bun|deno|tsx)\b", first_line):
        yield from _javascript(text, folder)
    elif script.suffix in _SHELL or re.search(r"sh\b", first_line):
        yield from _shell(text, script.parent, starts, user)


def _read(script: Path) -> str:
    """Return the start of a script. One that cannot be read is reported by the survey."""
    if not os.path.isfile(script):  # noqa: PTH113
        return ""
    try:
        with script.open(encoding="utf-8-sig", errors="replace") as stream:
            return stream.read(_BYTES_READ)
    except OSError:
        return ""


def _python(text: str, folder: Path, search_path: list[Path]) -> Iterator[Path]:
    for names in _PYTHON_IMPORT.findall(text):
        for name in re.findall(r"[\w.]+", names):
            yield from _modules(name, search_path)
    for dots, package, names in _PYTHON_FROM.findall(text):
        tops = [folder.joinpath(*[".."] * (len(dots) - 1))] if dots else search_path
        yield from _modules(package, tops)
        for name in re.findall(r"\w+", names):
            yield from _modules(f"{package}.{name}", tops)


def _modules(dotted: str, tops: Iterable[Path]) -> Iterator[Path]:
    """Give the files that importing a dotted name may run, with those of the packages above it."""
    for place in dict.fromkeys(tops):
        for step in filter(None, dotted.split(".")):
            place /= step
            yield from (place.with_name(f"{step}.py"), place / "__init__.py")
            if not os.path.isdir(place):  # noqa: PTH112
                break


def _javascript(text: str, folder: Path) -> Iterator[Path]:
    for name in _JAVASCRIPT_IMPORT.findall(text):
        stem = re.sub(r"\.[cm]?js\Z", "", name)  # TypeScript names a file by what it compiles to.
        yield folder / name
        for suffix in _JAVASCRIPT:
            yield from (folder / f"{stem}{suffix}", folder / name / f"index{suffix}")


def _shell(text: str, folder: Path, starts: Sequence[Path], user: Path) -> Iterator[Path]:
    text = _OWN_FOLDER.sub(_STANDS_FOR_FOLDER, text.replace("\\\n", " "))
    for name in _FOLDER_VARIABLE.findall(text):
        text = re.sub(rf"\$(?:{name}\b|\{{{name}\}})", _STANDS_FOR_FOLDER, text)
    # Each line is read alone, so that one which cannot be parsed hides no other.
    for line in text.splitlines():
        for script in scripts.run_by(line, user):
            if script.is_relative_to(_STANDS_FOR_FOLDER):
                yield folder / script.relative_to(_STANDS_FOR_FOLDER)
            elif script.is_absolute():
                yield script
            else:
                yield from (start / script for start in starts)
