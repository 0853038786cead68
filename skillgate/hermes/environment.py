"""The variables that Hermes sees once it has loaded its .env files."""

import codecs
import io
from collections import ChainMap
from collections.abc import Mapping
from pathlib import Path

from skillgate.core.errors import HermesError
from skillgate.core.files import Files
from skillgate.core.limits import SETTINGS_BYTES
from skillgate.core.text import encoding_of

_DEFAULT_MANAGED = "/etc/hermes"


def effective(home: Path, process: Mapping[str, str], files: Files) -> dict[str, str]:
    """Return the variables that Hermes ends up with.

    .env overrides the process's variables, .op.env fills gaps, and the managed .env overrides all.
    """
    variables = {**process, "HERMES_HOME": str(home)}
    _load(home / ".env", variables, files, override=True)
    if not variables.get("OP_SERVICE_ACCOUNT_TOKEN"):
        _load(home / ".op.env", variables, files, override=False)
    if managed := managed_folder(variables, files):
        _load(managed / ".env", variables, files, override=True)
    return variables


def managed_folder(variables: Mapping[str, str], files: Files) -> Path | None:
    """Find the administrator's folder, whose settings override those of the home."""
    folder = Path(variables.get("HERMES_MANAGED_DIR", "").strip() or _DEFAULT_MANAGED)
    return folder if files.is_dir(folder) else None


def _load(path: Path, variables: dict[str, str], files: Files, *, override: bool) -> None:
    content = files.read(path)
    if content is None:
        return
    # load_dotenv reads and changes os.environ, so its parser is used directly.
    from dotenv.parser import parse_stream
    from dotenv.variables import parse_variables

    loaded: dict[str, str] = {}
    scope = ChainMap(loaded, variables) if override else ChainMap(variables, loaded)
    budget = SETTINGS_BYTES
    for binding in parse_stream(io.StringIO(_text(path, content))):
        if binding.key is None:
            continue
        if binding.value is None:
            loaded.pop(binding.key, None)
            continue
        parts = [atom.resolve(scope) for atom in parse_variables(binding.value)]
        budget -= sum(map(len, parts))
        if budget < 0:
            raise HermesError(
                f"The variables of {path} expand to too much text.",
                "Remove those that repeat one another.",
            )
        loaded[binding.key] = "".join(parts)
    variables.update(scope)


def _text(path: Path, content: bytes) -> str:
    codec = encoding_of(content)
    if codec == "utf-32":
        raise HermesError(f"{path} is UTF-32, on which Hermes crashes.", "Save it as UTF-8.")
    lines = io.StringIO(content.decode(codec, "replace"), newline=None).readlines()
    # A byte order mark spoils the first name, unless Hermes rewrites the file to tidy a line.
    spoilt = content.startswith(codecs.BOM_UTF8) and all(map(_is_tidy, lines))
    text = "".join(lines).replace("\0", "")
    return f"\ufffd{text}" if spoilt else text


def _is_tidy(line: str) -> bool:
    bare = line.strip()
    left_alone = bare[:1] in ("", "#") or line == f"{bare}\n"
    return left_alone and line.endswith("\n") and "\0" not in line
