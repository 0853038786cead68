"""Explaining the value of `write_approval`, and naming the mistake that leaves it off.

A config.yaml can come from the change under review and name any variable, so a reason says which
variable was used and never what it holds.
"""

from dataclasses import replace

from skillgate.hermes.config_file import ConfigFile
from skillgate.hermes.setting import WriteApproval
from skillgate.hermes.settings import VARIABLE, Setting, Settings

_KEY = "write_approval"
_LINE = f"`{_KEY}: true`"
_ACCEPTED = "true, on, yes, approve or enabled"
_LONGEST_QUOTE = 12
_ON = ("on", "true", "yes", "1", "approve", "enabled")


def diagnose(settings: Settings, section: str, *, required: bool = False) -> WriteApproval:
    """Work out the effective `SECTION.write_approval`, with its cause and its fix."""
    setting = settings.get(f"{section}.{_KEY}", False)
    value = setting.value
    discarded = settings.installed.strict_yaml and repeated_key(settings.own)
    if failure := discarded or _load_failure(settings.own):
        found = failure
    elif value is True or (isinstance(value, str) and value.strip().lower() in _ON):
        found = WriteApproval("on", setting.source, f"{section}.{_KEY} is on{_through(setting)}.")
    elif setting.path is None:
        found = _unset(settings.own, section)
    else:
        found = _refused(settings, section, setting)
    return replace(
        found,
        reason=" ".join([found.reason, *_context(settings, setting)]),
        required=required,
        profile=settings.home.profile,
        hermes_version=settings.installed.version,
    )


def repeated_key(own: ConfigFile) -> WriteApproval | None:
    """Describe what a Hermes with strict YAML does with a file that repeats a key."""
    if (line := own.repeat_line) is None:
        return None
    return WriteApproval(
        "off",
        f"{own.path}:{line}",
        f"Line {line} of config.yaml repeats a key. Hermes after 0.19.0 discards such a file, for "
        "an earlier copy or for defaults that have neither approval nor plugins.",
        f"Merge line {line} of {own.path} into the earlier key of that name.",
    )


def _load_failure(own: ConfigFile) -> WriteApproval | None:
    # Hermes's loader raises on this, and its approval check takes any error for "off".
    agent = own.data.get("agent")
    if not agent or isinstance(agent, dict):
        return None
    line = own.lines("agent")[-1]
    return WriteApproval(
        "off",
        f"{own.path}:{line}",
        "`agent` is not a section, so Hermes fails to load its settings and approval is off.",
        f"Remove line {line} of {own.path}, or make `agent:` a section.",
    )


def _refused(settings: Settings, section: str, setting: Setting) -> WriteApproval:
    layer = settings.managed if setting.managed and settings.managed else settings.own
    place = f"line {setting.line} of {layer.path}"
    if not isinstance(layer.data.get(section), dict):
        reason = f"`{section}` is a plain value, not a section, so {_KEY} is off."
        return WriteApproval(
            "off", setting.source, reason, f"Make {place} `{section}: {{{_KEY}: true}}`."
        )
    reason = f"{section}.{_KEY} {_fault(setting, settings)}."
    if len(lines := layer.lines(section, _KEY)) > 1:
        reason += f" It is also set on line {lines[-2]}, but the last one wins."
    return WriteApproval("off", setting.source, reason, f"Change {place} to {_LINE}.")


def _fault(setting: Setting, settings: Settings) -> str:
    written = setting.written
    if written is False:
        return "is false"
    if written is None:
        return "has no value, which is off"
    if isinstance(written, int) and written == 1:
        return "is the integer 1, which Hermes reads as off, though `hermes config set` accepts it"
    if isinstance(written, str):
        if names := VARIABLE.findall(written):
            if unset := [name for name in names if name not in settings.home.environ]:
                hint = " (Hermes has no ${VAR:-default})" if ":-" in unset[0] else ""
                return f"names the variable {unset[0]}, which is not set{hint}, so it is off"
            return f"is off{_through(setting)}, whose value is not {_ACCEPTED}"
        if written.startswith("$"):
            return "is off: Hermes expands a variable only when it is written ${VAR}"
        if len(written) <= _LONGEST_QUOTE:
            return f"is {written!r}, which is off: Hermes accepts {_ACCEPTED}"
    return f"is off: its value is not {_ACCEPTED}"


def _unset(own: ConfigFile, section: str) -> WriteApproval:
    blocks = own.lines(section)
    add = f"Add `{section}: {{{_KEY}: true}}` to {own.path}."
    if blocks:
        add = f"Add {_LINE}, indented, under `{section}:` on line {blocks[-1]} of {own.path}."

    def at(line: int | None, reason: str, fix: str = add) -> WriteApproval:
        return WriteApproval("off", f"{own.path}:{line}" if line else str(own.path), reason, fix)

    if own.fault:
        where = f" near line {own.fault_line}" if own.fault_line else ""
        return at(
            own.fault_line,
            f"config.yaml {own.fault}, so Hermes discards all of it and {_KEY} is off.",
            f"Repair {own.path}{where}, with {_LINE} under `{section}:`.",
        )
    if erased := own.lines(section, _KEY):
        reason = f"A second `{section}:` block erases the one that sets {_KEY} on line {erased[-1]}"
        return at(blocks[-1], f"{reason}, so it is off.")
    if legacy := own.lines(section, "write_mode"):
        reason = f"{section}.write_mode is the old name, which Hermes no longer reads"
        return at(legacy[-1], f"{reason}, so {_KEY} is off.")
    if stray := own.lines(_KEY) or own.lines(f"{section}.{_KEY}"):
        return at(stray[-1], f"{_KEY} is not nested under `{section}:`, so it has no effect.")
    why = f"{own.path} does not set" if own.exists else f"There is no {own.path} to set"
    return WriteApproval(
        "off", "Hermes's default", f"{why} {section}.{_KEY}, and the default is off.", add
    )


def _through(setting: Setting) -> str:
    names = VARIABLE.findall(setting.written) if isinstance(setting.written, str) else []
    return f" through the variable {names[0]}" if names else ""


def _context(settings: Settings, setting: Setting) -> list[str]:
    notes = []
    if setting.managed:
        notes.append("The managed layer sets it, and wins over the home's config.yaml.")
    if settings.managed and settings.managed.fault:
        notes.append(
            f"The managed {settings.managed.path} {settings.managed.fault}: it is ignored."
        )
    if settings.home.moved_from:
        notes.append(f"A .env file moves HERMES_HOME away from {settings.home.moved_from}.")
    return notes
