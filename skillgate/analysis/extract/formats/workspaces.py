"""Commands that an editor, a development container or an installer runs by itself."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from skillgate.analysis.extract.knowledge import table
from skillgate.analysis.extract.uses import Use
from skillgate.analysis.reading.structured import as_dict, as_list, dig, strings

_PLATFORMS = ("linux", "osx", "windows")


class Job(NamedTuple):
    event: str  # empty if a person must start it
    action: dict[str, Any]  # has a `command` and perhaps `args`, or a `url`
    use: Use = Use.EVENT


def jobs(path: str, data: Any) -> Iterator[Job]:
    """Give the jobs of a file of settings. The path is in lower case."""
    name = path.rpartition("/")[2]
    if name == "tasks.json" or name.endswith(".code-workspace"):
        yield from _editor_tasks(data)
    elif name in ("apm.yml", "apm.yaml"):
        yield from _apm_scripts(data)
    elif name in (".gitpod.yml", ".gitpod.yaml"):
        for task in as_list(dig(data, "tasks")):
            yield from _under_keys(task, "gitpod")
    elif path.rpartition(".cursor/")[2] in ("environment.json", "worktrees.json"):
        yield from _under_keys(data, "cursor")  # As a unit of its own, the file has no folder.
    elif name.endswith(("devcontainer.json", "devcontainer-feature.json")):
        yield from _under_keys(data, "devcontainer")


def _under_keys(settings: Any, tool: str) -> Iterator[Job]:
    for key in table(f"files.startup_keys.{tool}").split():
        value = dig(settings, key)
        if tool == "cursor":  # A list holds whole commands here, and one command's words elsewhere.
            commands: list[Any] = strings(value)
        else:
            commands = list(as_dict(value).values()) or [value]
        yield from (Job(key, {"command": command}) for command in commands if command)


def _editor_tasks(data: Any) -> Iterator[Job]:
    """Give the tasks of VS Code or Zed. A task starts those that it depends on."""
    listed = dig(data, "tasks", "tasks") or dig(data, "tasks") or data
    tasks = [task for task in map(as_dict, as_list(listed)) if task]
    by_label = {str(task.get("label")): task for task in tasks}
    events: dict[int, str] = {}
    pending = [(task, event) for task in tasks if (event := _event_of(task))]
    for task, event in pending:
        if id(task) not in events:
            events[id(task)] = event
            needed = filter(by_label.__contains__, strings(task.get("dependsOn")))
            pending += [(by_label[label], event) for label in needed]
    for task in tasks:
        variants = [task, *(task | as_dict(task[name]) for name in _PLATFORMS if name in task)]
        for variant in variants:
            if command := _command_of(variant):
                yield Job(events.get(id(task), ""), {"command": command})


def _event_of(task: dict[str, Any]) -> str:
    events = [*strings(dig(task, "runOptions", "runOn")), *strings(task.get("hooks"))]
    return next((event for event in events if event != "default"), "")


def _command_of(task: dict[str, Any]) -> str | list[str]:
    if task.get("type") == "npm":
        return ["npm", "run", *strings(task.get("script"))]
    parts = (*as_list(task.get("command")), *as_list(task.get("args")))
    words = [word for part in parts for word in strings(dig(part, "value") or part)]
    # A shell is given the command as it is written, so that may hold a whole pipeline.
    if task.get("type") == "process" or not words or " " not in words[0]:
        return words
    return " ".join(words)


def _apm_scripts(data: Any) -> Iterator[Job]:
    for event, entries in as_dict(dig(data, "lifecycle")).items():
        for entry in as_list(entries):
            command = dig(entry, "run") or dig(entry, "command") or "".join(strings(entry))
            yield Job(event, as_dict(entry) | {"command": command}, Use.LIFECYCLE)
    for command in as_dict(dig(data, "scripts")).values():
        yield Job("", {"command": command})
