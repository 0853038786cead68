"""The units in a folder, an archive or a Git URL, as a repository's gate would divide them."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path

from skillgate.core.files import children, real
from skillgate.core.layout import is_skill_file, is_under
from skillgate.core.model import Change, Gap, Mode, UnitType
from skillgate.core.model.scan import Form, Origin, Place, Unread
from skillgate.core.text import count, encode_name, some
from skillgate.core.tree import MemoryTree, Tree, ancestors
from skillgate.repo.folders import open_source
from skillgate.repo.sources import remote
from skillgate.scanning.collection import Candidate, Collection, form_of
from skillgate.scanning.folder import LenientFolder
from skillgate.scope.changes import compare
from skillgate.scope.units import Scope


def folder_of(name: str) -> Path | None:
    """Return the folder that a source names, if it names one. A SKILL.md stands for its folder."""
    if remote.is_url(name):
        return None
    path = Path(name)
    if is_skill_file(path.name) and os.path.isfile(path):  # noqa: PTH113 - it never raises
        return path.parent
    return path if name and os.path.isdir(path) else None  # noqa: PTH112 - likewise


def of_source(name: str) -> list[Collection]:
    """Read a source. The first collection is its own. Raises SkillgateError if it is unreadable."""
    if folder := folder_of(name):
        return of_folder(folder)
    with ExitStack() as stack:
        label, tree = open_source(name, stack)
        url, _, fragment = label.partition("#")
        origin = Origin("git", url, fragment.partition(":")[0]) if remote.is_url(name) else None
        top_name = (fragment.partition(":")[2] or url) if origin else label
        collection = Collection(label)
        _fill(collection, tree, Place("", label, origin=origin), Path(top_name).name)
    return [collection]


def of_folder(folder: Path, *, follows_links: bool = True) -> list[Collection]:
    """Read a folder, and then each skill elsewhere that is installed in it as a link."""

    def locate(path: str) -> str:
        return str(folder / os.fsdecode(encode_name(path)))

    children(folder)  # This raises the error for a folder that cannot be listed at all.
    tree, collection = LenientFolder(folder), Collection(str(folder), locate)
    _fill(collection, tree, Place(""), Path(os.path.normpath(folder.absolute())).name)
    _note_unreadable(collection, tree.unreadable)
    linked = []
    for candidate in list(collection.candidates) if follows_links else ():
        link = Path(candidate.places[0].path)
        if _is_link(candidate.whole) and _holds_skills(link):
            collection.candidates.remove(candidate)
            linked += of_folder(link, follows_links=False)
    return [collection, *linked]


def _fill(collection: Collection, tree: Tree, place: Place, top_name: str) -> None:
    comparison = compare(MemoryTree(), tree, Scope())
    wholes = [whole for whole in comparison.changes if whole.unit.type is not UnitType.POLICY]
    ways = dict(_links_to_units(tree, wholes))
    for whole in wholes:
        path = whole.unit.path
        if path in ways:
            continue
        paths = [path, *_through(ways, path)]
        places = [place._replace(path=collection.locate(each)) for each in paths]
        form = form_of(whole)
        name = path if form is Form.FILE else path.rpartition("/")[2]
        collection.candidates.append(
            Candidate(whole, top_name if path == "." else name, form, places)
        )
    if ungated := comparison.ungated:
        tops = sorted({"".join(path.partition("/")[:2]) for path in ungated})
        collection.notices.append(
            f"Left out of {collection.label}: {count(len(ungated), 'file')} that no agent is known "
            f"to load and no skill uses ({some(tops)})."
        )


def _links_to_units(tree: Tree, wholes: list[Change]) -> Iterator[tuple[str, str]]:
    """Give each link that only leads to other units of the same tree, with where it leads."""
    paths = (whole.unit.path for whole in wholes if not _is_link(whole))
    targets = {folder for path in paths for folder in (path, *ancestors(path)) if folder}
    for whole in filter(_is_link, wholes):
        target = tree.follow(whole.unit.path)
        if target and target in targets and tree.mode(target) is None:
            yield whole.unit.path, target


def _through(ways: Mapping[str, str], path: str) -> Iterator[str]:
    """Give the other paths that a unit has, through links."""
    for link, target in ways.items():
        if is_under(path, target):
            yield link + path.removeprefix(target)


def _is_link(whole: Change) -> bool:
    return form_of(whole) is Form.FILE and whole.after.files[0].mode is Mode.LINK


def _holds_skills(link: Path) -> bool:
    """Whether a link leads to a skill or to a folder of them. No other link is followed."""
    if not os.path.isdir(link):  # noqa: PTH112 - it never raises
        return False
    is_above = real(link.parent).is_relative_to(real(link))
    return not is_above and any((*link.glob("SKILL.md"), *link.glob("*/SKILL.md")))


def _note_unreadable(collection: Collection, unreadable: Mapping[str, str]) -> None:
    """Make each unreadable path a gap of the unit around it, or else name it by itself."""
    folders = {
        each.whole.after.root: each for each in collection.candidates if each.form is not Form.FILE
    }
    for path, reason in sorted(unreadable.items()):
        owner = next((folders[folder] for folder in ancestors(path) if folder in folders), None)
        if owner and not is_skill_file(path):
            owner.gaps.append(Gap(path, reason))
            owner.is_partial = True
        else:
            shown = collection.locate(path)
            collection.unread.append(Unread(shown, f"{shown} was left out, because {reason}."))
