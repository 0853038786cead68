"""Makefiles and justfiles: their recipes, as shell. Variables and functions are not followed."""

from skillgate.analysis.extract.cursor import Cursor
from skillgate.core.regex import regex

_RECIPE = regex(r"(?:\t| {2,})[@+-]*(.*)")
_VARIABLE = regex(r"(?<!\$)\$\((?!shell )[^()]*\)")


def read(text: str, cursor: Cursor) -> None:
    if not cursor.example:
        cursor.file.gap("a build file, of which only the recipes were analysed")
    recipes = (match[1] if (match := _RECIPE.match(line)) else "" for line in text.split("\n"))
    code = _VARIABLE.sub("$_", "\n".join(recipes)).replace("$(shell ", "$(").replace("$$", "$")
    cursor.quoted().analyse("shell", code)
