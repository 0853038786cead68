"""A subagent's list of tools is a limit. Without the list, it has every tool of its parent."""

from contextlib import suppress
from typing import Any

from skillgate.analysis.extract.cursor import Observation
from skillgate.analysis.extract.delta import Inventory
from skillgate.analysis.extract.uses import Use
from skillgate.analysis.reading.structured import UnreadableError, as_dict, dig, load_yaml
from skillgate.core.frontmatter import frontmatter
from skillgate.core.model import Change, File, Kind

_EVERY_TOOL = "every tool"


def note_inherited_tools(change: Change, before: Inventory, after: Inventory) -> None:
    """Add to `after` the tools of each subagent whose list no longer keeps them from it."""
    for pair in change.pairs:
        old, new = pair.old, pair.new
        if not old or not new or pair.same_content or not _is_subagent(old):
            continue
        was = _tools(old)
        if was is None or not frontmatter(new.text or "").entries:
            continue
        now = _tools(new)
        if isinstance(was, dict):  # OpenCode lists the tools that are switched off.
            for tool in sorted(_switched_off(was) - _switched_off(now)):
                _inherit(tool, f"no longer switched off for {new.name}", new, after)
        elif now is None:
            _inherit(_EVERY_TOOL, f"{new.name} no longer lists its tools", new, after)
            _keep_listed_tools(old, new, before, after)


def _is_subagent(file: File) -> bool:
    name = file.name.lower()
    return name.endswith(".md") and name != "skill.md"


def _tools(file: File) -> Any:
    """Return the value of `tools` in the frontmatter, or None if it is missing or blank."""
    for key, _, written in frontmatter(file.text or "").of("tools"):
        value = written.strip()
        with suppress(UnreadableError):
            value = dig(load_yaml(f"{key}:{written}")[0], key)
        if value not in ("", "~", "null"):
            return value
    return None


def _switched_off(tools: Any) -> set[str]:
    return {tool for tool, state in as_dict(tools).items() if str(state).lower() == "false"}


def _inherit(tool: str, reason: str, file: File, after: Inventory) -> None:
    seen = Observation(Kind.PERMISSION, tool, Use.INHERIT, 1, reason)
    after[Kind.PERMISSION, tool].add(file, seen)


def _keep_listed_tools(old: File, new: File, before: Inventory, after: Inventory) -> None:
    """Count the tools that were listed as still there, so that none is reported as removed."""
    for key, usage in before.items():
        for file, seen in usage.sightings:
            if seen.use is Use.GRANT and file.path == old.path:
                after[key].add(new, seen._replace(line=1))
