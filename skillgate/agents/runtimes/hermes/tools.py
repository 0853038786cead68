"""Hermes's writing tools, each read as a list of edits."""

import re
from collections.abc import Iterator

from skillgate.agents.runtimes import v4a
from skillgate.agents.runtimes.calls import Args, located, replacement, text
from skillgate.agents.runtimes.edits import Delete, Edit, EditError, Write
from skillgate.agents.runtimes.interface import Skills
from skillgate.hermes import batch

_SKILL_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,63}")


def edits(tool: str, args: Args, cwd: str, skills: Skills) -> list[Edit]:
    steps: list[Edit]
    if tool == "write_file":
        steps = [Write(text(args, "path", ""), text(args, "content"))]
    elif tool != "patch":
        return list(_skill_manage(args, skills))
    elif args.get("mode") == "patch":
        steps = v4a.parse(text(args, "patch"))
    else:
        steps = [replacement(text(args, "path", ""), args)]
    return [located(step, cwd, skills) for step in steps]


def _skill_manage(args: Args, skills: Skills) -> Iterator[Edit]:
    """Read a call of skill_manage: one action, or a batch of them under `operations`."""
    created: dict[str, str] = {}
    for operation in batch.items(args):
        if not isinstance(operation, dict):
            raise EditError("operations is not a list of objects.")
        name, action = text(operation, "name", args.get("name")), text(operation, "action")
        folder = created.get(name) or skills.find_skill(name)
        if action == "create":
            if folder and skills.is_signed(folder):
                raise EditError(f"The skill '{name}' exists already. Use edit or patch.")
            steps = [*filter(None, [text(operation, "category", "").strip()]), name]
            if not all(map(_SKILL_NAME.fullmatch, steps)):
                raise EditError(
                    f"'{'/'.join(steps)}' is not a skill's name and category: each is at most 64 "
                    "lower-case letters, digits, dots, dashes and underscores."
                )
            created[name] = folder or skills.new_skill_folder("/".join(steps))
            yield Write(f"{created[name]}/SKILL.md", text(operation, "content"))
        elif folder is None:
            raise EditError(f"There is no skill named '{name}'.")
        else:
            yield _skill_edit(action, operation, folder, skills)


def _skill_edit(action: str, args: Args, folder: str, skills: Skills) -> Edit:
    if action == "delete":
        return Delete(skills.link_to(folder) or folder)
    needs_file = action in ("write_file", "remove_file")
    file = text(args, "file_path", None if needs_file else "") or "SKILL.md"
    if file.startswith(("/", "~")) or ".." in re.split(r"[/\\]", file):
        raise EditError(f"The path '{file}' leaves the skill's folder.")
    if action == "edit" or (
        action == "patch" and args.get("content") and not args.get("old_string")
    ):
        return Write(skills.below(folder, "SKILL.md"), text(args, "content"))
    if action == "patch":
        return replacement(skills.below(folder, file), args)
    if action == "write_file":
        return Write(skills.below(folder, file), text(args, "file_content"))
    if action == "remove_file":
        return Delete(skills.below(folder, file, follow=False))
    raise EditError(f"'{action}' is not an action that skillgate knows.")
