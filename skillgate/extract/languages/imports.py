"""The packages that Go, R and Terraform name, found by pattern, for want of a parser."""

from skillgate.extract.cursor import Cursor
from skillgate.extract.kinds import packages
from skillgate.extract.knowledge import groups, words
from skillgate.extract.uses import Use
from skillgate.regex import regex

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


def read(name: str, code: str, cursor: Cursor) -> None:
    """`name` is a fence's tag, a file's ending or an interpreter."""
    if language := groups("files.imports").get(name.lower()):
        _READERS[language](code, cursor)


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


_READERS = {"go": _go, "r": _r, "terraform": _terraform}
