"""Environment variables that hold a credential."""

from skillgate.analysis.extract.cursor import Cursor
from skillgate.analysis.extract.knowledge import pattern
from skillgate.analysis.extract.uses import Use
from skillgate.core.model import Kind
from skillgate.core.regex import regex

# `${NAME}` is a variable and `env: [NAME]` a list, where `{NAME}` and `[NAME]` are placeholders.
# The first letter leads, for speed.
_UPPER_NAME = regex(
    r"[A-Z](?<![\w<-].)(?:(?<!\[.)|(?<=[:=] \[.))(?<![^$]\{.)(?<!^\{.)"
    r"[A-Z0-9]*(?:_[A-Z0-9]+){1,8}(?![\w*>])"
)
_NOT_NEEDED = regex(r"(?i)\b(?:no|without|(?:not|n't) (?:need|require))(?: an?| separate)* `?$")


def read(name: str, cursor: Cursor, use: Use = Use.READ) -> None:
    """Note a use of an environment variable, if its name is that of a credential."""
    is_credential = len(name) < 100 and pattern("permissions.credential").fullmatch(name)
    if not is_credential or pattern("permissions.not_credential").search(name):
        return
    if (use is Use.READ and not cursor.example) or not pattern("permissions.placeholder").match(
        name
    ):
        cursor.note(Kind.PERMISSION, name, use)


def search(text: str, cursor: Cursor) -> None:
    """Note the credentials that prose or configuration asks for by name."""
    for match, here in cursor.each(_UPPER_NAME, text) if "_" in text else ():
        if not _NOT_NEEDED.search(text, max(0, match.start() - 30), match.start()):
            read(match.group(), here, Use.REQUIRE)
