"""Files that declare dependencies."""

import re
from collections.abc import Callable
from typing import Any

from skillgate.analysis.extract.cursor import Cursor, Lines
from skillgate.analysis.extract.formats import config
from skillgate.analysis.extract.kinds import hosts, packages
from skillgate.analysis.extract.knowledge import table, words
from skillgate.analysis.extract.uses import Use
from skillgate.analysis.reading import structured
from skillgate.analysis.reading.structured import (
    as_dict,
    as_list,
    dig,
    load_toml,
    load_yaml,
    strings,
)
from skillgate.core.model import Kind
from skillgate.core.regex import regex

Load = Callable[[str], Any]
Read = Callable[[Any, Lines], None]

_INDEX = regex(r"(?m)^[ \t]*(?:-[if]|--(?:extra-)?index-url|--find-links)[ =]*(\S+)")
_INSTALL_REQUIRES = regex(r"(?m)^(?:install|setup)_requires *=(.*(?:\n[ \t].*)*)")
_CARGO_TABLE = regex(r"(?m)^\[(?:dev-|build-|workspace\.)?dependencies\]")
_PYPROJECT_TABLE = regex(r"(?m)^\[(?:project|tool\.poetry)[.\]]")
_NOT_REQUIREMENT = regex(r"(?:^|\s)#.*|\s--hash.*|\\$")


def read(text: str, cursor: Cursor) -> None:
    name = cursor.file.name.lower().rpartition("/")[2]
    if form := table("packages.line_formats").get(name):
        _declarations(form, text, cursor)
    elif name in _STRUCTURED:
        _read_structured(*_STRUCTURED[name], text, cursor)
    elif name == "setup.cfg":
        for listed, here in cursor.each(_INSTALL_REQUIRES, text):
            _requirements(listed[1], here)
    else:
        _requirements(text, cursor)


def read_script_metadata(text: str, cursor: Cursor) -> None:
    """Read the `# /// script` block of a Python file."""
    _read_structured(load_toml, _pyproject, "script metadata", text, cursor)


def read_example(text: str, cursor: Cursor) -> None:
    """Read part of a manifest in a document, where no file name says which kind it is."""
    for name, form in table("packages.example_formats").items():
        if name in text:
            _declarations(form, text, cursor)
    if "ependencies" not in text:
        return
    if _CARGO_TABLE.search(text):
        _read_structured(load_toml, _cargo, "TOML", text, cursor)
    elif _PYPROJECT_TABLE.search(text):
        _read_structured(load_toml, _pyproject, "TOML", text, cursor)
    elif text.lstrip().startswith(("{", '"')):
        _read_structured(config.load_fragment, _node_dependencies, "JSON", text, cursor)


def _read_structured(load: Load, reader: Read, language: str, text: str, cursor: Cursor) -> None:
    try:
        reader(load(text), Lines(text, cursor))
    except structured.UnreadableError:
        cursor.unparsed(language)


def _declarations(form: dict[str, str], text: str, cursor: Cursor) -> None:
    for match, here in cursor.each(re.compile(form["pattern"]), text):
        package = ":".join(filter(None, (match.groupdict().get("group"), match["name"])))
        packages.declare(form["ecosystem"], package, match["version"] or "", Use.DECLARE, here)


def _requirements(text: str, cursor: Cursor) -> None:
    given = cursor.each(_INDEX, text)
    urls = [url[1] for url, here in given if hosts.reach_if_known(url[1], Use.FETCH, here)]
    for number, line in enumerate(text.split("\n")):
        specifier = _NOT_REQUIREMENT.sub("", line[:1000])
        packages.require("pypi", specifier, Use.DECLARE, cursor.below(number), " ".join(urls[:5]))


def _pyproject(data: Any, lines: Lines) -> None:
    """Read the lists and tables of requirements in pyproject.toml, under any tool's name."""
    uv, poetry = dig(data, "tool", "uv"), dig(data, "tool", "poetry")
    indexes = map(as_list, (dig(uv, "index"), dig(poetry, "source"), dig(data, "source")))
    urls = [dig(entry, "url") for listed in indexes for entry in listed]
    urls += [*as_list(dig(uv, "index-url")), *as_list(dig(uv, "extra-index-url"))]
    index, sources = " ".join(strings(urls)[:5]), as_dict(dig(uv, "sources"))
    for name, source in sources.items():
        packages.declare("pypi", name, _version(source), Use.DECLARE, lines.find(name))
    for mapping in structured.mappings(data):
        for key in filter(words("packages.requirement_keys").__contains__, mapping):
            entries = mapping[key]
            for name, entry in entries.items() if isinstance(entries, dict) else [("", entries)]:
                if isinstance(entry, list):
                    config.declare_all("pypi", entry, lines, index)
                elif name not in ("", "python"):
                    here = lines.find(f"\n{name}", name)
                    packages.declare("pypi", name, _version(entry), Use.DECLARE, here)


def _pipfile(data: Any, lines: Lines) -> None:
    _pyproject({**data, "dependencies": data.get("packages")}, lines)


def _version(entry: Any) -> str:
    if isinstance(entry, dict):
        keys = ("version", "git", "url", "path", "index", "registry", "rev", "tag", "branch")
        return " ".join(str(entry[key]) for key in keys if key in entry)
    return str(entry)


def _node_dependencies(data: Any, lines: Lines) -> None:
    for key in table("packages.node_dependency_keys").split():
        for name, version in as_dict(dig(data, key)).items():
            packages.declare("npm", name, _version(version), Use.DECLARE, lines.find(f'"{name}":'))


def _package_json(data: Any, lines: Lines) -> None:
    _node_dependencies(data, lines)
    for name, script in as_dict(dig(data, "scripts")).items():
        cursor = lines.find(f'"{name}"')
        if name in words("packages.lifecycle_scripts"):
            cursor.note(Kind.HOOK, name, Use.LIFECYCLE, str(script))
        cursor.analyse("shell", str(script))


def _cargo(data: Any, lines: Lines) -> None:
    for mapping in structured.mappings(data):
        for key in ("dependencies", "dev-dependencies", "build-dependencies"):
            for name, entry in as_dict(mapping.get(key)).items():
                crate = str(dig(entry, "package") or name)
                packages.declare("cargo", crate, _version(entry), Use.DECLARE, lines.find(name))


def _conda(documents: Any, lines: Lines) -> None:
    for entry in (entry for data in documents for entry in as_list(dig(data, "dependencies"))):
        config.declare_all("conda", entry, lines)
        config.declare_all("pypi", dig(entry, "pip"), lines)


def _chart(documents: Any, lines: Lines) -> None:
    for entry in (entry for data in documents for entry in as_list(dig(data, "dependencies"))):
        source = " from ".join(strings([dig(entry, "version"), dig(entry, "repository")]))
        for name in strings(dig(entry, "name")):
            packages.declare("helm", name, source, Use.DECLARE, lines.find(f"name: {name}", name))


_STRUCTURED: dict[str, tuple[Load, Read, str]] = {
    "pyproject.toml": (load_toml, _pyproject, "TOML"),
    "pipfile": (load_toml, _pipfile, "TOML"),
    "package.json": (structured.load_json, _package_json, "JSON"),
    "cargo.toml": (load_toml, _cargo, "TOML"),
    "chart.yaml": (load_yaml, _chart, "YAML"),
    "environment.yml": (load_yaml, _conda, "YAML"),
    "environment.yaml": (load_yaml, _conda, "YAML"),
}
