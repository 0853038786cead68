"""The files that each installer writes, when it copies a folder of a commit."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import unquote

from skillgate.core import limits
from skillgate.core.errors import SourceError
from skillgate.core.installers import addresses
from skillgate.core.installers.entry import Entry, Installer
from skillgate.core.layout import is_under
from skillgate.core.model import File, Mode
from skillgate.core.text import decode_name, encode_name, visible
from skillgate.core.tree import join, parent, resolve
from skillgate.repo.installed.commits import Commit
from skillgate.repo.installed.gh_frontmatter import with_metadata

CLONING = (Installer.SKILLS, Installer.APM, Installer.CLAUDE_CODE)  # The others read stored files.
_LEFT_BY_SKILLS = frozenset({"__pycache__", "__pypackages__"})
_NAMED_FOR_HERMES = re.compile(
    r"""(?m)(?:\]\(|^|[\s`"'])((?:references|templates|scripts|assets|examples)/[^\s)`"'<>]+)"""
)


def as_installed(entry: Entry, commit: Commit, files: list[File]) -> list[File]:
    """Return what an installer writes, given the files of an entry's folder in a commit."""
    match entry.installer:
        case Installer.SKILLS:
            return list(filter(_is_copied_by_skills, _following_links(commit, entry.path, files)))
        case Installer.APM:
            return list(_following_links(commit, entry.path, files))
        case Installer.CLAUDE_CODE:
            return [kept for file in files for kept in _in_a_plugin(entry, commit, file)]
        case Installer.TOOLHIVE:
            return [file for file in files if file.mode.is_regular]
        case Installer.GH:
            blobs = (file for file in files if file.mode is not Mode.SUBMODULE)
            return [_written_by_gh(entry, commit, file) for file in blobs]
        case Installer.HERMES:
            return _named_by_the_skill(files)
    return files


def _in_a_plugin(entry: Entry, commit: Commit, file: File) -> Iterator[File]:
    """Give what Claude Code makes of a file. A link out of the plugin is followed or left out."""
    if file.mode is not Mode.LINK:
        yield file
        return
    link = join(entry.path, file.path)
    target = commit.tree.follow(link)
    if target is None:
        return
    stays = not entry.path or is_under(target, entry.path)
    if stays and entry.is_in_marketplace and commit.tree.node(target):
        direct = posixpath.relpath(f"/{target}", f"/{parent(link)}")
        yield File.of(file.path, encode_name(direct), Mode.LINK)
    elif stays:
        if resolve(parent(file.path), decode_name(file.content or b"")) is not None:
            yield file
    elif entry.is_in_marketplace:
        yield from _following_links(commit, entry.path, [file])


def _written_by_gh(entry: Entry, commit: Commit, file: File) -> File:
    if file.name != "SKILL.md":
        return replace(file, mode=Mode.FILE)
    content = with_metadata(file.content or b"", entry, commit.folder_id(entry.path))
    return File.of(file.path, content)


def _is_copied_by_skills(file: File) -> bool:
    *folders, name = file.path.split("/")
    return "metadata.json" not in (*folders, name) and _LEFT_BY_SKILLS.isdisjoint(folders)


def _following_links(
    commit: Commit, folder: str, files: list[File], depth: int = 0
) -> Iterator[File]:
    for file in files:
        if file.mode.is_regular:
            yield file
        if file.mode is not Mode.LINK:
            continue
        link = join(folder, file.path)
        if (target := commit.tree.follow(link)) is None or depth > limits.LINK_HOPS:
            raise SourceError(
                f"{visible(link)} is a link that leaves its repository or goes in a circle, and "
                "the installer would copy whatever it leads to on this machine.",
                "Do not install this version.",
            )
        if (mode := commit.tree.mode(target)) and mode.is_regular:
            yield replace(commit.file(target), path=file.path)
        elif mode is None:
            for below in _following_links(commit, target, commit.files(target), depth + 1):
                yield replace(below, path=join(file.path, below.path))


def _named_by_the_skill(files: list[File]) -> list[File]:
    """Return SKILL.md and the files that it names, which is all that Hermes's hub takes."""
    regular = {file.path: replace(file, mode=Mode.FILE) for file in files if file.mode.is_regular}
    text = (regular["SKILL.md"].text or "") if "SKILL.md" in regular else ""
    written = _NAMED_FOR_HERMES.findall(text.replace("\\", "/"))
    paths = (unquote(re.split(r"[?#]", path.rstrip(".,;:"))[0]) for path in written)
    wanted = {"SKILL.md", *(addresses.inside(path) or path for path in paths)}
    if missing := sorted(wanted - regular.keys()):
        raise SourceError(
            f"It needs the file {visible(missing[0])}, and has none, so Hermes would refuse it.",
            "Tell its author.",
        )
    return [regular[path] for path in wanted]
