"""Telling a skill's data from what an agent follows or runs, by a file's name."""

from fnmatch import fnmatchcase

from skillgate.core.model import File, Mode

PLACEHOLDERS = ("/.gitignore", "/.gitkeep", "/.keep")
_DATA = (
    ".cache", ".csv", ".dat", ".db", ".json", ".jsonl", ".log", ".ndjson", ".sqlite", ".sqlite3",
    ".state", ".tsv",
)  # fmt: skip
# These look like data, and say what a runtime or a package manager runs.
_MANIFESTS = (
    "*mcp*.json", "*-extension.json", "*config*.json", "*lock.json", "*requirements*.txt",
    "cmakelists.txt", "composer.json", "constraints*.txt", "deno.json", "hooks.json",
    "marketplace.json", "npm-shrinkwrap.json", "package.json", "plugin.json", "settings*.json",
)  # fmt: skip


def is_data(file: File, named: str) -> bool:
    """Whether a signed file can become state, when the policy has `named` it or its folder."""
    name = file.path.rpartition("/")[2]
    if file.mode is not Mode.FILE or is_manifest(name):
        return False
    if name.lower().endswith(".txt"):  # It may be a prompt, so it is not taken with its folder.
        return file.path == named
    return is_named_as_data(name)


def is_named_as_data(name: str) -> bool:
    return name.lower().endswith(_DATA)


def is_manifest(name: str) -> bool:
    return any(fnmatchcase(name.lower(), pattern) for pattern in _MANIFESTS)
