"""Which reader the user has chosen, and the file of their own that keeps the choice."""

import os
import re
import tomllib
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from skillgate.core.atomic import write_file
from skillgate.core.errors import FileError, UsageError
from skillgate.core.files import DISK, real

FORMAT = 1
OFF = "off"
AGENTS = ("claude", "codex", "gemini", "hermes")
_ADDRESS = r"https?://(?:[\w.-]+|\[[\da-f:]+\])(?::\d{1,5})?(?:/\S*)?"
_EXAMPLE = "For example: --reader http://localhost:11434/v1 --reader-model NAME"
_CHOOSE_AGAIN = "Choose again with `skillgate reader NAME`, or run `skillgate reader off`."


class Choice(NamedTuple):
    reader: str  # one of AGENTS, or an address
    model: str = ""  # An agent has a model of its own.

    def checked(self) -> "Choice":
        """Return this choice. Raises UsageError if it names no reader that can be asked."""
        if self.reader in AGENTS or (is_address(self.reader) and self.model):
            return self
        if "/" in self.reader or ":" in self.reader:
            raise UsageError("A reader needs an http or https address, and a model.", _EXAMPLE)
        raise UsageError(
            f"{self.reader} is not offered as a reader. An agent is offered only once it has been "
            "shown to read with no tools, skills, hooks or memory.",
            f"Name one of {', '.join(AGENTS)}, or an address. {_EXAMPLE}",
        )


def is_address(text: str) -> bool:
    try:
        return bool(re.fullmatch(_ADDRESS, text) and urlsplit(text).port != 0)
    except ValueError:  # a port out of range, or brackets around something that is not IPv6
        return False


def settings_file() -> Path:
    folder = Path(os.environ.get("XDG_CONFIG_HOME", ""))
    if not folder.is_absolute():
        folder = Path(os.path.expanduser("~/.config"))  # noqa: PTH111 (It never raises.)
    return folder / "skillgate" / "reader.toml"


def load(path: Path) -> Choice | None:
    """Return the saved choice, if there is one. Raises FileError if it cannot be understood."""
    if (content := DISK.read(path)) is None:
        return None
    try:
        stored = tomllib.loads(content.decode("utf-8-sig"))
    except ValueError as error:
        raise FileError(f"{path} is not TOML in UTF-8: {error}.", _CHOOSE_AGAIN) from None
    if stored.pop("format", None) != FORMAT:
        cause = f"{path} does not say `format = {FORMAT}`. A newer skillgate may have written it."
        raise FileError(cause, _CHOOSE_AGAIN)
    are_texts = all(isinstance(value, str) for value in stored.values())
    if not (are_texts and "reader" in stored and stored.keys() <= set(Choice._fields)):
        cause = f"{path} must give `reader` as text, may give `model`, and takes no other key."
        raise FileError(cause, _CHOOSE_AGAIN)
    try:
        return None if stored["reader"] == OFF else Choice(**stored).checked()
    except UsageError as error:
        raise FileError(f"{path}: {error.cause}", _CHOOSE_AGAIN) from None


def save(path: Path, choice: Choice) -> None:
    import tomlkit

    given = {key: value for key, value in choice._asdict().items() if value}
    write_file(real(path), tomlkit.dumps({"format": FORMAT, **given}).encode(), 0o600)
