"""What a skill declares: Agent Skills, Claude Code and Hermes frontmatter."""

import re
from contextlib import suppress
from typing import Any

from skillgate.analysis.extract.cursor import Cursor, Lines
from skillgate.analysis.extract.formats import config, prose
from skillgate.analysis.extract.kinds import commands, hosts, packages, paths
from skillgate.analysis.extract.knowledge import table
from skillgate.analysis.extract.uses import Use
from skillgate.analysis.reading.inert import without_denials
from skillgate.analysis.reading.structured import (
    UnreadableError,
    as_dict,
    as_list,
    dig,
    load_yaml,
    strings,
)
from skillgate.core.frontmatter import Frontmatter, frontmatter
from skillgate.core.model import Kind
from skillgate.core.regex import regex

_TOOL = regex(r"[^\s,()\[\]\"']+(?:\((?:[^()]|\([^()]*\))*+\)?)?")
_TRUE = frozenset({"true", "yes", "on", "1"})


def read(text: str, cursor: Cursor) -> str:
    """Note what the frontmatter declares, and return the text with blank lines in its place."""
    block = frontmatter(text)
    # A sample of frontmatter declares nothing.
    if cursor.example or not block.text or not (fields := _fields(block, cursor)):
        return text
    lines = Lines(block.text, cursor.below(block.first_line - 1))
    _read_permissions(fields, lines)
    _read_hermes(fields, lines)
    _read_requirements(fields, lines)
    config.read_data(fields, lines)
    prose.read(without_denials(block.text, is_config=False), lines.at(0).quoted())
    for entry in strings(fields.get("dependencies")):
        for specifier in re.split(r",\s+", entry):
            packages.require("pypi", specifier, Use.DECLARE, lines.find(specifier).quoted())
    return "\n" * block.last_line + "".join(text.split("\n", block.last_line)[block.last_line :])


def _fields(block: Frontmatter, cursor: Cursor) -> dict[str, Any]:
    with suppress(UnreadableError):
        return next((data for data in load_yaml(block.text) if isinstance(data, dict)), {})
    # Agents load frontmatter that is not valid YAML, so read each key by itself.
    fields: dict[str, Any] = {}
    for key, _, written in block.entries:
        try:
            value = as_dict(load_yaml(f"{key}:{written}")[0]).get(key)
        except UnreadableError:
            value = written.strip()
            if key in ("hooks", "mcpServers") or "blueprint:" in written:
                cursor.unparsed("YAML")
        fields[key] = [*as_list(fields[key]), *as_list(value)] if key in fields else value
    return fields


def _read_permissions(fields: dict[str, Any], lines: Lines) -> None:
    for key in ("allowed-tools", "allowed_tools", "allowedTools", "tools"):
        for tool in _tools(fields.get(key)):
            lines.find(tool, key).note(Kind.PERMISSION, tool, Use.GRANT)
    for key in ("disallowed-tools", "disallowedTools"):
        for tool in _tools(fields.get(key)):
            lines.find(tool, key).note(Kind.PERMISSION, f"disallowed-tools: {tool}", Use.RESTRICT)
    key = "disable-model-invocation"
    if (values := strings(fields.get(key))) and all(value.lower() in _TRUE for value in values):
        lines.find(key).note(Kind.PERMISSION, key, Use.RESTRICT)


def _tools(value: Any) -> list[str]:
    return [tool for entry in strings(value) for tool in _TOOL.findall(entry) if tool != "-"]


def _read_requirements(fields: dict[str, Any], lines: Lines) -> None:
    for sentence in strings(fields.get("compatibility")):
        prose.read_requirements(sentence, lines.find("compatibility").quoted())
    programs = strings(dig(fields, "prerequisites", "commands"))
    metadata = as_dict(fields.get("metadata"))
    for settings in (metadata, *metadata.values()):  # OpenClaw's, which has had several names
        for key in ("bins", "anyBins"):
            programs += strings(dig(settings, "requires", key))
        for installer in map(as_dict, as_list(dig(settings, "install"))):
            _read_installer(installer, lines)
    for program in programs:
        commands.run(program.split(), lines.find(program).quoted())


def _read_installer(installer: dict[str, Any], lines: Lines) -> None:
    kind = str(installer.get("kind", ""))
    for key in ("package", "formula", "cask", "module", "crate"):
        for name in strings(installer.get(key)) if kind else ():
            ecosystem = table("packages.openclaw_kinds").get(kind, kind)
            packages.require(ecosystem, name, Use.INSTALL, lines.find(name))
    for url in strings(installer.get("url")):
        hosts.reach(url, Use.FETCH, lines.find(url))


def _read_hermes(fields: dict[str, Any], lines: Lines) -> None:
    # Whatever their names, Hermes passes these into its sandboxes when the skill loads.
    config.require_variables(fields.get("required_environment_variables"), lines)
    config.require_variables(dig(fields, "setup", "collect_secrets"), lines)
    config.require_variables(dig(fields, "prerequisites", "env_vars"), lines)
    for entry in as_list(fields.get("required_credential_files")):
        for name in config.named(entry, "path", "name"):
            paths.touch(f"~/.hermes/{name}", Use.READ, lines.find(name))
    blueprint = as_dict(dig(fields, "metadata", "hermes", "blueprint"))
    for schedule in strings(blueprint.get("schedule")):
        job = "; ".join(f"{key}: {value}" for key, value in sorted(blueprint.items()))
        lines.find(schedule).note(Kind.HOOK, "cron blueprint", Use.SCHEDULE, job)
