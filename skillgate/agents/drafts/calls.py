"""The runtimes' writing tools, each read as a list of edits."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from skillgate.agents.drafts import v4a
from skillgate.agents.drafts.edits import Delete, Edit, EditError, Move, Replace, Write
from skillgate.agents.drafts.workspace import Workspace

Args = Mapping[str, object]

_SKILL_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,63}")


def interpret(tool: str, args: Args, cwd: str, workspace: Workspace) -> list[Edit]:
    """The edits, with paths as the ledger names them. Raises EditError."""
    if tool == "skill_manage":
        return list(skill_manage(args, workspace))
    return [_located(edit, cwd, workspace) for edit in _file_edits(tool, args)]


def _file_edits(tool: str, args: Args) -> list[Edit]:
    if tool == "patch" and args.get("mode") == "patch":
        return v4a.parse(_text(args, "patch"))
    path = _text(args, "path" if tool in ("write_file", "patch") else "file_path", "")
    if tool in ("write_file", "Write"):
        return [Write(path, _text(args, "content"))]
    if tool == "Edit" and not args.get("old_string"):
        return [Write(path, _text(args, "new_string"))]
    if tool in ("patch", "Edit"):
        return [_replacement(path, args)]
    if tool == "MultiEdit":
        return [_replacement(path, edit) for edit in _objects(args, "edits")]
    raise EditError(f"{tool} cannot be turned into a draft. Write the whole file instead.")


def _located(edit: Edit, cwd: str, workspace: Workspace) -> Edit:
    if isinstance(edit, Move):
        return Move(*(workspace.locate(path, cwd, follow=False) for path in (edit.path, edit.to)))
    return replace(edit, path=workspace.locate(edit.path, cwd, follow=type(edit) is not Delete))


def skill_manage(args: Args, workspace: Workspace) -> Iterator[Edit]:
    """One action, or a batch of them under `operations`."""
    created: dict[str, str] = {}
    for operation in _objects(args, "operations") if args.get("operations") else [args]:
        name, action = _text(operation, "name", args.get("name")), _text(operation, "action")
        folder = created.get(name) or workspace.find_skill(name)
        if action == "create":
            if folder and workspace.is_signed(folder):
                raise EditError(f"The skill '{name}' exists already. Use edit or patch.")
            steps = [*filter(None, [_text(operation, "category", "").strip()]), name]
            if not all(map(_SKILL_NAME.fullmatch, steps)):
                raise EditError(
                    f"'{'/'.join(steps)}' is not a skill's name and category: each is at most 64 "
                    "lower-case letters, digits, dots, dashes and underscores."
                )
            created[name] = folder or workspace.new_skill_folder("/".join(steps))
            yield Write(f"{created[name]}/SKILL.md", _text(operation, "content"))
        elif folder is None:
            raise EditError(f"There is no skill named '{name}'.")
        else:
            yield _skill_edit(action, operation, folder, workspace)


def _skill_edit(action: str, args: Args, folder: str, workspace: Workspace) -> Edit:
    if action == "delete":
        return Delete(workspace.link_to(folder) or folder)
    needs_file = action in ("write_file", "remove_file")
    file = _text(args, "file_path", None if needs_file else "") or "SKILL.md"
    if file.startswith(("/", "~")) or ".." in re.split(r"[/\\]", file):
        raise EditError(f"The path '{file}' leaves the skill's folder.")
    if action == "edit" or (
        action == "patch" and args.get("content") and not args.get("old_string")
    ):
        return Write(workspace.below(folder, "SKILL.md"), _text(args, "content"))
    if action == "patch":
        return _replacement(workspace.below(folder, file), args)
    if action == "write_file":
        return Write(workspace.below(folder, file), _text(args, "file_content"))
    if action == "remove_file":
        return Delete(workspace.below(folder, file, follow=False))
    raise EditError(f"'{action}' is not an action that skillgate knows.")


def _replacement(path: str, args: Args) -> Replace:
    # Arguments reach a hook before Hermes coerces them, so a boolean may be a string.
    everywhere = str(args.get("replace_all")).strip().lower() == "true"
    return Replace(path, _text(args, "old_string"), _text(args, "new_string"), everywhere)


def _text(args: Args, key: str, default: object = None) -> str:
    value = default if args.get(key) is None else args[key]
    if not isinstance(value, str):
        raise EditError(f"{key} is missing or is not text.")
    return value


def _objects(args: Args, key: str) -> list[Args]:
    value = args.get(key)
    if not (isinstance(value, list) and value and all(isinstance(item, dict) for item in value)):
        raise EditError(f"{key} is not a list of objects.")
    return value
