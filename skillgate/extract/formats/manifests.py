"""Files that declare dependencies."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from skillgate.extract.cursor import Cursor, Lines
from skillgate.extract.kinds import hosts, packages
from skillgate.extract.knowledge import table, words
from skillgate.extract.uses import Use
from skillgate.model import Kind
from skillgate.reading.structured import (
    UnreadableError,
    as_dict,
    as_list,
    dig,
    load_json,
    load_toml,
    load_yaml,
    mappings,
    strings,
)
from skillgate.regex import regex

_INDEX = regex(r"(?m)^[ \t]*(?:-[if]|--(?:extra-)?index-url|--find-links)[ =]*(\S+)")
_INSTALL_REQUIRES = regex(r"(?m)^(?:install|setup)_requires *=(.*(?:\n[ \t].*)*)")
_CARGO_TABLE = regex(r"(?m)^\[(?:dev-|build-|workspace\.)?dependencies\]")
_PYPROJECT_TABLE = regex(r"(?m)^\[(?:project|tool\.poetry)[.\]]")
_NOT_REQUIREMENT = regex(r"(?:^|\s)#.*|\s--hash.*|\\$")


def read(text: str, cursor: Cursor) -> None:
    name = cursor.file.name.lower().rpartition("/")[2]
    if pattern := table("packages.line_formats").get(name):
        lines = Lines(text, cursor)
        for match in re.finditer(pattern["pattern"], text):
            version = match["version"] or ""
            packages.declare(
                pattern["ecosystem"],
                match["name"],
                version,
                Use.DECLARE,
                lines.at(match.start("name")),
            )
    elif name in _STRUCTURED:
        load, reader, language = _STRUCTURED[name]
        try:
            reader(load(text), Lines(text, cursor))
        except UnreadableError:
            cursor.unparsed(language)
    elif name == "setup.cfg":
        lines = Lines(text, cursor)
        for listed in _INSTALL_REQUIRES.finditer(text):
            _requirements(listed[1], lines.at(listed.start()))
    else:
        _requirements(text, cursor)


def read_script_metadata(text: str, cursor: Cursor) -> None:
    """The `# /// script` block of a Python file."""
    try:
        _pyproject(load_toml(text), Lines(text, cursor))
    except UnreadableError:
        cursor.unparsed("script metadata")


def read_example(text: str, cursor: Cursor) -> None:
    """Part of a manifest in a document, where no file name says which kind it is."""
    lines = Lines(text, cursor)
    for name, form in table("packages.example_formats").items():
        for match in re.finditer(form["pattern"], text) if name in text else ():
            package = ":".join(filter(None, (match.groupdict().get("group"), match["name"])))
            version, here = match["version"] or "", lines.at(match.start())
            packages.declare(form["ecosystem"], package, version, Use.DECLARE, here)
    if "ependencies" not in text:
        return
    with suppress(UnreadableError):
        if _CARGO_TABLE.search(text):
            _cargo(load_toml(text), lines)
        elif _PYPROJECT_TABLE.search(text):
            _pyproject(load_toml(text), lines)
        elif (start := text.lstrip()[:1]) in ("{", '"'):
            _node_dependencies(load_json(text if start == "{" else "{" + text + "\n}"), lines)


def _requirements(text: str, cursor: Cursor) -> None:
    lines = Lines(text, cursor)
    urls = [
        m[1]
        for m in _INDEX.finditer(text)
        if hosts.reach_if_known(m[1], Use.FETCH, lines.at(m.start()))
    ]
    for number, line in enumerate(text.split("\n")):
        specifier = _NOT_REQUIREMENT.sub("", line[:1000])
        packages.require("pypi", specifier, Use.DECLARE, cursor.below(number), " ".join(urls[:5]))


def _pyproject(data: Any, lines: Lines) -> None:
    """Lists and tables of requirements, under any tool's name."""
    indexes = [
        *as_list(dig(data, "tool", "uv", "index")),
        *as_list(dig(data, "tool", "poetry", "source")),
        *as_list(dig(data, "source")),
    ]
    urls = [url for entry in indexes for url in strings(dig(entry, "url"))]
    urls += [
        url
        for key in ("index-url", "extra-index-url")
        for url in strings(dig(data, "tool", "uv", key))
    ]
    index, sources = " ".join(urls[:5]), as_dict(dig(data, "tool", "uv", "sources"))
    for name, source in sources.items():
        packages.declare("pypi", name, _version(source), Use.DECLARE, lines.find(name))
    for mapping in mappings(data):
        for key in filter(words("packages.requirement_keys").__contains__, mapping):
            entries = mapping[key]
            for name, entry in entries.items() if isinstance(entries, dict) else [("", entries)]:
                if isinstance(entry, list):
                    for specifier in strings(entry):
                        packages.require(
                            "pypi", specifier, Use.DECLARE, lines.find(specifier), index
                        )
                elif name not in ("", "python"):
                    packages.declare(
                        "pypi", name, _version(entry), Use.DECLARE, lines.find(f"\n{name}", name)
                    )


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
    for mapping in mappings(data):
        for key in ("dependencies", "dev-dependencies", "build-dependencies"):
            for name, entry in as_dict(mapping.get(key)).items():
                packages.declare("cargo", name, _version(entry), Use.DECLARE, lines.find(name))


def _conda(documents: Any, lines: Lines) -> None:
    for entry in (entry for data in documents for entry in as_list(dig(data, "dependencies"))):
        ecosystem, listed = (
            ("pypi", entry.get("pip")) if isinstance(entry, dict) else ("conda", entry)
        )
        for specifier in strings(listed):
            packages.require(ecosystem, specifier, Use.DECLARE, lines.find(specifier))


def _chart(documents: Any, lines: Lines) -> None:
    for entry in (entry for data in documents for entry in as_list(dig(data, "dependencies"))):
        source = " from ".join(strings([dig(entry, "version"), dig(entry, "repository")]))
        for name in strings(dig(entry, "name")):
            packages.declare("helm", name, source, Use.DECLARE, lines.find(f"name: {name}", name))


_STRUCTURED: dict[str, tuple[Callable[[str], Any], Callable[[Any, Lines], None], str]] = {
    "pyproject.toml": (load_toml, _pyproject, "TOML"),
    "pipfile": (load_toml, _pipfile, "TOML"),
    "package.json": (load_json, _package_json, "JSON"),
    "cargo.toml": (load_toml, _cargo, "TOML"),
    "chart.yaml": (load_yaml, _chart, "YAML"),
    "environment.yml": (load_yaml, _conda, "YAML"),
    "environment.yaml": (load_yaml, _conda, "YAML"),
}
