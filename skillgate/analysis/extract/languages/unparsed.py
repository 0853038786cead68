"""Packages and commands in the languages that have no parser here, found by pattern."""

import shlex

from skillgate.analysis.extract.cursor import Cursor
from skillgate.analysis.extract.kinds import packages
from skillgate.analysis.extract.knowledge import groups, pattern, words
from skillgate.analysis.extract.uses import Use
from skillgate.core.regex import regex

_GO_IMPORTS = regex(r'(?m)^[ \t]*+import\b[ \t]*+(?:\([^()]*+|(?:[\w.]++ )?"[^"\n]*+")')
_GO_PATH = regex(r'"([a-z0-9-]++(?:\.[a-z0-9-]++)++/[\w./~-]++)"')
_GO_VERSION = regex(r"v\d+")
_R_IMPORT = regex(
    r"""(?<![\w.])(?:(?:library|require|requireNamespace)\(["']?([A-Za-z][\w.]*+)["']?[,)]"""
    r"|([A-Za-z][\w.]*+):::?[A-Za-z.])"
)
_R_INSTALL = regex(
    r"(?:install\.packages|pak::(?:pak|pkg_install)|(?:BiocManager|renv)::install|install_github)"
    r"\(\s*+(?:pkgs ?= ?)?(c\([^()]*+|[^(),]*+)"
)
_R_NAME = regex(r"""["'](\w[\w./-]*+)(?:@([\w.-]++))?["']""")
_TERRAFORM_SOURCE = regex(r'(?m)^[ \t]*+source *= *"([\w-]++(?:/[\w-]++){1,2})(?://[^"\n]*+)?"')
_PROVISIONER = regex(r"""\b(?:inline *= *(?=\[)|command *= *(?="))(\[[^\]]*+|.*+)""")
_LITERAL = regex(r"""\"(?:\\.|[^"\\\n])*+"|'[^'\n]*+'""")
_BACKTICKS = regex(r"(?m)#.*|//.*|(?:^[ \t]*+|[=(] ?)`([^`\n]++)`|(?:%x|\bqx)[({]([^)}\n]++)")
_INTERPOLATION = regex(r"#\{[^{}]*+\}|\\\([^()]*+\)")


def read(name: str, code: str, cursor: Cursor) -> None:
    """Search code by pattern. `name` is a fence's tag, a file's ending or an interpreter."""
    if language := groups("files.unparsed").get(name.lower()):
        _READERS[language](code, cursor)
    if name.lower() in words("files.running"):
        _commands(code, cursor)
    if name.lower() in words("files.running_backticks"):
        for quoted, here in cursor.each(_BACKTICKS, code):
            _shell(quoted[1] or quoted[2] or "", here)


def _commands(code: str, cursor: Cursor) -> None:
    for call, here in cursor.each(pattern("calls.unparsed"), code):
        given = [literal[1:-1] for literal in _LITERAL.findall(call["arguments"])]
        if len(given) == 1:
            _shell(given[0], here)
        else:
            here.quoted().analyse("shell", shlex.join(given))


def _shell(command: str, cursor: Cursor) -> None:
    cursor.quoted().analyse("shell", _INTERPOLATION.sub("$_", command).replace('\\"', '"'))


def _batch(code: str, cursor: Cursor) -> None:
    cursor.analyse("batch", code)


def _go(code: str, cursor: Cursor) -> None:
    for block, start in cursor.each(_GO_IMPORTS, code):
        for path, here in start.each(_GO_PATH, block[0]):
            # A package's path starts with that of its module.
            parts = path[1].split("/")
            length = 3 if parts[0] in words("packages.go_shared_hosts") else 2
            length += any(map(_GO_VERSION.fullmatch, parts[length : length + 1]))
            packages.declare("go", "/".join(parts[:length]), "", Use.IMPORT, here)


def _r(code: str, cursor: Cursor) -> None:
    for match, here in cursor.each(_R_IMPORT, code):
        if (name := match[1] or match[2]) not in words("packages.r_builtins"):
            packages.declare("cran", name, "", Use.IMPORT, here)
    for call, here in cursor.each(_R_INSTALL, code):
        for name, version in _R_NAME.findall(call[1]):
            ecosystem = "github" if "/" in name else "cran"
            packages.declare(ecosystem, name, version, Use.INSTALL, here)


def _terraform(code: str, cursor: Cursor) -> None:
    for source, here in cursor.each(_TERRAFORM_SOURCE, code):
        packages.declare("terraform", source[1], "", Use.DECLARE, here)
    for step, start in cursor.each(_PROVISIONER, code):
        for command, here in start.each(_LITERAL, step[1]):
            _shell(command[0][1:-1], here)


_READERS = {"batch": _batch, "go": _go, "r": _r, "terraform": _terraform}
