"""The commands that installing a project provides. A skill that runs one runs that project."""

import json
from collections.abc import Iterable

from skillgate.core.globs import fold
from skillgate.core.regex import regex
from skillgate.core.tree import Tree
from skillgate.scope.kinds import PACKAGE, name_of

_ENTRY_POINT = regex(r"""(?<![\w.-])([\w.-]++)["']?[ \t]*+=[ \t]*+["']?[\w.]++:[a-z_]""")
_CRATE_NAME = regex(r"""\bname[ \t]*+=[ \t]*+["']([\w-]+)""")
_MANIFESTS = frozenset({PACKAGE, "cargo.toml", "pyproject.toml", "setup.cfg", "setup.py"})


def manifests_among(paths: Iterable[str]) -> list[str]:
    return [path for path in paths if name_of(fold(path)) in _MANIFESTS]


def commands_of(manifests: list[str], tree: Tree) -> set[tuple[str, str]]:
    """Return each command that these manifests declare, with its manifest. Both are folded."""
    return {
        (command, fold(path))
        for path, text in zip(manifests, tree.texts(manifests), strict=True)
        for command in _declared(name_of(fold(path)), fold(text))
    }


def _declared(name: str, text: str) -> list[str]:
    if name != PACKAGE:
        return (_CRATE_NAME if name == "cargo.toml" else _ENTRY_POINT).findall(text)
    try:
        fields = json.loads(text)
        programs = fields.get("bin")
    except (ValueError, RecursionError, AttributeError):
        return []  # Nothing can be installed from it.
    if not programs:
        return []
    # npx finds a program by the name of its package.
    package = name_of(str(fields.get("name", "")))
    return list(filter(None, (package, *(programs if isinstance(programs, dict) else ()))))
