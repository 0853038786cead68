"""Agent and tool configuration in JSON, YAML or TOML: hooks, servers, grants and jobs.

Shapes are recognised wherever they stand, since a plugin's manifest can give them any file name.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from skillgate.analysis.extract.cursor import Cursor, Lines
from skillgate.analysis.extract.formats import installers, workspaces
from skillgate.analysis.extract.kinds import commands, hosts, packages
from skillgate.analysis.extract.knowledge import table, words
from skillgate.analysis.extract.uses import UNPINNED, Use
from skillgate.analysis.reading import structured
from skillgate.analysis.reading.structured import UnreadableError, as_dict, as_list, dig, strings
from skillgate.core.model import Kind
from skillgate.core.regex import regex

_SERVER_KEYS = {"mcpServers": "mcp", "mcp_servers": "mcp", "lspServers": "lsp"}
_DEFAULT = regex(r"\$\{\w{1,80}:?-([^${}]{1,200})\}")
_EXPRESSION = regex(r"\$\{\{[^{}]*\}\}")


def read(text: str, cursor: Cursor) -> None:
    name = cursor.file.name.lower()
    is_yaml = name.endswith(("ml", "apm.lock"))
    loaders: list[Callable[[str], Any]]
    if cursor.example:
        # Most examples are data, and a fragment of a JSON object is common.
        if not any(word in text for word in words("permissions.configuration_words")):
            return
        loaders = [structured.load_json, load_fragment, structured.load_yaml, structured.load_toml]
    elif name.endswith(".toml"):
        loaders = [structured.load_toml]
    else:
        loaders = [structured.load_yaml if is_yaml else structured.load_json]
    for load in loaders:
        with suppress(UnreadableError):
            data, lines = load(text), Lines(text, cursor)
            if cursor.example and strings(data):
                continue  # YAML takes almost anything for a string
            read_data(data, lines)
            for document in as_list(data):
                _read_by_name(name.rpartition("/")[2], document, lines)
                _read_installer(name.rpartition("/")[2], document, lines)
                _read_workspace(cursor.file.name.lower(), document, lines)
            return
    cursor.unparsed("TOML" if name.endswith(".toml") else "YAML" if is_yaml else "JSON")


def read_data(data: Any, lines: Lines) -> None:
    for mapping in structured.mappings(data):
        for key in filter(_READERS.__contains__, mapping):
            _READERS[key](mapping, key, lines)


def named(entry: Any, *keys: str) -> list[str]:
    """Return an entry's name. The entry is the name itself, or a mapping with it under a key."""
    return next((strings(entry[key]) for key in keys if key in as_dict(entry)), strings(entry))


def declare_all(ecosystem: str, specifiers: Any, lines: Lines, index: str = "") -> None:
    for specifier in strings(specifiers):
        packages.require(ecosystem, specifier, Use.DECLARE, lines.find(specifier), index)


def load_fragment(text: str) -> Any:
    """Parse JSON, or some members of an object without its braces."""
    return structured.load_json("{" + text + "\n}" if text.lstrip()[:1] == '"' else text)


def _read_by_name(name: str, data: Any, lines: Lines) -> None:
    if name in (".mcp.json", ".lsp.json") and _SERVER_KEYS.keys().isdisjoint(as_dict(data)):
        for server, settings in as_dict(as_dict(data).get("servers", data)).items():
            _server(f"{name[1:4]}:{server}", as_dict(settings), lines.find(server))
    elif name == "monitors.json":
        _monitors({"": data}, "", lines)
    elif name == "config.toml" and dig(data, "notify"):  # Codex runs it after each turn.
        _command_setting(data, "notify", lines)
    elif name in ("skills-lock.json", ".skill-lock.json"):
        for skill, entry in as_dict(dig(data, "skills")).items():
            _extension("skill", skill, as_dict(entry), lines)
    elif name in ("hook.yaml", "plugin.yaml", "plugin.yml"):
        for key in ("events", "hooks", "provides_hooks"):
            for event in strings(dig(data, key)):
                lines.find(event).note(Kind.HOOK, event, Use.EVENT)
        for tool in strings(dig(data, "provides_tools")):
            lines.find(tool).note(Kind.PERMISSION, tool, Use.GRANT)
    elif name == "openai.yaml":
        _read_codex(data, lines)


def _read_installer(name: str, data: Any, lines: Lines) -> None:
    for package in installers.packages(name, data):
        cursor = lines.find(package.name, package.name.rpartition("/")[2])
        packages.declare(*package, Use.DECLARE, cursor)
    for server, settings in installers.servers(name, data):
        _server(server, settings, lines.find(server.partition(":")[2]))


def _read_workspace(path: str, data: Any, lines: Lines) -> None:
    for job in workspaces.jobs(path, data):
        if job.event:
            _handler(job.event, "", job.action, lines, job.use)
        else:
            _read_action(job.action, lines.find(*strings(job.action["command"])))
    if path.endswith("devcontainer.json"):
        for image in (*strings(dig(data, "image")), *as_dict(dig(data, "features"))):
            packages.require("docker", image, Use.DECLARE, lines.find(image))


def _read_codex(data: Any, lines: Lines) -> None:
    for tool in map(as_dict, as_list(dig(data, "dependencies", "tools"))):
        for server in strings(tool.get("value")) if tool.get("type") == "mcp" else ():
            _server(f"mcp:{server}", tool, lines.find(f'value: "{server}', server))
    key = "allow_implicit_invocation"
    if str(dig(data, "policy", key)).lower() in ("false", "no", "off"):
        lines.find(key).note(Kind.PERMISSION, f"{key}: false", Use.RESTRICT)


def _hooks(mapping: dict[str, Any], key: str, lines: Lines) -> None:
    for event, entries in as_dict(mapping[key]).items():
        for group in map(as_dict, as_list(entries)):
            lines.find(event)
            for handler in map(as_dict, as_list(group.get("hooks", group))):
                _handler(event, "".join(strings(group.get("matcher"))), handler, lines)


def _handler(
    event: str, matcher: str, handler: dict[str, Any], lines: Lines, use: Use = Use.EVENT
) -> None:
    action = _action(handler)
    if action:
        cursor = lines.find(action.split("\n")[0].split('"')[0].strip(), action[1:20], event)
        cursor.note(Kind.HOOK, event, use, f"on {matcher}: {action}" if matcher else action)
        _read_action(handler, cursor)
        for name in strings(handler.get("allowedEnvVars")):
            cursor.note(Kind.PERMISSION, name, Use.REQUIRE)


def _monitors(mapping: dict[str, Any], key: str, lines: Lines) -> None:
    for monitor in map(as_dict, as_list(mapping[key])):
        if "command" in monitor:
            _handler(f"monitor:{monitor.get('name', '')}", "", monitor, lines)


def _plugins(mapping: dict[str, Any], key: str, lines: Lines) -> None:
    """Note a marketplace's plugins. One in the same repository is reviewed as its own files."""
    for plugin in map(as_dict, as_list(mapping[key])):
        source = plugin.get("source")
        source = {"url": source} if hosts.is_url("".join(strings(source))) else as_dict(source)
        if source.get("source") != "local":
            _extension("plugin", str(plugin.get("name", "")), source, lines)


def _marketplaces(mapping: dict[str, Any], key: str, lines: Lines) -> None:
    for name, entry in as_dict(mapping[key]).items():
        _extension("marketplace", name, as_dict(dig(entry, "source")), lines)


def _enabled_plugins(mapping: dict[str, Any], key: str, lines: Lines) -> None:
    for plugin, is_enabled in as_dict(mapping[key]).items():
        if is_enabled not in (False, "false"):
            packages.require("plugin", plugin, Use.DECLARE, lines.find(plugin))


def _extension(ecosystem: str, name: str, source: dict[str, Any], lines: Lines) -> None:
    """Note a plugin or extension. A new source or a new pin counts as a new version."""
    place, pin = (
        [text for key in table(f"packages.{keys}").split() for text in strings(source.get(key))]
        for keys in ("source_keys", "pin_keys")
    )
    if place := [text for text in place if text not in words("packages.source_types")]:
        version = f"{' '.join(pin) or UNPINNED} from {' '.join(place)}"
        packages.declare(ecosystem, name, version, Use.DECLARE, lines.find(place[0], name))


def _sandbox(mapping: dict[str, Any], key: str, lines: Lines) -> None:
    settings = {} if lines.find(key).example else as_dict(mapping[key])
    if settings.get("enabled") is True:
        lines.find("enabled").note(Kind.PERMISSION, "sandbox", Use.RESTRICT)
    elif settings.get("enabled") is False:
        lines.find("enabled").note(Kind.PERMISSION, "no sandbox", Use.GRANT)
    for command in strings(settings.get("excludedCommands")):
        lines.find(command).note(Kind.PERMISSION, f"no sandbox: {command}", Use.GRANT)


def _servers(mapping: dict[str, Any], key: str, lines: Lines) -> None:
    for name, settings in as_dict(mapping[key]).items():
        _server(f"{_SERVER_KEYS[key]}:{name}", as_dict(settings), lines.find(f'"{name}"', name))


def _editor_servers(mapping: dict[str, Any], key: str, lines: Lines) -> None:
    """Note VS Code's MCP servers. Its key is a common word, so each must look like one."""
    for name, settings in as_dict(mapping[key]).items():
        if dig(settings, "command") or dig(settings, "type") in ("http", "sse"):
            _server(f"mcp:{name}", settings, lines.find(f'"{name}"', name))


def _server(name: str, settings: dict[str, Any], cursor: Cursor) -> None:
    variables = ", ".join(sorted(as_dict(settings.get("env"))))
    cursor.note(
        Kind.HOOK, name, Use.SERVER, _action(settings) + (variables and f" (with {variables})")
    )
    _read_action(settings, cursor)


def _action(settings: dict[str, Any]) -> str:
    keys = table("permissions.action_keys").split()
    return " ".join(part for key in keys for part in strings(settings.get(key)))


def _read_action(settings: dict[str, Any], cursor: Cursor) -> None:
    command = settings.get("command")
    if isinstance(command, list) or settings.get("args"):
        commands.run([*strings(command), *strings(settings.get("args"))], cursor)
    else:
        cursor.analyse("shell", "".join(strings(command)))
    for key, language in table("permissions.script_keys").items():
        cursor.analyse(language, "\n".join(strings(settings.get(key))))
    for url in strings(settings.get("url")):
        hosts.reach(url, Use.SEND, cursor)


def _command_setting(mapping: dict[str, Any], key: str, lines: Lines) -> None:
    setting = mapping[key]
    _handler(key, "", setting if isinstance(setting, dict) else {"command": setting}, lines)


def _permissions(mapping: dict[str, Any], key: str, lines: Lines) -> None:
    rules = {} if lines.find(key).example else as_dict(mapping[key])
    for rule in strings(rules.get("allow")):
        lines.find(rule).note(Kind.PERMISSION, rule, Use.GRANT)
    for level in ("deny", "ask"):
        for rule in strings(rules.get(level)):
            lines.find(rule).note(Kind.PERMISSION, f"{level}: {rule}", Use.RESTRICT)


def _switch(mapping: dict[str, Any], key: str, lines: Lines) -> None:
    for value in as_list(mapping[key]):
        if value is True or value == "true":
            lines.find(key).note(Kind.PERMISSION, key, Use.GRANT)
        elif isinstance(value, str) and value in words("permissions.open_modes"):
            lines.find(key).note(Kind.PERMISSION, value, Use.GRANT)
        elif isinstance(value, str) and value in words("permissions.closed_modes"):
            cursor = lines.find(key)
            if not cursor.example:
                cursor.note(Kind.PERMISSION, f"{key}: {value}", Use.RESTRICT)


def require_variables(entries: Any, lines: Lines) -> None:
    for entry in as_list(entries):
        for name in named(entry, "env_var", "name"):
            lines.find(name).note(Kind.PERMISSION, name, Use.REQUIRE)


def _steps(mapping: dict[str, Any], key: str, lines: Lines) -> None:
    """Read the steps of a CI job."""
    for step in map(as_dict, as_list(mapping[key])):
        for script in strings(step.get("run")):
            cursor = lines.find(script.partition("\n")[0]).quoted()
            cursor.analyse("shell", _EXPRESSION.sub("$_", script))
        for action in strings(step.get("uses")):
            packages.require("github", action, Use.RUN, lines.find(action))


def _image(mapping: dict[str, Any], key: str, lines: Lines) -> None:
    """Note the images of Compose's mapping of services, or Kubernetes's list of containers."""
    for service in as_dict(mapping[key]).values() or as_list(mapping[key]):
        for image in strings(dig(service, "image")):
            packages.require("docker", _DEFAULT.sub(r"\1", image), Use.DECLARE, lines.find(image))


def _jobs(mapping: dict[str, Any], key: str, lines: Lines) -> None:
    """Read the jobs of Hermes's cron/jobs.json."""
    for job in map(as_dict, as_list(mapping[key])):
        if "schedule" in job:
            name = str(job.get("name") or job.get("id") or "")
            summary = f"{job['schedule']}: {_action(job)}"
            lines.find(name).note(Kind.HOOK, f"cron:{name}", Use.SCHEDULE, summary)


_READERS: dict[str, Callable[[dict[str, Any], str, Lines], None]] = {
    "hooks": _hooks,
    "permissions": _permissions,
    "requires_env": lambda mapping, key, lines: require_variables(mapping[key], lines),
    "pip_dependencies": lambda mapping, key, lines: declare_all("pypi", mapping[key], lines),
    **dict.fromkeys(("servers", "context_servers"), _editor_servers),
    "monitors": _monitors,
    "plugins": _plugins,
    "enabledPlugins": _enabled_plugins,
    "extraKnownMarketplaces": _marketplaces,
    "sandbox": _sandbox,
    "steps": _steps,
    **dict.fromkeys(("services", "containers", "initContainers"), _image),
    "jobs": _jobs,
    **dict.fromkeys(_SERVER_KEYS, _servers),
    **dict.fromkeys(words("permissions.command_settings"), _command_setting),
    **dict.fromkeys(words("permissions.switches"), _switch),
}
