"""Tables, logs and settings. A shell will run a file of any name, so commands are looked for."""

from skillgate.extract.cursor import Cursor
from skillgate.extract.languages import transcript


def read(text: str, cursor: Cursor) -> None:
    cursor.quoted().analyse("shell", transcript.command_lines(text))
